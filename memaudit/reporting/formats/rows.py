"""Writes batches of flat rows as JSON, JSON Lines or CSV, one batch in memory at a time."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl
import polars.selectors as cs

from memaudit.text.display import MAY_NEED_SHOWING, show
from memaudit.text.fold import INVISIBLE_RANGES

Batches = Iterable[pl.DataFrame]

# JSON writers escape the C0 controls only. No column can hold a surrogate.
_JSON_ESCAPES = {
    chr(code): json.dumps(chr(code))[1:-1]
    for first, last in INVISIBLE_RANGES
    for code in range(first, last + 1)
    if code >= 0x7F and first != 0xD800
}
# Where the list separator is not a comma, a spreadsheet splits cells in spite of their quotes.
_FORMULA = r"""(^|[;\t\n])([\s"]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"""


def shown(texts: pl.Series) -> pl.Series:
    """`show` for every value."""
    altered = texts.filter(texts.str.contains(MAY_NEED_SHOWING)).unique()
    return texts.replace(altered, [show(text) for text in altered]) if len(altered) else texts


def subject_shown() -> pl.Expr:
    """A host has no scheme, by which `shown` would know it for a link."""
    subject = pl.col("subject")
    is_host = pl.col("subject_kind") == "host"
    return pl.when(is_host).then(subject.str.replace_all(r"\[\.\]|\.", "[.]")).otherwise(subject)


def iso_times(rows: pl.DataFrame) -> pl.DataFrame:
    in_utc = cs.datetime().dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    return rows.with_columns(in_utc, cs.date().cast(pl.String))


def json_objects(rows: pl.DataFrame) -> pl.Series:
    return iso_times(rows).select(pl.struct(pl.all()).struct.json_encode()).to_series()


def json_lines(batches: Batches) -> Iterator[bytes]:
    for rows in batches:
        if len(rows):
            yield _joined(json_objects(rows), "\n") + b"\n"


def json_list(batches: Batches) -> Iterator[bytes]:
    opening = b"[\n"
    for rows in filter(len, batches):
        yield opening + _joined(json_objects(rows), ",\n")
        opening = b",\n"
    yield b"[]\n" if opening == b"[\n" else b"\n]\n"


def json_document(
    document: Mapping[str, Any], slot: str, items: Iterable[pl.Series]
) -> Iterator[bytes]:
    """`document`, whose last value is an empty list named `slot`, with JSON `items` in that."""
    before, opening, after = json.dumps(document, indent=2).rpartition(f'"{slot}": []')
    indent = before[before.rindex("\n") :]
    yield f"{before}{opening[:-1]}".encode()
    comma = ""
    for batch in items:
        if len(batch):
            yield f"{comma}{indent}  ".encode() + _joined(batch, f",{indent}  ")
            comma = ","
    yield f"{indent if comma else ''}]{after}\n".encode()


def csv(batches: Batches) -> Iterator[bytes]:
    """The header comes from the first batch, which may be empty."""
    for number, rows in enumerate(batches):
        rows = iso_times(rows).with_columns(cs.list().cast(pl.List(pl.String)).list.join(", "))
        rows = rows.with_columns(subject_shown()) if "subject_kind" in rows else rows
        texts = rows.select(cs.string())
        rows = rows.with_columns(
            shown(column).str.replace_all(_FORMULA, "${1}'${2}") for column in texts
        )
        yield rows.write_csv(include_header=not number, line_terminator="\r\n").encode()


def _joined(objects: pl.Series, separator: str) -> bytes:
    """An escape keeps the value exact, and keeps hidden characters away from a terminal."""
    joined: str = objects.str.replace_many(_JSON_ESCAPES).str.join(separator).item()
    return joined.encode()
