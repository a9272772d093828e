"""Mastra's memories: two plain tables, and a key in each thread's metadata."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import adbc_driver_sqlite

from memaudit.connectors.drivers import adbc
from memaudit.connectors.drivers.base import POSITION, Database, Table
from memaudit.connectors.ingest.events import as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import object_of
from memaudit.connectors.ingest.records import NOT_JSON, BadRecordError, parse_json, text_key
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_mapped, read_rows
from memaudit.store.mapping import Mapping
from memaudit.systems.mastra import SYSTEM
from memaudit.systems.mastra.recipe import ThreadRecipe
from memaudit.systems.mastra.tables import named, time_column

_KEY = "workingMemory"
_THREADS = "mastra_threads"
_MAPPED: dict[str, dict[str, Any]] = {
    "mastra_resources": {"text": _KEY, "user_id": "id", "tier": {"value": "working"}},
    "mastra_observational_memory": {
        "text": "activeObservations",
        "user_id": "resourceId",
        "session_id": "threadId",
        "tier": {"value": "episodic"},
    },
}
_TIMES = {"created_at": "createdAt", "updated_at": "updatedAt"}


def claim(places: Sequence[Place]) -> list[Place]:
    return list(filter(tables, places))


def tables(place: Place) -> list[str]:
    return [table.name for table in named(place, _THREADS, *_MAPPED)]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = place.database
        assert database is not None
        database.hold(named(place, _THREADS, *_MAPPED))
        for table in named(place, *_MAPPED):
            columns = _MAPPED[table.path[-1]] | _times(table)
            section = {"table": table.name, "key": "id", "columns": columns}
            mapping = Mapping.model_validate({"required": [], "memories": section})
            read_mapped(database, mapping, intake)
        for table in named(place, _THREADS):
            is_taken = table.name in intake.recipes
            container = f"{table.name} in {database.location}" if is_taken else table.name
            intake.recipes[container] = ThreadRecipe(
                dialect=database.dialect, table=list(table.path), location=database.location
            ).stored()
            database.note_keys(table, "memories", user_id="resourceId")
            rows = _of_threads(database, table, intake)
            intake.add_records("memories", (row | {"container": container} for row in rows))
        intake.note_database(database, SYSTEM.name)
    intake.not_supplied.append("a write log")


def _times(table: Table) -> dict[str, str]:
    return {ours: time_column(table, name) for ours, name in _TIMES.items()}


def _of_threads(database: Database, table: Table, intake: Intake) -> Iterator[dict[str, Any]]:
    times = {ours: name for ours, name in _times(table).items() if name in table.columns}
    names = ["id", "resourceId", "metadata", *times.values()]
    with closing(adbc.Session(adbc_driver_sqlite.connect(":memory:"))) as sqlite:
        for batch in read_rows(database, table.name, names, intake):
            holding = batch.filter(batch["metadata"].bin.contains(_KEY.encode()))
            for row in holding.iter_rows(named=True):
                where = {
                    "locator": f"{table.name} row {row[POSITION]}",
                    "user_id": row["resourceId"],
                }
                try:
                    metadata = object_of(parse_json(_as_text(row["metadata"], sqlite)))
                except BadRecordError as error:
                    intake.problem("memories", where["locator"], str(error))
                    torn = where | {"place": "unparsed JSON", "text": row["metadata"]}
                    intake.add_records("residue", [torn])
                    continue
                if text := metadata.pop(_KEY, None):
                    key = (row["id"] or b"").decode(errors="replace")
                    yield (
                        where
                        | {ours: row[name] for ours, name in times.items()}
                        | {
                            "memory_id": f"thread/{key}",
                            "native_id": key,
                            "native_key": text_key(key),
                            "text": as_body(text),
                            "session_id": key,
                            "scope": "session",
                            "tier": "working",
                            "extra": metadata,
                        }
                    )


def _as_text(stored: bytes, sqlite: adbc.Session) -> bytes:
    """Mastra 1 keeps JSON in SQLite's binary form, where an object's first byte ends in 0xC."""
    if stored[0] & 0xF != 0xC:
        return stored
    try:
        [row] = sqlite.rows(f"SELECT CAST(json(x'{stored.hex()}') AS BLOB) AS text")
    except adbc.FAULTS:
        raise BadRecordError(NOT_JSON) from None
    return bytes(row["text"])
