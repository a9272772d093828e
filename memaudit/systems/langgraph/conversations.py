"""LangGraph's checkpoints, on SQLite, PostgreSQL, Redis and MongoDB."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.history.spool import Spool
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.snapshot.sql import literal
from memaudit.systems.langgraph import nosql
from memaudit.systems.langgraph.serde import Decoder
from memaudit.systems.langgraph.thread import TRIGGERS, Row, Thread

# Checkpoint ids sort by time, across a thread's subgraphs too.
_ROWS = f"""
WITH everything AS (
    SELECT *, 'checkpoint' AS kind, {{checkpoints}} AS source FROM checkpoints
    UNION ALL BY NAME SELECT *, 'write' AS kind, {{writes}} AS source FROM writes
    UNION ALL BY NAME SELECT *, 'blob' AS kind, {{blobs}} AS source FROM blobs
)
SELECT coalesce(thread, '') AS thread, kind, coalesce(namespace, '') AS namespace,
       coalesce(id, '') AS id, parent, coalesce(channel, '') AS channel, serialiser, value,
       metadata, source || ' row ' || position AS locator
FROM everything
WHERE kind = 'checkpoint' OR NOT (
    coalesce(serialiser, '') IN ('null', 'empty')
    OR regexp_matches(coalesce(channel, ''), '^(?:{"|".join(TRIGGERS)})')
)
ORDER BY thread, kind <> 'blob', id, namespace, kind,
         task_path, task, try_cast(idx AS INT), position
"""


class _Saver(NamedTuple):
    checkpoints: Table
    writes: Table | None
    blobs: Table | None
    migrations: Table | None


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if (found := _database(place)) and _savers(found)]


def tables(place: Place) -> list[str]:
    if isinstance(server := place.database, Records):
        return [*nosql.savers(server).sources(), *nosql.pointers(server)]
    savers = _savers(place.database) if place.database else []
    return [table.name for saver in savers for table in saver if table]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = _database(place)
        assert database is not None
        database.hold([table for saver in _savers(database) for table in saver if table])
        for saver in _savers(database):
            with Spool(place.workspace.scratch, intake) as spool:
                intake.add_events(_events(database, saver, spool, intake))
            for table in (saver.writes, saver.blobs, saver.checkpoints):
                database.note_keys(table, "events", session_id="thread_id")
            if saver.migrations:
                database.mark_opened(saver.migrations)
        intake.note_database(database, "langgraph")


def _database(place: Place) -> Database | None:
    return nosql.savers(place.database) if isinstance(place.database, Records) else place.database


def _savers(database: Database) -> list[_Saver]:
    """PostgreSQL can have one in each schema."""
    by_path = {table.path: table for table in database.tables.values()}

    def beside(table: Table, name: str, *columns: str) -> Table | None:
        found = by_path.get((*table.path[:-1], name))
        return found if found and set(columns) <= found.columns.keys() else None

    return [
        _Saver(
            table,
            beside(table, "checkpoint_writes", "thread_id", "channel", "blob")
            or beside(table, "writes", "thread_id", "channel", "value"),
            beside(table, "checkpoint_blobs", "thread_id", "channel", "blob"),
            beside(table, "checkpoint_migrations"),
        )
        for table in database.tables.values()
        if table is beside(table, "checkpoints", "thread_id", "checkpoint")
    ]


def _events(database: Database, saver: _Saver, spool: Spool, intake: Intake) -> Iterator[Event]:
    is_oldest = "thread_ts" in saver.checkpoints.columns
    step, parent = (
        ("thread_ts", "parent_ts") if is_oldest else ("checkpoint_id", "parent_checkpoint_id")
    )
    shared = {"thread": "thread_id", "namespace": "checkpoint_ns", "serialiser": "type"}
    task = {"channel": "channel", "task": "task_id", "task_path": "task_path", "idx": "idx"}
    written = "blob" if saver.writes and "blob" in saver.writes.columns else "value"
    layout = {
        "checkpoints": (
            {"id": step, "parent": parent},
            {"value": "checkpoint", "metadata": "metadata"},
        ),
        "writes": ({"id": step, **task}, {"value": written}),
        "blobs": ({"id": "version", "channel": "channel"}, {"value": "blob"}),
    }
    names = {}
    for name, (text, large) in layout.items():
        table = getattr(saver, name)
        spool.stage(name, database, table, shared | text, large)
        names[name] = literal(table.name if table else name)
    decoder = Decoder()
    rows = map(Row._make, spool.rows(_ROWS.format(**names)))
    for thread, its_rows in groupby(rows, attrgetter("thread")):
        decoder.forget()
        yield from Thread(thread, spool.value, decoder, intake).events(its_rows)
