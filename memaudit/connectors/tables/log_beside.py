"""A write log in a database of its own, beside a store that cannot hold one."""

from collections.abc import Sequence

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.binding import bind_section
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.read import read_quarantine, read_table
from memaudit.errors import MemauditError
from memaudit.resources import WRITE_LOG
from memaudit.store.mapping import load_mapping
from memaudit.store.write_log import COLUMNS, LINEAGE, LOG, NO_KEY, QUARANTINE


class LogBeside:
    """Its entries name each memory as the store's own connector does, which is all the join."""

    def __init__(self) -> None:
        self._read: list[Place] = []

    def claim(self, places: Sequence[Place]) -> list[Place]:
        return [place for place in places if self.tables(place)]

    def tables(self, place: Place) -> list[str]:
        logs = _logs(place.database) if place.database else []
        return [table.name for log in logs for table in log.values()]

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        mapping = load_mapping(WRITE_LOG, built_in=True)
        for place in places:
            database = place.database
            assert database is not None
            for log in _logs(database):
                database.hold(list(log.values()))
                for name, section in mapping.sections():
                    if table := log.get(str(section.table)):
                        binding = bind_section(mapping, name, section, table)
                        read_table(database, name, binding, table.name, intake)
                if QUARANTINE in log:
                    read_quarantine(database, log[QUARANTINE], intake)
            intake.note_database(database, mapping.name)
            self._read.append(place)

    def finish(self, intake: Intake) -> None:
        """Call it once the memories have been read."""
        if not self._read:
            return
        if len(intake.stores) <= len(self._read):
            raise MemauditError(
                f"{self._read[0].name} is only a write log. Give the store that it lies beside too."
            )
        intake.not_supplied = [each for each in intake.not_supplied if each != "a write log"]


def _logs(database: Database) -> list[dict[str, Table]]:
    """Each has its tables by name. PostgreSQL can have one in every schema."""
    found = []
    for lineage in database.tables.values():
        if lineage.path[-1] != LINEAGE or "memory_key" not in lineage.columns:
            continue
        log = {
            table.path[-1]: table
            for table in database.tables.values()
            if table.path[:-1] == lineage.path[:-1] and table.path[-1] in COLUMNS
        }
        keys = Combined([database]).sample(lineage, "memory_key", 1)
        if LOG in log and keys.to_list() == [NO_KEY.encode()]:
            found.append(log)
    return found
