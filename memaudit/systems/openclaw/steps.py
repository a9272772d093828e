"""Turns the entries of an OpenClaw transcript into events."""

from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history import messages
from memaudit.connectors.history.file_edits import edit_events, patch_events
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.json_fields import digest, instant, object_of, text_of

_BOOKKEEPING = {"model_change", "thinking_level_change", "custom", "label", "session_info", "leaf"}
_EDITS = {"edit", "write"}
_ECHOES = {*_EDITS, "apply_patch", "memory_search", "memory_get"}
# With many tools, the model reaches most of them through this one.
_RELAY = "tool_call"


class Steps:
    """Follows one session. Every branch is read, in the order stored."""

    def __init__(self) -> None:
        self._folder = ""
        self._tools: dict[str | None, str | None] = {}
        self._relayed: set[str | None] = set()

    def take(self, entry: dict[str, Any], where: Event) -> Iterator[Event]:
        kind = text_of(entry.get("type"))
        where = where._replace(at=instant(entry.get("timestamp") or entry.get("ts")))
        if "traceSchema" in entry:
            # Of a run's trace, only the prompt is not in the transcript too.
            if prompt := text_of(object_of(entry.get("data")).get("systemPrompt")):
                yield where._replace(kind="system", body=prompt, key=digest(prompt))
        elif kind == "session":
            self._folder = text_of(entry.get("cwd"))
        elif kind == "message":
            yield from self._message(object_of(entry.get("message")), where)
        elif summary := text_of(entry.get("summary")):
            yield where._replace(kind="assistant", body=summary)
        elif kind not in _BOOKKEEPING:
            yield where._replace(body=as_body(entry), tool_name=kind[:40] or None)

    def _message(self, message: dict[str, Any], where: Event) -> Iterator[Event]:
        nested = object_of(message.get("details"))
        if "parentToolCallId" in nested and message.get("role") == "custom":
            if text_of(nested["parentToolCallId"]) not in self._relayed:
                yield from self._called(messages.call_event(nested, where))
                result = nested | object_of(nested.get("result"))
                yield self._answered(messages.result_event(result, where))
        elif not messages.kind_of(message):
            role = text_of(message.get("role"))[:40]
            yield where._replace(body=as_body(message), tool_name=role or None)
        for event in messages.events_of(message, where) if messages.kind_of(message) else ():
            if event.kind == "tool_call":
                yield from self._called(event)
            else:
                yield self._answered(event) if event.kind == "tool_result" else event

    def _called(self, call: Event) -> Iterator[Event]:
        if call.tool_name == _RELAY:
            asked = object_of(messages.decoded(call.body))
            name = text_of(asked.get("id")).rpartition(":")[2] or _RELAY
            call = messages.call_event(asked | {"name": name, "id": call.tool_call_id}, call)
            self._relayed.add(call.tool_call_id)
        self._tools[call.tool_call_id] = call.tool_name
        split = edit_events if call.tool_name in _EDITS else patch_events
        return split(call, self._folder)

    def _answered(self, result: Event) -> Event:
        tool = self._tools.get(result.tool_call_id) or result.tool_name
        return result._replace(tool_name=tool, is_echo=tool in _ECHOES)
