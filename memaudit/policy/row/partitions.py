"""Cuts the memories, fields and residue into partitions, each evaluated on its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.errors import MemauditError
from memaudit.policy.schema.rule import ROW_COLUMNS
from memaudit.runtime.limits import budget
from memaudit.snapshot.reader import Snapshot, scan_parts
from memaudit.snapshot.schema import TEXT_FIELD

# A partition's matches are held in memory, and each one compiles its SQL anew.
_BATCHES_A_PARTITION = 3
_BATCH_BYTES = 32 * 2**20
_BYTES_A_ROW = 150  # Besides its text.
# Each thread holds a batch and its matches.
_BYTES_A_THREAD = 500 * 10**6

_NO_VALUE = pl.lit(None, pl.String)
_COLUMNS: dict[str, dict[str, pl.Expr]] = {
    "memories": {
        "subject": pl.col("memory_id"),
        **{name: pl.col(name) for name in (*ROW_COLUMNS, "content_sha256", "locator")},
        "touched_at": pl.coalesce("updated_at", "created_at"),
    },
    "fields": {
        "subject": pl.col("memory_id"),
        **{name: pl.col(name) for name in (*ROW_COLUMNS, "content_sha256", "locator", "field")},
        # The kind says what the text is, and nothing of the metadata.
        "kind": pl.when(pl.col("field").str.starts_with(TEXT_FIELD)).then("kind"),
        "touched_at": pl.lit(None, pl.Datetime("us", "UTC")),
    },
    "residue": {
        "subject": pl.coalesce("memory_id", "locator"),
        **{name: pl.col(name) for name in (*ROW_COLUMNS, "content_sha256", "locator")},
        "state": pl.lit("residue"),
        "kind": _NO_VALUE,
        "scope": _NO_VALUE,
        "created_at": pl.col("written_at"),
        "touched_at": pl.lit(None, pl.Datetime("us", "UTC")),
    },
}


class Partition(NamedTuple):
    """Some rows of one Parquet part, as ranges that are each read at once."""

    table: str
    part: Path
    ranges: list[range]

    def batches(self) -> Iterator[pl.DataFrame]:
        """`subject`, ROW_COLUMNS, `touched_at`, `content_sha256`, `locator` and maybe `extra`."""
        with reading(self.part):
            for rows in self.ranges:
                stored = scan_parts(self.table, [self.part]).slice(rows.start, len(rows))
                batch = stored.select(**_COLUMNS[self.table]).collect()
                # It can be large, and only a file's entries have their context in it.
                if self.table != "fields" and (batch["tier"] == "working").any():
                    batch = batch.hstack(stored.select("extra").collect())
                yield batch.rechunk()

    def texts(self) -> pl.DataFrame:
        """Each `text`, and its `row` in the part."""
        start, stop = self.ranges[0].start, self.ranges[-1].stop
        stored = scan_parts(self.table, [self.part]).select("text").slice(start, stop - start)
        with reading(self.part):
            return stored.collect().with_row_index("row", start)


def partitions_of(snapshot: Snapshot, batches: int = _BATCHES_A_PARTITION) -> Iterator[Partition]:
    for table in _COLUMNS:
        for part in snapshot.parts(table):
            ranges = list(_ranges_of(part))
            for first in range(0, len(ranges), batches):
                yield Partition(table, part, ranges[first : first + batches])


def threads_for_batches() -> int:
    return max(1, min(budget().cores, budget().memory_bytes // _BYTES_A_THREAD))


def _ranges_of(part: Path) -> Iterator[range]:
    """Small row groups are read together, and a large one in pieces."""
    with reading(part):
        metadata = pq.read_metadata(part)
    text = [column.path for column in metadata.schema].index("text")
    start = stop = size = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        stop += group.num_rows
        size += group.column(text).total_uncompressed_size + _BYTES_A_ROW * group.num_rows
        if start < stop and (2 * size >= _BATCH_BYTES or stop == metadata.num_rows):
            step = ceil((stop - start) / ceil(size / _BATCH_BYTES))
            yield from (range(at, min(at + step, stop)) for at in range(start, stop, step))
            start, size = stop, 0


@contextmanager
def reading(part: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pl.exceptions.ComputeError, pl.exceptions.PanicException, OSError):
        raise MemauditError(f"{part} is damaged. Run `memaudit verify` on the case.") from None
