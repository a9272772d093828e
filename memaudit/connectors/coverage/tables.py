"""Lists the tables of a given database that nothing has read."""

from collections.abc import Iterable

from memaudit.connectors.coverage.signs import may_hold_memories
from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.tables.migrated import is_bookkeeping
from memaudit.errors import MemauditError

_LOADABLE = "a table that may hold memories: name it in a --mapping file"
_OTHER = "a table that is not known to hold memories"
_PLAN = "a plan's backup or ledger"


def list_unread_tables(databases: Iterable[Database], intake: Intake) -> None:
    for database in dict.fromkeys(databases):
        suspects = memory_tables(database)
        for table in _unread(database):
            place, loadable = f"{database.location}: {table.name}", table in suspects
            intake.unread(place, _LOADABLE if loadable else _OTHER, loadable=loadable)
        for name in database.plan_tables:
            intake.unread(f"{database.location}: {name}", _PLAN, loadable=False)


def memory_tables(database: Database) -> list[Table]:
    """The unread tables that are named for memories, and have rows of text."""
    return [
        table
        for table in _unread(database)
        if may_hold_memories(table.path[-1], table.columns) and _may_have_rows(database, table)
    ]


def _unread(database: Database) -> list[Table]:
    return [
        table
        for table in database.unclaimed().values()
        if table.name not in database.use.opened and not is_bookkeeping(table)
    ]


def _may_have_rows(database: Database, table: Table) -> bool:
    try:
        return database.count(table) != 0
    except MemauditError:  # The reader may have no right to it.
        return True
