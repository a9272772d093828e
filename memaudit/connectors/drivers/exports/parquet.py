"""Reads Parquet. A damaged row group costs its own rows alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from memaudit.connectors.drivers.base import FAULT, MAX_RECORD_BYTES, POSITION, TOO_LARGE
from memaudit.connectors.drivers.exports.arrow_cells import as_bytes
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
# A number in a list grows about so many times when it is spelled out.
_GROWTH = 3


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(5)
    return start.startswith(b"PAR1") and start[4:] < b" "


def read_parquet(path: Path, table: str, export: Export) -> None:
    export.driver = "parquet"
    groups = _RowGroups(path, export)
    export.supply(table, groups.names, groups)


class _RowGroups:
    """The footer names every column, so the rows need no spool and are read when asked for."""

    def __init__(self, path: Path, export: Export) -> None:
        self._path, self._export = path, export
        with self._opened() as file:
            self.names = distinct_names(file.schema_arrow.names)
            self.rows: int = file.metadata.num_rows

    def __iter__(self) -> Iterator[pa.Table]:
        first = 1
        with self._opened() as file:
            for group in range(file.num_row_groups):
                end = first + file.metadata.row_group(group).num_rows
                yield from self._read(file, group, first, end)
                first = end
        self._export.check_unchanged()

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._path.open("rb") as handle:
            try:
                # With a buffer, Arrow does not hold a whole row group in memory.
                file = pq.ParquetFile(
                    handle, page_checksum_verification=True, buffer_size=2**20, pre_buffer=False
                )
                _check_footer(file)
            except _DAMAGE as error:
                raise MemauditError(
                    f"{self._export.name} is Parquet, but truncated or damaged: "
                    f"{first_line(error)}. Copy or export it again."
                ) from None
            yield file

    def _read(self, file: pq.ParquetFile, group: int, first: int, end: int) -> Iterator[pa.Table]:
        size = max(1, file.metadata.row_group(group).total_byte_size)
        size *= _GROWTH if any(map(pa.types.is_nested, file.schema_arrow.types)) else 1
        at_once = min(BATCH_ROWS, 1 + BATCH_BYTES * (end - first) // size)
        batches = file.iter_batches(at_once, [group], use_threads=False)
        while first < end:
            try:
                cells = [as_bytes(column) for column in next(batches).columns]
            except (*_DAMAGE, StopIteration):
                break
            positions = _positions(first, first + len(cells[0]))
            yield _without_oversized(pa.table([*cells, positions], [*self.names, POSITION]))
            first += len(positions)
        if end - first > _MOST_ROWS_LISTED:
            raise MemauditError(
                f"{self._export.name} has a damaged row group of {end - first:,} rows. "
                "Copy or export it again."
            )
        for start in range(first, end, BATCH_ROWS):
            lost = _positions(start, min(end, start + BATCH_ROWS))
            reasons = pa.repeat(f"row group {group} of the Parquet file is damaged", len(lost))
            yield pa.table({POSITION: lost, FAULT: reasons})


def _check_footer(file: pq.ParquetFile) -> None:
    """It has no checksum, and rows beyond a group's count would be passed over in silence."""
    footer = file.metadata
    counts = [footer.row_group(number).num_rows for number in range(footer.num_row_groups)]
    if sum(counts) != footer.num_rows or min(counts, default=0) < 0:
        raise ValueError("its counts of rows disagree")
    if not footer.num_columns or not file.schema_arrow.names:
        raise ValueError("it has no column")


def _positions(start: int, end: int) -> pa.Array:
    return pl.int_range(start, end, eager=True).to_arrow()


def _without_oversized(rows: pa.Table) -> pa.Table:
    sizes = [pl.Series(cells).bin.size().fill_null(0) for cells in rows.columns[:-1]]
    is_large = (sum(sizes[1:], sizes[0]) > MAX_RECORD_BYTES).to_arrow()
    if not pc.any(is_large).as_py():
        return rows
    return rows.append_column(FAULT, pc.if_else(is_large, TOO_LARGE, None))
