"""What ADK remembers across sessions: its `user:` and `app:` state, and its memory service."""

from collections.abc import Sequence

import polars as pl

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_mapped
from memaudit.snapshot.manifest import Column, Recipe
from memaudit.store.mapping import Mapping
from memaudit.systems.adk.recipe import StateRecipe
from memaudit.systems.adk.state import OWNERS, memories, state_tables

# SqliteMemoryService. Its `search_text` is in lower case, and stands in if the first part has none.
_SERVICE = "memory_events"
_SERVICE_COLUMNS = {
    "text": [{"column": "content_json", "path": "$.parts[0].text"}, "search_text"],
    "user_id": "user_id",
    "session_id": "session_id",
    "created_at": "timestamp",
}
_SERVICE_TABLES = (_SERVICE, "adk_memory_metadata")


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if tables(place)]


def tables(place: Place) -> list[str]:
    if not (database := place.database):
        return []
    service = [name for name in database.tables if name.startswith(_SERVICE_TABLES)]
    return [table.name for table in state_tables(database)] + service * _has_service(place)


def read(places: Sequence[Place], intake: Intake) -> None:
    def list_torn(locator: str, state: bytes, fault: str) -> None:
        intake.problem("memories", locator, fault)
        intake.add_records(
            "residue", [{"text": state, "place": "unreadable state", "locator": locator}]
        )

    for place in places:
        database = place.database
        assert database is not None
        database.hold(state_tables(database))
        for table in state_tables(database):
            database.note_keys(table, "memories", user_id="user_id")
            is_taken = table.name in intake.recipes
            container = f"{table.name} in {database.location}" if is_taken else table.name
            intake.recipes[container] = _recipe(database, table)
            for rows in memories(database, table, intake, list_torn):
                intake.add("memories", rows.with_columns(container=pl.lit(container)))
        if _has_service(place):
            service = {"table": _SERVICE, "key": "id", "columns": _SERVICE_COLUMNS}
            read_mapped(database, Mapping.model_validate({"memories": service}), intake)
        intake.note_database(database, "adk")
    intake.not_supplied.append("a write log")


def _has_service(place: Place) -> bool:
    return place.has_table(_SERVICE, "id", "app_name", "event_id", "content_json", "search_text")


def _recipe(database: Database, table: Table) -> Recipe:
    return StateRecipe(
        dialect=database.dialect,
        encoding=database.encoding,
        table=list(table.path),
        keys=[Column(name=name, type="text") for name in (*OWNERS[table.path[-1]], "key")],
        columns={
            "value": Column(name="value", type="text"),
            "state": Column(name="state", type=table.columns["state"]),
        },
        location=database.location,
    ).stored()
