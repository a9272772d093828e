"""`mastra_messages`: a row holds a whole turn, with each tool's call and result in one part."""

from collections.abc import Iterator, Sequence
from typing import Any

from memaudit.connectors.history import messages
from memaudit.connectors.history.spool import Spool
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import instant, object_of, objects_in
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.locate.place import Place
from memaudit.systems.mastra import SYSTEM
from memaudit.systems.mastra.tables import named, time_column

_MESSAGES = "mastra_messages"
_ROWS = "SELECT position, thread, owner, role, made, content FROM turns ORDER BY made, position"


def claim(places: Sequence[Place]) -> list[Place]:
    return list(filter(tables, places))


def tables(place: Place) -> list[str]:
    return [table.name for table in named(place, _MESSAGES)]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = place.database
        assert database is not None
        database.hold(named(place, _MESSAGES))
        for table in named(place, _MESSAGES):
            text = {"thread": "thread_id", "owner": "resourceId", "role": "role"}
            text["made"] = time_column(table, "createdAt")
            with Spool(place.workspace.scratch, intake) as spool:
                spool.stage("turns", database, table, text, {"content": "content"})
                intake.add_events(_events(table.name, spool, intake))
            database.note_keys(table, "events", session_id="thread_id", user_id="resourceId")
        intake.note_database(database, SYSTEM.name)


def _events(table: str, spool: Spool, intake: Intake) -> Iterator[Event]:
    for position, thread, owner, role, made, span in spool.rows(_ROWS):
        where = Event(thread or "", "state", "", f"{table} row {position}", instant(made), owner)
        stored = spool.value(span)
        try:
            is_parts = stored.startswith(b'{"format"')  # The first format may be bare text.
            content = (
                parse_json(stored)
                if is_parts
                else messages.decoded(stored.decode(errors="replace"))
            )
        except BadRecordError as error:
            intake.problem("events", where.locator, str(error))
            continue
        if "parts" in object_of(content):
            yield from _of_parts(content, role, where)
        else:
            yield from messages.events_of({"role": role, "content": content}, where)


def _of_parts(content: dict[str, Any], role: str, where: Event) -> Iterator[Event]:
    parts = objects_in(content["parts"]) or [{"type": "text", "text": content.get("content") or ""}]
    # Mastra takes the calls that update working memory out of the parts. Some versions list them.
    shown = [object_of(part.get("toolInvocation")).get("toolCallId") for part in parts]
    listed = objects_in(content.get("toolInvocations"))
    hidden = [{"toolInvocation": each} for each in listed if each.get("toolCallId") not in shown]
    for part in (*parts, *hidden):
        stamp = part.get("createdAt") or part.get("updatedAt")
        if isinstance(stamp, int) and 0 < stamp < 2**45:  # Milliseconds.
            where = where._replace(at=instant(stamp / 1000))
        if call := object_of(part.get("toolInvocation")):
            yield messages.call_event(call, where)
            if "result" in call:
                yield messages.result_event(call, where)
        elif part.get("type") not in ("step-start", "file"):
            yield from messages.events_of({"role": role, "content": [part]}, where)
