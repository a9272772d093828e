"""Finds Mastra's tables, in whichever schema they are."""

from memaudit.connectors.drivers.base import Table
from memaudit.connectors.locate.place import Place

_COLUMNS = {
    "mastra_resources": {"id", "workingMemory"},
    "mastra_observational_memory": {"id", "activeObservations"},
    "mastra_threads": {"id", "resourceId", "metadata"},
    "mastra_messages": {"thread_id", "content", "role"},
}


def named(place: Place, *names: str) -> list[Table]:
    return [
        table
        for table in (place.database.tables.values() if place.database else ())
        if table.path[-1] in names and _COLUMNS[table.path[-1]] <= table.columns.keys()
    ]


def time_column(table: Table, name: str) -> str:
    """On PostgreSQL, a twin of the column has the zone."""
    return f"{name}Z" if f"{name}Z" in table.columns else name
