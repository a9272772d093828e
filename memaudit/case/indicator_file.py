"""Reads a file of indicators. Its content tells whether it is a bundle, a table or a list."""

import re
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

from memaudit.analysis.sweep.indicators import Indicators, Kind, Unused, kind_named, recognise
from memaudit.analysis.sweep.pasted import read_pasted
from memaudit.analysis.sweep.stix import read_stix
from memaudit.connectors.drivers.base import FAULT
from memaudit.connectors.drivers.exports import Export, csv_sniff, open_export
from memaudit.errors import MemauditError
from memaudit.text.encoding import encoding_of, is_cp1252

MAX_BYTES = 32 << 20

_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*\{)')
_VALUE = re.compile(r"(?i)(?:(?:indicator|ioc|observable)s?|value)(?:[ _-]?value)?")
_TYPE = re.compile(r"(?i)(?:(?:indicator|ioc|observable)[ _-]?)?(?:type|kind)")
_OF_ONE_KIND = re.compile(
    r"(?i)(?:domain|host|fqdn|url|ip(?:v[46])?|e-?mail|hash|md5|sha-?\d+|phrase)"
    r"(?:[ _-]?(?:name|address))?(?:e?s)?"
)
# A spreadsheet, and a plan, put it before what would be a formula.
_GUARD = re.compile(r"^'(?=\s*[-=+@])")
_NAMED = 3
_HEADER = "header"


def read_indicators(path: Path) -> Indicators:
    try:  # It may be a pipe.
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MemauditError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise MemauditError(f"{path} is larger than {MAX_BYTES >> 20} MiB. Split it.")
    found, text = Indicators(), _decoded(raw)
    if _JSON.match(text) or path.suffix.lower() == ".json":
        read_stix(text, str(path), found)
    elif not _read_tables(raw, path, found):
        if "\0" in text:
            raise MemauditError(f"{path} is no STIX bundle, table of indicators or text.")
        read_pasted(text, found)
    if not found.usable:
        unusable = [each for each in found.unused if each.where != _HEADER][:_NAMED]
        causes = [f" {each.where}: {each.reason}." for each in unusable]
        raise MemauditError(f"{path} has no indicator that can be used.{''.join(causes)}")
    return found


def _decoded(raw: bytes) -> str:
    encoding = encoding_of(raw)
    is_legacy = encoding == "utf-8" and not raw.isascii() and is_cp1252(raw[: 1 << 20])
    return raw.decode("cp1252" if is_legacy else encoding, errors="replace")


def _find_layout(sample: bytes, extension: str) -> csv_sniff.Layout | None:
    layout = csv_sniff.find_layout(sample, ".csv")
    names = [name.decode(errors="replace") for name in layout.names] if layout else []
    if not layout or not _columns(names):
        return None
    # With no header, `domain,evil.example` is a row, and more kinds stand under its first cell.
    second = layout.dialect.row(sample, layout.header.end)
    first_cell = second.cells[0].decode(errors="replace").strip() if second else "host"
    if _OF_ONE_KIND.fullmatch(first_cell) and _OF_ONE_KIND.fullmatch(names[0]):
        return None
    # What stands above a header is passed over, so it must hold nothing to look for.
    above = b" ".join(cell for row in layout.titles for cell in row.cells).decode(errors="replace")
    is_named_table = extension.lower() in (".csv", ".tsv", ".xlsx")
    is_plain = not layout.titles and len(layout.names) > 1 and layout.fit == 1
    return (
        layout if is_plain or (is_named_table and not any(map(recognise, above.split()))) else None
    )


def _columns(names: list[str]) -> dict[str, Kind | None]:
    """Those that hold indicators, each with its kind if its name gives one."""
    if general := [name for name in names if _VALUE.fullmatch(name.removesuffix("_2"))]:
        return dict.fromkeys(general)
    return {name: kind_named(name) for name in names if _OF_ONE_KIND.fullmatch(name)}


def _read_tables(raw: bytes, path: Path, found: Indicators) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.name or "indicators")
        copy.write_bytes(raw)
        export = open_export(copy, Path(scratch), find_layout=_find_layout)
        if export is None:
            return False
        with closing(export):
            if export.driver in ("json", "jsonl"):
                return False
            found.unused += [Unused(where, "", reason) for where, reason in export.problems()]
            for name in export.tables:
                _read_table(export, name, found)
    return True


def _read_table(export: Export, name: str, found: Indicators) -> None:
    table = export.tables[name]
    if not (columns := _columns([*table.columns])):
        found.unused.append(Unused(name, "", "it has no column named value or indicator"))
        return
    types = [each for each in table.columns if _TYPE.fullmatch(each)][:1]
    if others := [each for each in table.columns if each not in (*columns, *types)]:
        reason = "these columns are taken to describe the indicators"
        found.unused.append(Unused(_HEADER, ", ".join(others), reason, is_gap=False))
    batches = export.read(table, [*columns, *types])
    rows = (row for batch in batches for row in pl.DataFrame(batch).iter_rows(named=True))
    for number, row in enumerate(rows, 1):
        where = f"row {number}"
        if row.get(FAULT):
            found.unused.append(Unused(where, "", str(row[FAULT])))
        typed = kind_named(_cell(row[types[0]])) if types else None
        values = [(_cell(row[column]), kind or typed) for column, kind in columns.items()]
        for value, kind in values:
            if value:
                found.add(_GUARD.sub("", value), where, kind)
        if typed and not any(value for value, _ in values):
            found.unused.append(Unused(where, "", "it has a type and no value"))


def _cell(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    return text.strip()
