"""Memory ids that the user names, on the command line or in a file."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from memaudit.errors import MemauditError, first_line
from memaudit.snapshot.reader import Snapshot
from memaudit.text.encoding import encoding_of

_ID_FIELDS = ("memory_id", "subject", "id")


def read_ids(path: Path) -> list[str]:
    """One id a line, or what a command printed with --json, or CSV with a memory_id column."""
    try:
        raw = path.read_bytes()
        text = raw.decode(encoding_of(raw))
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not Unicode text"
        raise MemauditError(f"Cannot read {path}: {cause}.") from None
    lines = [line for line in re.split(r"\r\n?|\n", text) if line.strip()]
    try:
        items = _items(text, lines)
        ids = [_id_of(item, path) for item in items if not _is_no_row(item)]
        "".join(ids).encode()  # JSON can spell a lone surrogate.
    except (csv.Error, RecursionError, UnicodeError) as error:
        raise MemauditError(f"{path} is not a list of ids: {first_line(error)}.") from None
    if items and not ids:
        raise MemauditError(
            f"{path} lists only old or deleted text, sources or conversations, "
            "which no plan can revoke."
        )
    if not ids:
        raise MemauditError(f"{path} lists no ids.")
    return ids


def existing(snapshot: Snapshot, ids: Sequence[str]) -> pl.DataFrame:
    """Their `memory_id`s. A store's own id will do where it names a single row."""
    given = snapshot.keep(pl.DataFrame({"given": ids}, {"given": pl.String}).unique(), "given")
    found = snapshot.frame(
        f"""
        SELECT given, coalesce(exact.memory_id, native.memory_id) AS memory_id, native.rows
        FROM {given}
        LEFT JOIN memories exact ON exact.memory_id = given
        LEFT JOIN (
            SELECT native_id, min(memory_id) AS memory_id, count(*) AS rows FROM memories
            WHERE native_id <> memory_id AND native_id IN (FROM {given}) GROUP BY native_id
        ) native ON native.native_id = given AND exact.memory_id IS NULL
        ORDER BY given
        """
    )
    for wrong, cause in (
        (found.filter(pl.col("memory_id").is_null()), "No memory has the id"),
        (found.filter(pl.col("rows") > 1), "Several memories have the id"),
    ):
        if len(wrong):
            more = f" (and {len(wrong) - 1:,} more like it)" if len(wrong) > 1 else ""
            raise MemauditError(
                f"{cause} {wrong['given'][0]}{more}. Give ids as `search` prints them."
            )
    return found.select("memory_id")


def _items(text: str, lines: list[str]) -> list[Any]:
    if text.lstrip().startswith(("[", "{")):
        for documents in ([text], lines):
            try:
                parsed = [json.loads(document) for document in documents]
            except ValueError:
                continue
            only = (
                parsed[0].get("revoke", parsed)
                if len(parsed) == 1 and isinstance(parsed[0], dict)
                else parsed[0]
            )
            return only if len(parsed) == 1 and isinstance(only, list) else parsed
    for delimiter in ",\t;":
        if lines and "memory_id" in next(csv.reader(lines[:1], delimiter=delimiter)):
            # A tab that starts the header is a column, and only CR and LF end a record.
            table = io.StringIO(text[text.index(lines[0]) :], newline="")
            return list(csv.DictReader(table, delimiter=delimiter))
    return [line.strip() for line in lines]


def _is_no_row(item: Any) -> bool:
    """Residue has the id of a row which may hold other text by now. The others have none."""
    return isinstance(item, dict) and item.get("state") in ("residue", "source", "conversation")


def _id_of(item: Any, path: Path) -> str:
    if isinstance(item, dict):
        item = next((item[name] for name in _ID_FIELDS if item.get(name) is not None), None)
    if not isinstance(item, str | int):
        raise MemauditError(f"{path} has an entry with no memory_id. List only rows of the store.")
    return str(item)
