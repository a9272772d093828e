"""A server's records under the tables and columns that a system has in SQL."""

from collections.abc import Callable, Iterator, Sequence

from memaudit.connectors.drivers.base import FAULT, Table
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.ingest.records import TOO_DEEP, BadRecordError
from memaudit.store.nosql_rows import ID, Fields

Shape = Callable[[Fields], Fields]


class Reshaped(Records):
    """So that the system's reader for SQL reads these too."""

    def __init__(self, server: Records) -> None:
        self.server, self.notices = server, server.notices
        self.driver, self.location, self.tables = server.driver, server.location, {}
        self._sources: dict[str, tuple[Sequence[Table], Shape]] = {}

    def add(
        self, sources: Sequence[Table], path: tuple[str, ...], columns: Sequence[str], shape: Shape
    ) -> Table:
        """One table of all the `sources`, under the first one's name. `shape` gives each row."""
        table = Table(sources[0].name, path, dict.fromkeys(columns, "text"))
        self.tables[table.name], self._sources[table.name] = table, (sources, shape)
        return table

    def sources(self) -> list[str]:
        return [table.name for sources, _ in self._sources.values() for table in sources]

    def records(self, table: Table) -> Iterator[Fields]:
        sources, shape = self._sources[table.name]
        for source in sources:
            self.server.mark_opened(source)
            for record in self.server.records(source):
                try:
                    yield record if FAULT in record else shape(record)
                except BadRecordError as error:
                    yield {ID: record[ID], FAULT: str(error)}
                except RecursionError:
                    yield {ID: record[ID], FAULT: TOO_DEEP}

    def close(self) -> None:
        """The server is closed by whoever opened it."""
