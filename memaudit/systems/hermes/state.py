"""Walks the conversations in state.db."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from memaudit.connectors.files.entries import Record
from memaudit.connectors.history.transcripts import (
    Call,
    Conversation,
    History,
    Moment,
    Seen,
    uri_of,
)
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import encoded, instant, object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.ingest.staging import Staging
from memaudit.connectors.locate.place import Place
from memaudit.systems.hermes.writes import WRITING_TOOLS, Writes

_SESSION_EXTRAS = ("source", "parent_session_id", "model", "title", "cwd", "chat_id")
_SESSIONS = ("id", "user_id", "started_at", "ended_at", "system_prompt", *_SESSION_EXTRAS)
_MESSAGES = ("session_id", "role", "tool_call_id", "tool_calls", "tool_name", "timestamp")
_ACKNOWLEDGING = {*WRITING_TOOLS, "write_file", "patch", "todo"}
_MEMORY_FILE = re.compile(r"memories[/\\](?:MEMORY|USER)\.md$")
_BATCH_ROWS = 256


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
        messages = _rows(staging, "FROM messages ORDER BY session_id, position")
        for _, rows in groupby(messages, key=lambda row: row["session_id"]):
            _follow(rows, name, writes, history)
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
    intake.note_database(database, "hermes")


def _rows(staging: Staging, query: str) -> Iterator[Record]:
    with staging.db.cursor() as cursor:
        for batch in cursor.sql(query).to_arrow_reader(_BATCH_ROWS):
            yield from batch.to_pylist()


def _follow(rows: Iterator[Record], name: str, writes: Writes, history: History) -> None:
    conversation, turn = Conversation(history), 0
    waiting: dict[str, tuple[Call, int, Seen]] = {}

    def settle(call_id: str, reply: Record) -> Call | None:
        if call_id not in waiting:
            return None
        call, position, seen = waiting.pop(call_id)
        if call.tool in WRITING_TOOLS:
            writes.note(call, position, reply, lambda text: conversation.sources(text, seen))
        return call

    for row in rows:
        turn += row["role"] == "user"
        locator = f"{name} messages row {row['position']}"
        moment = Moment(row["session_id"], turn, instant(row["timestamp"]), locator)
        content = (row["content"] or b"").decode(errors="replace")
        if row["role"] != "tool":
            history.keep_secrets(content, moment)
            for call in _calls(row["tool_calls"], moment, history):
                history.keep_secrets(call.arguments, moment)
                settle(call.id, {})  # Some providers use an id again.
                seen = conversation.so_far() if call.tool in WRITING_TOOLS else []
                waiting[call.id] = call, row["position"], seen
            continue
        call_id = row["tool_call_id"] or ""
        is_write = call_id in waiting and waiting[call_id][0].tool in WRITING_TOOLS
        call = settle(call_id, _reply(content) if is_write else {}) or Call(
            call_id, row["tool_name"] or "", {}, moment
        )
        if call.tool == "skill_view" and (skill := writes.skill_file(call)) in history.live:
            history.recall(skill, moment)
        elif call.tool not in _ACKNOWLEDGING and not _reads_memory(call):
            conversation.saw(call, content, uri_of(call.arguments))
    for call_id in list(waiting):
        settle(call_id, {})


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
