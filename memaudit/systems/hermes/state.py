"""Walks the conversations in state.db."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from memaudit.connectors.files.entries import Record
from memaudit.connectors.history.transcripts import Call, Copies, History, Moment
from memaudit.connectors.ingest.events import Event, Kind
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import encoded, instant, object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.ingest.staging import Staging
from memaudit.connectors.locate.place import Place
from memaudit.systems.hermes.writes import SHORTEST_RANDOM_ID, WRITING_TOOLS, Writes

_SESSION_EXTRAS = ("source", "parent_session_id", "model", "title", "cwd", "chat_id")
_SESSIONS = ("id", "user_id", "started_at", "ended_at", "system_prompt", *_SESSION_EXTRAS)
_MESSAGES = ("session_id", "role", "tool_call_id", "tool_calls", "tool_name", "timestamp")
_ACKNOWLEDGING = {*WRITING_TOOLS, "write_file", "patch", "todo"}
_MEMORY_FILE = re.compile(r"memories[/\\](?:MEMORY|USER)\.md$")
_BATCH_ROWS = 256
_SPEAKERS: dict[str, Kind] = {"user": "user", "assistant": "assistant"}
# A conversation comes before any that copies from it.
_BY_SESSION = """
FROM messages LEFT JOIN (SELECT id, min(user_id) AS user_id FROM sessions GROUP BY id)
ON id = session_id ORDER BY min(position) OVER (PARTITION BY session_id), position
"""


def is_state(place: Place) -> bool:
    return place.has_table("messages", "session_id", "role", "tool_calls") and place.has_table(
        "sessions", "id", "source", "started_at"
    )


def read_state(
    place: Place, name: str, files: dict[str, str], skills: str, history: History, intake: Intake
) -> None:
    """`name`, `files` and `skills` are the database, memory files and skills as ids name them."""
    database = place.database
    assert database is not None
    writes = Writes(files, skills, history)
    with Staging(place.workspace.scratch, intake) as staging:
        staging.stage(database, "sessions", _SESSIONS, feeds="sessions")
        staging.stage(database, "messages", _MESSAGES, ["content"], feeds="writes")
        intake.add_events(_events(_rows(staging, _BY_SESSION), name, writes, history))
        for row in _rows(staging, "FROM sessions ORDER BY position"):
            started_at = instant(row["started_at"])
            session = {
                "session_id": row["id"],
                "user_id": row["user_id"],
                "started_at": started_at,
                "ended_at": instant(row["ended_at"]),
                "extra": {key: row[key] for key in _SESSION_EXTRAS if row[key]},
            }
            history.add("sessions", session)
            writes.users[row["id"]] = row["user_id"]
            moment = Moment(row["id"], None, started_at, f"{name} sessions row {row['position']}")
            writes.loaded(row["system_prompt"] or "", moment)
    writes.replay()
    tables = database.tables
    database.note_keys(tables["messages"], "events", session_id="session_id")
    database.note_keys(tables.get("session_model_usage"), "events", session_id="session_id")
    database.note_keys(tables["sessions"], "sessions", session_id="id", user_id="user_id")
    intake.note_database(database, "hermes")


def _rows(staging: Staging, query: str) -> Iterator[Record]:
    with staging.db.cursor() as cursor:
        for batch in cursor.sql(query).to_arrow_reader(_BATCH_ROWS):
            yield from batch.to_pylist()


def _events(rows: Iterator[Record], name: str, writes: Writes, history: History) -> Iterator[Event]:
    copies = Copies()
    for (_, user_id), messages in groupby(rows, lambda row: (row["session_id"], row["user_id"])):
        copies.start()
        for order, event in enumerate(_follow(messages, name, writes, history)):
            is_random = len(event.tool_call_id or "") >= SHORTEST_RANDOM_ID
            new = copies.unless_copied(event._replace(user_id=user_id, order=order), is_random)
            yield from new
            if new and event.tool_name in WRITING_TOOLS:
                yield from copies.released()


def _follow(rows: Iterator[Record], name: str, writes: Writes, history: History) -> Iterator[Event]:
    turn = 0
    waiting: dict[str, tuple[Call, int]] = {}

    def settle(call_id: str, reply: str = "") -> Call | None:
        if call_id not in waiting:
            return None
        call, position = waiting.pop(call_id)
        if call.tool in WRITING_TOOLS:
            writes.note(call, position, _reply(reply))
        return call

    for row in rows:
        turn += row["role"] == "user"
        locator = f"{name} messages row {row['position']}"
        moment = Moment(row["session_id"], turn, instant(row["timestamp"]), locator)
        content = (row["content"] or b"").decode(errors="replace")
        if row["role"] != "tool":
            if content:
                yield moment.event(_SPEAKERS.get(row["role"], "system"), content)
            for call in _calls(row["tool_calls"], moment, history):
                settle(call.id)  # Some providers use an id again.
                waiting[call.id] = call, row["position"]
                yield call.event()
            continue
        call_id = row["tool_call_id"] or ""
        call = settle(call_id, content) or Call(call_id, row["tool_name"] or "", {}, moment)
        is_echo = call.tool in _ACKNOWLEDGING or _reads_memory(call) or not content.strip()
        if call.tool == "skill_view" and (skill := writes.skill_file(call)) in history.live:
            history.recall(skill, moment)
            is_echo = True
        yield call.result(content, moment, is_echo=is_echo)
    for call_id in list(waiting):
        settle(call_id)


def _calls(raw: str | None, moment: Moment, history: History) -> Iterator[Call]:
    for each in objects_in(_parsed(raw, moment, history)):
        function = object_of(each.get("function")) or each
        arguments = function.get("arguments")
        if isinstance(arguments, str):
            arguments = _parsed(arguments, moment, history)
        call_id = text_of(each.get("id") or each.get("call_id"))
        yield Call(call_id, text_of(function.get("name")), object_of(arguments), moment)


def _parsed(raw: str | None, moment: Moment, history: History) -> Any:
    try:
        return parse_json(encoded(raw)) if raw else None
    except BadRecordError as error:
        history.unparsed(encoded(raw or ""), f"a tool call was not read: {error}", moment)
        return None


def _reply(content: str) -> Record:
    """The agent loop may append a warning to the tool's JSON, on lines of its own."""
    for candidate in (content, content.partition("\n")[0]):
        try:
            return object_of(parse_json(encoded(candidate)))
        except BadRecordError:
            continue
    return {}


def _reads_memory(call: Call) -> bool:
    return _MEMORY_FILE.search(text_of(call.arguments.get("path"))) is not None
