"""Rollouts: lines of `type` and `payload`, or in 2025 bare items, as lines or as one document."""

import re
from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history import messages
from memaudit.connectors.history.file_edits import patch_events
from memaudit.connectors.history.transcript_files import Transcript, TranscriptFormat
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.json_fields import digest, instant, object_of, objects_in, text_of

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Counters, settings, and what the screen showed of items that are recorded in their own right.
_BOOKKEEPING = {"event_msg", "token_usage_record", "ghost_snapshot", "compaction", "state"}
_CONTEXT = {"session_meta", "turn_context", "world_state"}
_INSTRUCTIONS = ("instructions", "user_instructions", "developer_instructions")
# The program sends its own text, and what a command or a subagent returned, in the user's role.
_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<(\w+_\w+|skill)[ >])")
_OUTPUTS = {"user_shell_command", "subagent_notification"}


class _Rollout:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        named = _ID.search(transcript.path.name)
        self._session_id = named[0] if named else ""
        self._folder = ""
        self._acknowledged: set[str | None] = set()

    def events(self) -> Iterator[Event]:
        for locator, line in self._transcript.records("items"):
            kind, payload = text_of(line.get("type") or line.get("record_type")), line
            if "payload" in line:
                payload = object_of(line["payload"])
            elif not kind and line.keys() & {"instructions", "session", "timestamp"}:
                kind, payload = "session_meta", object_of(line.get("session")) or line
            if kind == "session_meta":
                # A fork repeats its parent's header after its own.
                self._session_id = self._session_id or text_of(payload.get("id"))
            session_id = self._session_id or self._transcript.name
            where = Event(session_id, "state", "", locator, instant(line.get("timestamp")))
            if kind in _CONTEXT:
                yield from self._context(payload, where)
            elif kind == "compacted":
                summary = text_of(payload.get("message"))
                yield from [where._replace(kind="assistant", body=summary)] if summary else []
            elif kind == "response_item" or payload is line:
                yield from self._item(payload, where) if kind not in _BOOKKEEPING else ()
            elif kind not in _BOOKKEEPING:
                yield self._transcript.unknown(kind, payload, where)
            for item in objects_in(line.get("items")):
                yield from self._item(item, where)

    def _context(self, payload: dict[str, Any], where: Event) -> Iterator[Event]:
        self._folder = text_of(payload.get("cwd")) or self._folder
        for text in filter(None, (text_of(payload.get(key)) for key in _INSTRUCTIONS)):
            yield where._replace(kind="system", body=text, key=digest(text))

    def _item(self, item: dict[str, Any], where: Event) -> Iterator[Event]:
        kind, role = text_of(item.get("type")), messages.kind_of(item)
        if role == "user":
            yield from _said_as_user(item, where)
        elif role == "tool_result" or kind.endswith("_output"):
            output = item.get("output", item.get("tools"))
            result = messages.result_event(item | {"output": output}, where)
            yield result._replace(is_echo=result.tool_call_id in self._acknowledged)
        elif role == "tool_call" or kind.endswith("_call"):
            asked = {"name": kind.removesuffix("_call"), "arguments": item.get("action")}
            call = messages.call_event(asked | item, where)
            events = list(patch_events(call, self._folder))
            if call.tool_name in ("apply_patch", "update_plan") or events != [call]:
                self._acknowledged.add(call.tool_call_id or "")
            yield from events
        elif role:
            yield from messages.events_of(item, where)
        elif kind == "reasoning":
            text = messages.text_in(item.get("content") or item.get("summary"))
            yield from [where._replace(kind="assistant", body=text)] if text else []
        elif kind not in _BOOKKEEPING:
            yield self._transcript.unknown(kind, item, where)


def _said_as_user(item: dict[str, Any], where: Event) -> Iterator[Event]:
    content, typed = item.get("content"), []
    for text in map(messages.text_in, content if isinstance(content, list) else [content]):
        injected = _INJECTED.match(text)
        if not injected:
            typed += [text] if text else []
        elif injected[1] in _OUTPUTS:
            yield where._replace(kind="tool_result", body=text, tool_name=injected[1])
        else:
            yield where._replace(kind="system", body=text)
    if typed:
        yield where._replace(kind="user", body="\n".join(typed))


_FORMAT = TranscriptFormat(
    system="codex",
    places=(".codex/{sessions,archived_sessions}/**/rollout-*{.json,.jsonl,.jsonl.zst}",),
    names=("rollout-*{.json,.jsonl,.jsonl.zst}",),
    sign=re.compile(
        rb'\A[^\n]{0,200}"type": ?"session_meta"|\A[^\n]*+\n\{"record_type": ?"state"'
        rb'|\A\W{0,40}(?:session\W{1,40})?(?:(?:id|timestamp)": ?"[^"]{1,40}",\s*"){2}'
        rb'instructions"'
    ),
    events_in=lambda transcript: _Rollout(transcript).events(),
)
claim, read = _FORMAT.claim, _FORMAT.read
