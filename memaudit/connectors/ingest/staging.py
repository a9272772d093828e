"""Copies a store's tables into a scratch DuckDB, for systems whose records need joins."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.tables.read import read_rows
from memaudit.snapshot import sql

_BATCH_ROWS = 50_000


class Staging:
    """Use as a context manager. `db` is a DuckDB connection that spills into `scratch`."""

    def __init__(self, scratch: Path, intake: Intake) -> None:
        self._intake = intake
        self._spill = tempfile.TemporaryDirectory(dir=scratch)
        self.db = sql.connect(budgeted=True)
        self.db.execute(f"SET temp_directory = {sql.literal(self._spill.name)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()
        self._spill.cleanup()

    def stage(
        self,
        database: Database,
        table: str,
        text: Sequence[str],
        raw: Sequence[str] = (),
        *,
        name: str | None = None,
        feeds: str = "memories",
    ) -> None:
        """Create a table with `position`, `text` columns as VARCHAR and `raw` ones as BLOB.

        A table or column that the store lacks is empty or null. Rows that cannot be read are
        listed as lost to the snapshot table that this one `feeds`.
        """
        target = sql.identifier(name or table)
        declared = [
            f"{sql.identifier(each)} {'BLOB' if each in raw else 'TEXT'}" for each in (*text, *raw)
        ]
        self.db.execute(
            f"CREATE OR REPLACE TABLE {target} (position BIGINT, {', '.join(declared)})"
        )
        if table not in database.tables:
            return
        present = [each for each in (*text, *raw) if each in database.tables[table].columns]
        for rows in read_rows(database, table, present, self._intake, feeds):
            cells = [rows[each] if each in raw else columns.as_text(rows[each]) for each in present]
            self.db.register(
                "_rows", pl.DataFrame([rows[POSITION].alias("position"), *cells]).to_arrow()
            )
            self.db.execute(f"INSERT INTO {target} BY NAME FROM _rows")

    def batches(self, query: str) -> Iterator[pl.DataFrame]:
        with self.db.cursor() as cursor:
            for batch in cursor.sql(query).to_arrow_reader(_BATCH_ROWS):
                yield pl.DataFrame(batch)

    def deliver(self, table: str, query: str) -> None:
        """Hand the intake a result whose columns are named as in the snapshot's `table`."""
        for rows in self.batches(query):
            self._intake.add(table, rows)
