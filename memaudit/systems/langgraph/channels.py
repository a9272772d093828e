"""Finds what is new in the values that a thread's channels take, one after another."""

import re
from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history.messages import events_of, kind_of
from memaudit.connectors.ingest.events import Event, as_body, file_uri, uri_of
from memaudit.connectors.ingest.json_fields import object_of, text_of
from memaudit.systems.langgraph.serde import plain

_PAIRED_ROLES = ("user", "human", "ai", "assistant", "system")
# Without a `role`, only LangChain's own types: a recalled memory may well have the type `user`.
_MESSAGE_TYPES = ("human", "ai", "tool", "tool_call")
_OF_A_SEARCH_RESULT = ("score", "key", "memory", "memory_id", "namespace")
_STRUCTURED = ("tool_calls", "function_call", "artifact")
_REMOVALS = ("remove", "RemoveMessage")
_LINK = re.compile(r"(?i)(?:source_?)?(?:url|uri|link|href)|source")
_EMPTY: tuple[Any, ...] = (None, "", [], {})

_Step = tuple[str, str, str | None]


class Channels:
    """Messages are told apart by their ids. Those that have none, by counting their repeats."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._repeats: dict[str, dict[_Step, int]] = {}
        self._told: dict[_Step, int] = {}
        self._named: dict[_Step, set[str]] = {}
        # By the object's id, with the object, so that the id is not used again.
        self._known: dict[int, Any] = {}

    def stored(self, channel: str, value: Any, where: Event) -> Iterator[Event]:
        """The whole value of a channel, as a checkpoint holds it."""
        before = self._values.get(channel)
        self._values[channel] = value
        if value in _EMPTY or value == before:
            return
        if isinstance(value, dict) and _holds_messages(value):
            for key, item in value.items():
                yield from self.stored(f"{channel}.{key}", item, where)
            return
        if isinstance(before, list) and isinstance(value, list) and value[: len(before)] == before:
            value = value[len(before) :]
        else:
            self._repeats.pop(channel, None)
        others: list[Any] = []
        yield from self._messages(value, where, others, self._repeats.setdefault(channel, {}))
        if others:
            yield from _state(channel, value, others, where)

    def merged(self, value: Any, where: Event) -> Iterator[Event]:
        """A write whose result is stored too. It counts for messages that were trimmed at once."""
        return self._messages(value, where, [], {})

    def appended(self, channel: str, value: Any, where: Event) -> Iterator[Event]:
        """A write to a channel that keeps only its writes: a delta channel."""
        if isinstance(value, dict) and _holds_messages(value):
            yield from self.stored(channel, value, where)
            return
        others: list[Any] = []
        yield from self._messages(value, where, others, self._repeats.setdefault(channel, {}))
        if others and value not in _EMPTY and value != self._values.get(channel):
            yield from _state(channel, value, others, where)
        self._values[channel] = value

    def said(self, channel: str, text: str, where: Event) -> Event:
        """The user's words, given to the graph as plain text."""
        self._values[channel] = text
        step = "user", text, None
        self._told[step] = self._told.get(step, 0) + 1
        return where._replace(kind="user", body=text)

    def _messages(
        self, value: Any, where: Event, others: list[Any], repeats: dict[_Step, int]
    ) -> Iterator[Event]:
        """What is no message is left in `others`."""
        for item in value if isinstance(value, list) and not _is_pair(value) else [value]:
            if id(item) in self._known:
                continue
            fields = _fields_of(item)
            message = {"role": fields[0], "content": fields[1]} if _is_pair(fields) else fields
            if not _is_message(message):
                others.append(fields)
                continue
            name = text_of(message.get("id")) if "content" in message else ""
            if name and "additional_kwargs" in item:
                self._known[id(item)] = item
            for event in () if message.get("type") in _REMOVALS else events_of(message, where):
                if self._is_new((event.kind, event.body, event.tool_call_id), name, repeats):
                    yield event
                    if artifact := message.get("artifact"):
                        yield from self.stored("artifact", artifact, where)

    def _is_new(self, step: _Step, name: str, repeats: dict[_Step, int]) -> bool:
        """A message may get its id only after it was first written, and is then the same step."""
        if name:
            names = self._named.setdefault(step, set())
            names.add(name)
            nth = len(names)
        else:
            nth = repeats[step] = 1 if step[2] else repeats.get(step, 0) + 1
        if nth <= self._told.get(step, 0):
            return False
        self._told[step] = nth
        return True


def _state(channel: str, value: Any, items: list[Any], where: Event) -> Iterator[Event]:
    """A document that names its source is an event of its own, so that it can be blamed."""
    where, rest = where._replace(tool_name=channel), []
    for item in items:
        if uri := _source_of(item):
            yield where._replace(body=as_body(item), uri=uri)
        else:
            rest.append(item)
    if rest:
        yield where._replace(body=as_body(rest if isinstance(value, list) else rest[0]))


def _source_of(item: Any) -> str | None:
    fields = object_of(item)
    fields = object_of(fields.get("metadata")) | fields
    links = [text_of(value) for key, value in fields.items() if _LINK.fullmatch(key)]
    if not links:
        return None
    return uri_of(links) or next(filter(None, map(file_uri, links)), None)


def _fields_of(item: Any) -> Any:
    """Most messages are text, and the rest of their fields are never looked at."""
    is_text = (
        type(item) is dict and "additional_kwargs" in item and type(item.get("content")) is str
    )
    if is_text and not any(map(item.get, _STRUCTURED)) and _is_message(item):
        return item
    return plain(item)


def _is_pair(item: Any) -> bool:
    return (
        isinstance(item, list)
        and len(item) == 2
        and item[0] in _PAIRED_ROLES
        and item[1] not in _PAIRED_ROLES
    )


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "additional_kwargs" in item and item.get("type") in _REMOVALS:
        return True
    if not item.keys().isdisjoint(_OF_A_SEARCH_RESULT):
        return False
    is_typed = "role" in item or "additional_kwargs" in item or item.get("type") in _MESSAGE_TYPES
    has_words = not item.keys().isdisjoint(("content", "parts", "tool_calls", "args"))
    return is_typed and has_words and kind_of(item) is not None


def _holds_messages(value: dict[Any, Any], depth: int = 3) -> bool:
    return not _is_message(value) and any(
        (isinstance(item, list) and item and _is_message(plain(item[0])))
        or (isinstance(item, dict) and depth and _holds_messages(item, depth - 1))
        for item in value.values()
    )
