"""Sorts rows that hold large values, without sorting the values or keeping them in memory."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl
import pyarrow as pa

from memaudit.connectors.drivers.base import POSITION, Database, Table
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.staging import Staging
from memaudit.connectors.tables.read import read_rows

Span = list[int]  # Where a value starts in the spool, and its length.


class Spool:
    """Use as a context manager. Values go to a file, and only their spans to DuckDB."""

    def __init__(self, scratch: Path, intake: Intake) -> None:
        self._intake, self._staging = intake, Staging(scratch, intake)
        self._file = tempfile.TemporaryFile(dir=scratch, buffering=0)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._staging.__exit__()

    def stage(
        self,
        name: str,
        database: Database,
        table: Table | None,
        text: Mapping[str, str],
        large: Mapping[str, str],
    ) -> None:
        """Create a table `name` with `position`, the `text` columns, and spans of `large` ones.

        Both map our name for a column to the store's. What the store lacks is empty or null.
        """
        db = self._staging.db
        declared = [f'"{each}" TEXT' for each in text] + [f'"{each}" BIGINT[]' for each in large]
        db.execute(f"CREATE TABLE {name} (position BIGINT, {', '.join(declared)})")
        if not table:
            return
        present = {ours: each for ours, each in {**text, **large}.items() if each in table.columns}
        for rows in read_rows(database, table.name, [*present.values()], self._intake, "events"):
            cells = {
                ours: (self._append if ours in large else columns.as_text)(rows[each])
                for ours, each in present.items()
            }
            db.register("_rows", pl.DataFrame(cells | {"position": rows[POSITION]}).to_arrow())
            db.execute(f"INSERT INTO {name} BY NAME FROM _rows")

    def rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        for batch in self._staging.batches(query):
            yield from batch.iter_rows()

    def value(self, span: Span | None) -> bytes:
        if not span:
            return b""
        self._file.seek(span[0])
        return self._file.read(span[1])

    def _append(self, values: pl.Series) -> pl.Series:
        sizes, start = values.bin.size().fill_null(0).cast(pl.Int64), self._file.seek(0, 2)
        packed = values.fill_null(b"").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        assert packed.type == pa.large_binary()
        unwritten = memoryview(packed.buffers()[2] or b"")
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        return pl.select(pl.concat_list(sizes.cum_sum() - sizes + start, sizes)).to_series()
