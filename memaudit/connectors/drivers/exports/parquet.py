"""Reads Parquet. A damaged row group costs its own rows alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.connectors.drivers.base import FAULT, POSITION
from memaudit.connectors.drivers.exports.arrow_cells import as_records, positions, rows_at_once
from memaudit.connectors.drivers.exports.export import BATCH_ROWS, Export, distinct_names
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
        size = file.metadata.row_group(group).total_byte_size
        at_once = rows_at_once(file.schema_arrow, end - first, size)
        batches = file.iter_batches(at_once, [group], use_threads=False)
        while first < end:
            try:
                records = as_records(next(batches), self.names, first)
            except (*_DAMAGE, StopIteration):
                break
            yield records
            first += len(records)
        if end - first > _MOST_ROWS_LISTED:
            raise MemauditError(
                f"{self._export.name} has a damaged row group of {end - first:,} rows. "
                "Copy or export it again."
            )
        for start in range(first, end, BATCH_ROWS):
            lost = positions(start, min(end, start + BATCH_ROWS))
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
