"""Agno's sessions. Their runs lie in `memory` in version 1, `runs` in 2, and a table in 3."""

from collections.abc import Iterator, Sequence
from typing import Any

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.history import messages
from memaudit.connectors.history.spool import Spool
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import instant, object_of, objects_in, text_of
from memaudit.connectors.ingest.records import TOO_DEEP, BadRecordError, parse_json
from memaudit.connectors.locate.place import Place

_LAYOUTS = (
    {"session_id", "user_id", "session_data", "memory", "extra_data"},
    {"session_id", "user_id", "session_data", "session_type"},
    {"session_id", "run_id", "run_type", "run_data"},
)
_TEXT = {"session": "session_id", "owner": "user_id", "made": "created_at", "nth": "run_index"}
_VALUES = ("run_data", "runs", "memory", "summary", "session_data")
_ROWS = f"""
SELECT position, session, owner, made, {", ".join(_VALUES)} FROM stored
ORDER BY session, try_cast(nth AS BIGINT), try_cast(made AS BIGINT), position
"""
# The runs of a team's members, and of a workflow's steps.
_INNER_RUNS = ("member_responses", "step_executor_runs")

Copies = dict[str, dict[str, Any]]  # Rows of residue, by their text.


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if tables(place)]


def tables(place: Place) -> list[str]:
    found = place.database.tables.values() if place.database else ()
    return [each.name for each in found if any(map(set(each.columns).issuperset, _LAYOUTS))]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = place.database
        assert database is not None
        found = [database.tables[name] for name in tables(place)]
        database.hold(found)
        copies: Copies = {}
        for table in found:
            with Spool(place.workspace.scratch, intake) as spool:
                intake.add_events(_events(database, table, spool, intake, copies))
            database.note_keys(table, "events", session_id="session_id", user_id="user_id")
        _deliver_copies(copies, intake)
        intake.note_database(database, "agno")


def _events(
    database: Database, table: Table, spool: Spool, intake: Intake, copies: Copies
) -> Iterator[Event]:
    spool.stage("stored", database, table, _TEXT, {name: name for name in _VALUES})
    for position, session, user, made, *spans in spool.rows(_ROWS):
        where = Event(
            session or "", "state", "", f"{table.name} row {position}", instant(made), user
        )
        for name, span in zip(_VALUES, spans, strict=True):
            try:
                value = _decoded(spool.value(span))
                yield from _column(name, value, where)
                if name == "memory":
                    copies.update(_copies(object_of(value).get("memories"), where))
            except (BadRecordError, RecursionError) as error:
                reason = error if isinstance(error, BadRecordError) else TOO_DEEP
                intake.problem("events", where.locator, f"{name}: {reason}")


def _copies(memories: Any, where: Event) -> Copies:
    """Version 1 copies all the memories in hand into a session, whether or not it used them."""
    owned = {user: [*object_of(each).values()] for user, each in object_of(memories).items()}
    return {
        text: {"memory_id": each.get("memory_id"), "user_id": user, "locator": where.locator}
        for user, found in (owned.items() if owned else [(where.user_id, memories)])
        for each in objects_in(found)
        if (text := text_of(each.get("memory")))
    }


def _deliver_copies(copies: Copies, intake: Intake) -> None:
    own = [name for name, recipe in intake.recipes.items() if copies and recipe.kind == "agno"]
    live = {text for name in own for text in intake.live_texts(name)}
    place = "a session's copy of the memories"
    gone = (
        row | {"text": text, "place": place} for text, row in copies.items() if text not in live
    )
    intake.add_records("residue", gone)


def _decoded(raw: bytes) -> Any:
    """On SQLite, Agno encodes its JSON twice."""
    value = parse_json(raw or b"null")
    return parse_json(value.encode(errors="replace")) if isinstance(value, str) else value


def _column(name: str, value: Any, where: Event) -> Iterator[Event]:
    if value and not isinstance(value, list if name == "runs" else dict):
        raise BadRecordError("the value has an unknown layout")
    if name in ("run_data", "runs"):
        for run in objects_in(value if name == "runs" else [value]):
            yield from _run(run, where)
    elif name == "memory":
        yield from _first_layout(object_of(value), where)
    elif name == "summary":
        yield from _state(name, value, where)
    else:
        yield from _state("session_state", object_of(value).get("session_state"), where)


def _first_layout(memory: dict[str, Any], where: Event) -> Iterator[Event]:
    runs = memory.get("runs")
    for run in objects_in(runs.get(where.session_id) if isinstance(runs, dict) else runs):
        yield from _run(object_of(run.get("response")) or run, where)
    if not runs:
        yield from _run(memory, where)
    summaries = object_of(object_of(memory.get("summaries")).get(where.user_id or "default"))
    yield from _state("summary", memory.get("summary") or summaries.get(where.session_id), where)


def _run(run: dict[str, Any], where: Event) -> Iterator[Event]:
    where = where._replace(
        at=instant(run.get("created_at")) or where.at,
        user_id=text_of(run.get("user_id")) or where.user_id,
    )
    for message in objects_in(run.get("messages")):
        if not message.get("from_history"):
            at = instant(message.get("created_at")) or where.at
            yield from messages.events_of(message, where._replace(at=at))
    if not run.get("messages"):  # A workflow's run has only what went in and came out.
        given = object_of(run.get("input")).get("input_content", run.get("input"))
        if given:
            yield where._replace(kind="user", body=as_body(given))
        if run.get("content"):
            yield where._replace(kind="assistant", body=as_body(run["content"]))
    for name in _INNER_RUNS:
        for inner in objects_in(run.get(name)):
            for event in _run(inner, where):
                # What a member is asked is its leader's words, and not the user's.
                yield event._replace(kind="system") if event.kind == "user" else event


def _state(name: str, value: Any, where: Event) -> Iterator[Event]:
    if value:
        yield where._replace(body=as_body(value), tool_name=name, at=None)
