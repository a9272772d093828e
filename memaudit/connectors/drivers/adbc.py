"""A thin ADBC session that streams Arrow batches."""

from collections.abc import Generator, Iterator
from typing import Any
from weakref import WeakSet

import pyarrow as pa
from adbc_driver_manager import AdbcConnection, AdbcDatabase, AdbcStatement, Error

# A fault in the middle of a result arrives through Arrow, not through ADBC.
FAULTS = (Error, pa.ArrowException, OSError)


class Session:
    def __init__(self, database: AdbcDatabase) -> None:
        self._database = database
        self._streams: WeakSet[Generator[pa.Table, None, None]] = WeakSet()
        try:
            self._connection = AdbcConnection(database)
        except BaseException:
            database.close()
            raise

    def execute(self, sql: str) -> None:
        with AdbcStatement(self._connection) as statement:
            statement.set_sql_query(sql)
            statement.execute_update()

    def stream(self, sql: str, options: dict[str, str] | None = None) -> Iterator[pa.Table]:
        batches = self._batches(sql, options or {})
        self._streams.add(batches)
        return batches

    def _batches(self, sql: str, options: dict[str, str]) -> Generator[pa.Table, None, None]:
        with AdbcStatement(self._connection) as statement:
            statement.set_options(**options)
            statement.set_sql_query(sql)
            handle, _ = statement.execute_query()
            with pa.RecordBatchReader.from_stream(handle) as reader:
                for batch in reader:
                    yield pa.Table.from_batches([batch])

    def rows(self, sql: str) -> list[dict[str, Any]]:
        return [row for batch in self.stream(sql) for row in batch.to_pylist()]

    def close(self) -> None:
        # A reader that was abandoned half way must end before its connection does.
        for batches in list(self._streams):
            batches.close()
        self._connection.close()
        self._database.close()
