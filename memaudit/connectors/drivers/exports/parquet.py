"""Reads Parquet. A damaged row group costs its own rows alone."""

import json
from datetime import date, time
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from memaudit.connectors.drivers.base import FAULT, MAX_RECORD_BYTES, POSITION, TOO_LARGE
from memaudit.connectors.drivers.exports.export import (
    BATCH_BYTES,
    BATCH_ROWS,
    Export,
    distinct_names,
)
from memaudit.errors import MemauditError, first_line

_DAMAGE = (pa.ArrowException, OSError, ValueError, OverflowError, KeyError, TypeError)
# A few bytes can claim any number of rows.
_MOST_ROWS_LISTED = 2**24


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(5)
    return start.startswith(b"PAR1") and start[4:] < b" "


def read_parquet(path: Path, table: str, export: Export) -> None:
    export.driver = "parquet"
    with path.open("rb") as handle:
        try:
            file = pq.ParquetFile(handle, page_checksum_verification=True)
            names = distinct_names(file.schema_arrow.names)
            _check_footer(file.metadata)
        except _DAMAGE as error:
            raise MemauditError(
                f"{export.name} is Parquet, but truncated or damaged: {first_line(error)}. "
                "Copy or export it again."
            ) from None
        export.declare(table, names)
        first = 1
        for group in range(file.num_row_groups):
            first = _read_group(file, group, first, table, export)


def _check_footer(footer: pq.FileMetaData) -> None:
    """It has no checksum, and rows beyond a group's count would be passed over in silence."""
    counts = [footer.row_group(number).num_rows for number in range(footer.num_row_groups)]
    if sum(counts) != footer.num_rows or min(counts, default=0) < 0:
        raise ValueError("its counts of rows disagree")
    if not footer.num_columns:
        raise ValueError("it has no column")


def _read_group(file: pq.ParquetFile, group: int, first: int, table: str, export: Export) -> int:
    """Returns the position of the next group's first row."""
    about = file.metadata.row_group(group)
    end: int = first + about.num_rows
    names = list(export.tables[table].columns)
    size = min(BATCH_ROWS, 1 + BATCH_BYTES * about.num_rows // max(1, about.total_byte_size))
    batches = file.iter_batches(size, [group])
    while first < end:
        try:
            cells = [_as_bytes(column) for column in next(batches).columns]
        except (*_DAMAGE, StopIteration):
            break
        rows = pa.table([*cells, _positions(first, first + len(cells[0]))], [*names, POSITION])
        export.keep(table, _without_oversized(rows))
        first += len(rows)
    if end - first > _MOST_ROWS_LISTED:
        raise MemauditError(
            f"{export.name} has a damaged row group of {about.num_rows:,} rows. "
            "Copy or export it again."
        )
    for start in range(first, end, BATCH_ROWS):
        lost = _positions(start, min(end, start + BATCH_ROWS))
        reasons = pa.repeat(f"row group {group} of the Parquet file is damaged", len(lost))
        export.keep(table, pa.table({POSITION: lost, FAULT: reasons}))
    return end


def _positions(start: int, end: int) -> pa.Array:
    return pl.int_range(start, end, eager=True).to_arrow()


def _without_oversized(rows: pa.Table) -> pa.Table:
    sizes = [pl.Series(pc.binary_length(cells)).fill_null(0) for cells in rows.columns[:-1]]
    is_large = (sum(sizes[1:], sizes[0]) > MAX_RECORD_BYTES).to_arrow()
    if not pc.any(is_large).as_py():
        return rows
    return rows.append_column(FAULT, pc.if_else(is_large, TOO_LARGE, None))


def _as_bytes(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _as_bytes(values.dictionary_decode())
    if isinstance(kind, pa.UuidType):
        return pa.array([each and str(each) for each in values.to_pylist()], pa.binary())
    if isinstance(kind, pa.BaseExtensionType):
        return _as_bytes(values.storage)
    if pa.types.is_timestamp(kind):
        # The stored number is UTC whenever the column has a zone.
        naive = values.cast(pa.timestamp(kind.unit)).cast(pa.string())
        iso = pc.replace_substring(naive, " ", "T")
        values = pc.binary_join_element_wise(iso, "Z" if kind.tz else "", "")
    elif pa.types.is_nested(kind):
        nested = values.to_pylist(maps_as_pydicts="strict")
        return pa.array([_as_json(each) for each in nested], pa.binary())
    elif "binary" not in str(kind) and "string" not in str(kind):
        values = values.cast(pa.string())
    return values.cast(pa.binary())


def _as_json(value: Any) -> str | None:
    if value is None:
        return None
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_spelled)


def _spelled(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
