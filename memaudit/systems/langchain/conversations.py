"""PostgresChatMessageHistory's table, which the application names."""

from collections.abc import Sequence

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.binding import Binding
from memaudit.connectors.tables.message_rows import events_in
from memaudit.store.mapping import Origin

_COLUMNS = {
    "id": "integer",
    "session_id": "uuid",
    "message": "jsonb",
    "created_at": "timestamp with time zone",
}
_FIELDS = {"sequence": "id", "session_id": "session_id", "message": "message", "at": "created_at"}


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if tables(place)]


def tables(place: Place) -> list[str]:
    found = place.database.tables.values() if place.database else ()
    return [table.name for table in found if table.columns == _COLUMNS]


def read(places: Sequence[Place], intake: Intake) -> None:
    fields = {field: [Origin(column=column)] for field, column in _FIELDS.items()}
    for place in places:
        database = place.database
        assert database is not None
        histories = [database.tables[name] for name in tables(place)]
        database.hold(histories)
        for table in histories:
            intake.add_events(events_in(database, Binding(table, [], fields), intake))
        intake.note_database(database, "langchain")
