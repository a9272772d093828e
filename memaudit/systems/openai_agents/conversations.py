"""SQLiteSession and its asynchronous, advanced and SQLAlchemy kin, which share one layout."""

from collections.abc import Iterator, Sequence
from typing import Any

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.history import messages
from memaudit.connectors.history.spool import Spool
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import instant, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.locate.place import Place

# The application may rename its two tables, so they are known by their columns.
_MESSAGES = {"id", "session_id", "message_data", "created_at"}
_SESSIONS = {"session_id", "created_at", "updated_at"}
_ADVANCED = ("message_structure", "turn_usage", "branch_reservations", "session_clear_generations")
_ROWS = (
    "SELECT position, session, stored, item FROM items ORDER BY try_cast(id AS BIGINT), position"
)
_OUTPUTS = ("output", "results", "outputs")


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if place.database and _message_tables(place.database)]


def tables(place: Place) -> list[str]:
    found = place.database.tables.values() if place.database else ()
    return [
        table.name
        for table in found
        if table.columns.keys() in (_MESSAGES, _SESSIONS) or table.path[-1] in _ADVANCED
    ]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = place.database
        assert database is not None
        database.hold(_message_tables(database))
        for table in _message_tables(database):
            with Spool(place.workspace.scratch, intake) as spool:
                names = {"id": "id", "session": "session_id", "stored": "created_at"}
                spool.stage("items", database, table, names, {"item": "message_data"})
                intake.add_events(_events(table, spool, intake))
            database.note_keys(table, "events", session_id="session_id")
        database.note_keys(database.tables.get("agent_sessions"), "events", session_id="session_id")
        intake.note_database(database, "openai-agents")


def _message_tables(database: Database) -> list[Table]:
    return [table for table in database.tables.values() if table.columns.keys() == _MESSAGES]


def _events(table: Table, spool: Spool, intake: Intake) -> Iterator[Event]:
    for position, session, stored, span in spool.rows(_ROWS):
        where = Event(session or "", "state", "", f"{table.name} row {position}", instant(stored))
        try:
            yield from _events_of(parse_json(spool.value(span)), where)
        except BadRecordError as error:
            intake.problem("events", where.locator, str(error))


def _events_of(item: Any, where: Event) -> Iterator[Event]:
    if not isinstance(item, dict):
        raise BadRecordError("the item is not a JSON object")
    if "__enc__" in item:
        raise BadRecordError("the item is encrypted")
    kind = text_of(item.get("type"))
    if messages.kind_of(item):
        yield from messages.events_of(item, where)
    elif kind.endswith("_call_output"):
        yield messages.result_event(item, where)
    elif kind.endswith("_call"):
        yield from _hosted_tool(item, kind, where)
    elif kind != "reasoning":
        yield where._replace(body=as_body(item), tool_name=kind or None)
    elif text := messages.text_in(item.get("summary") or item.get("content")):
        yield where._replace(kind="assistant", body=text)


def _hosted_tool(item: dict[str, Any], kind: str, where: Event) -> Iterator[Event]:
    """A search, a shell or an MCP server. One item may hold both the call and its result."""
    asked = {key: value for key, value in item.items() if key not in (*_OUTPUTS, "id", "status")}
    call = {"name": kind.removesuffix("_call"), "arguments": item.get("action") or asked} | item
    yield messages.call_event(call, where)
    if output := next(filter(None, map(item.get, _OUTPUTS)), None):
        yield messages.result_event(call | {"output": output}, where)
