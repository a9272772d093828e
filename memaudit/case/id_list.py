"""The ids of `--ids-from`. The file is read as an export is, and never in part."""

import json
import re
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl

from memaudit.connectors.drivers.base import FAULT
from memaudit.connectors.drivers.exports import Export, open_export
from memaudit.connectors.drivers.exports.csv_sniff import UNNAMED, find_list
from memaudit.connectors.drivers.exports.workbook import ROUNDED
from memaudit.errors import MemauditError

# Best first. Findings have a `subject`.
_HEADINGS = tuple(re.compile(name, re.I) for name in (rb"memory[ _-]?ids?", rb"subject", rb"id"))
# Residue has the id of a row which may hold other text by now. The others have none.
_NO_ROW = ("residue", "source", "conversation", "file", "not stored")
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+")
_ENDS_IN_ZERO = re.compile(r"\d{15,}0")


def read_ids(path: Path, digest: str = "") -> list[str]:
    """One id a line, a table with a column of ids, or what a command printed with --json.

    Of a sweep's hits, only those in the snapshot with this `digest` count.
    """
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.name or "ids")
        try:  # It may be a pipe.
            copy.write_bytes(_as_list(path.read_bytes(), digest))
        except OSError as error:
            raise MemauditError(f"Cannot read {path}: {error.strerror}.") from None
        export = open_export(copy, Path(scratch), find_layout=partial(find_list, _HEADINGS))
        if export is None:
            raise MemauditError(f"{path} lists no ids.")
        with closing(export):
            return _ids_in(export, path)


def _as_list(raw: bytes, digest: str) -> bytes:
    """A JSON object is a plan or one entry. The rows that it mentions besides are not meant."""
    try:
        document = json.loads(raw, parse_int=str)
    except (ValueError, RecursionError):
        return raw
    if isinstance(document, dict):
        document = document.get("revoke", [document])
    if not isinstance(document, list):
        return raw
    # Two stores may both number their rows from 1.
    own = [each for each in document if not _is_hit_elsewhere(each, digest)]
    if document and not own:
        raise MemauditError("These hits are all in other cases. Sweep this one, and use its hits.")
    return json.dumps(own).encode()


def _is_hit_elsewhere(entry: object, digest: str) -> bool:
    if not isinstance(entry, dict) or "indicator" not in entry:
        return False
    return bool(entry.get("snapshot_digest", digest) != digest)


def _ids_in(export: Export, path: Path) -> list[str]:
    problems = export.problems()
    for locator, reason in problems:
        if reason != ROUNDED:
            raise MemauditError(f"Cannot read {locator}: {reason}. Mend it, so that no id is lost.")
    rows = _rows_of(export, path)
    live = rows.filter(~pl.col("state").fill_null("").is_in(_NO_ROW))
    if live.is_empty():
        raise MemauditError(
            f"{path} lists only old or deleted text, sources or conversations, "
            "which no plan can revoke."
        )
    if live["id"].has_nulls():
        raise MemauditError(f"{path} has an entry with no memory_id. List only rows of the store.")
    ids: list[str] = live["id"].to_list()
    for each in ids:
        if _EXPONENT.fullmatch(each) or (problems and _ENDS_IN_ZERO.fullmatch(each)):
            raise MemauditError(
                f"{path} has the number {each}, and {ROUNDED}. "
                "Format the column as text, and paste the ids again."
            )
    return ids


def _rows_of(export: Export, path: Path) -> pl.DataFrame:
    """`id` and `state`."""
    tables = {name: table for name, table in export.tables.items() if export.count(table)}
    if not tables:
        raise MemauditError(f"{path} lists no ids.")
    is_json = export.driver in ("json", "jsonl")
    columns = {name: _id_column([*table.columns], is_json) for name, table in tables.items()}
    found = {name: column for name, column in columns.items() if column}
    if not found:
        raise MemauditError(f"{path} has no column of ids. Name that column memory_id.")
    found = {name: each for name, each in found.items() if each != UNNAMED} or found
    if len(found) > 1:
        raise MemauditError(f"{path} has ids in {' and in '.join(found)}. Keep one of them.")
    [(name, column)] = found.items()
    state = next((each for each in tables[name].columns if each.lower() == "state"), None)
    batches = export.read(tables[name], [column, state or "state"])
    rows = pl.concat(_as_text(pl.DataFrame(batch), path) for batch in batches)
    if column == UNNAMED:
        rows = rows.filter(pl.col("id").str.contains(r"[^\s,;]"))
        rows = rows.with_columns(pl.col("id").str.strip_chars())
    return rows


def _as_text(batch: pl.DataFrame, path: Path) -> pl.DataFrame:
    if FAULT in batch and len(faults := batch[FAULT].drop_nulls()):
        raise MemauditError(f"Cannot read {path}: {faults[0]}. Mend it, so that no id is lost.")
    try:
        return batch.select(id=pl.nth(0), state=pl.nth(1)).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise MemauditError(f"{path} has an id that is not Unicode text.") from None


def _id_column(names: list[str], is_json: bool) -> str | None:
    for heading in _HEADINGS:
        # A repeated name is read as `memory_id_2`.
        found = [name for name in names if heading.fullmatch(name.removesuffix("_2").encode())]
        if len(found) > 1:
            raise MemauditError(f"Both {found[0]} and {found[1]} could hold the ids. Keep one.")
        if found:
            return found[0]
    # The strings of a JSON array are read as a column named `text`.
    return names[0] if names == [UNNAMED] or (is_json and names == ["text"]) else None
