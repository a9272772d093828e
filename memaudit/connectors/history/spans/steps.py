"""Finds the messages, documents and state in what a span took or gave.

Each span repeats the history before it, so a value is taken apart once and then known by its hash.
Bodies wait on disk until it is known which of them are events.
"""

import marshal
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from memaudit.connectors.history.messages import (
    call_event,
    decoded,
    events_of,
    message_in,
    text_in,
)
from memaudit.connectors.history.spans.span import Span, first_id, unpacked
from memaudit.connectors.ingest.events import Event, Kind, as_body, file_uri, uri_of
from memaudit.connectors.ingest.json_fields import encoded, object_of, text_of
from memaudit.connectors.ingest.records import strings_in

_BLANK = Event("", "state", "", "")
_MAX_WRAPPERS = 6
_INSTRUCTIONS = ("system", "instructions", "system_instruction")
_QUESTIONS = ("input", "question", "query", "message", "user_input", "user_message", "prompt")
_ANSWERS = ("output", "answer", "response", "result", "reply", "text", "completion")
_DOCUMENT_TEXT = ("page_content", "pageContent", "content", "text", "memory")


class Step(NamedTuple):
    """An event that has no place yet. Two steps of one `identity` say the same."""

    identity: int
    kind: Kind
    message_id: str | None
    tool_name: str | None
    tool_call_id: str | None
    uri: str | None
    is_text: bool
    digest: int
    offset: int
    size: int


Steps = tuple[Step, ...]


def is_unique(call_id: str | None) -> bool:
    """A short id is a counter, such as call_0, which starts again with every reply."""
    return len(call_id or "") > 8


def identity_of(kind: Kind, call_id: str | None, digest: int, uri: str | None) -> int:
    return hash((kind, call_id) if is_unique(call_id) else (kind, digest, uri))


def as_question(step: Step) -> Step | None:
    """State that a chain took as the user's question, if it is named like one."""
    if step.tool_name not in (None, *_QUESTIONS) or not step.is_text:
        return None
    return step._replace(
        kind="user", tool_name=None, identity=identity_of("user", None, step.digest, None)
    )


class StepFinder:
    def __init__(self, bodies: IO[bytes]) -> None:
        self._bodies, self._size = bodies, 0
        self._known: dict[int, Steps] = {}
        self._messages: dict[int, Steps] = {}

    def body(self, step: Step) -> str:
        """Only once every span has been seen."""
        self._bodies.seek(step.offset)
        return self._bodies.read(step.size).decode(errors="surrogatepass")

    def of(self, span: Span, *, is_output: bool) -> Steps:
        value = span.output if is_output else span.input
        if not value:
            return ()
        role = (span.kind, is_output, not span.parent_id)
        if span.kind == "tool":
            return self._of_tool(span, value, is_output)
        if not isinstance(value, str):
            return self._find(value, *role)
        if (steps := self._known.get(key := hash((value, role)))) is None:
            steps = self._known[key] = self._find(value, *role)
        return steps

    def _find(self, given: Any, kind: str, is_output: bool, is_root: bool) -> Steps:
        value = unpacked(given)
        if kind == "retriever":
            return self._kept(_documents(value)) if is_output else ()
        steps = self._within(value, None, _MAX_WRAPPERS)
        if steps and kind == "chain" and not is_root:
            return steps
        has_messages = any(step.kind != "state" for step in steps)
        if kind == "model" and has_messages:
            # The rest is the call's settings, and the definitions of its tools.
            told = [] if is_output else [text_in(object_of(value).get(k)) for k in _INSTRUCTIONS]
            system = self._kept(_BLANK._replace(kind="system", body=each) for each in told if each)
            return system + tuple(step for step in steps if step.kind != "state")
        if has_messages or not (is_root or kind == "model"):
            return steps
        keys = _ANSWERS if is_output else _QUESTIONS
        key = next((key for key in keys if text_of(object_of(value).get(key))), None)
        if not (key or isinstance(value, str)):
            return steps
        said = _BLANK._replace(
            kind="assistant" if is_output else "user", body=value[key] if key else value
        )
        return self._kept([said]) + tuple(step for step in steps if step.tool_name != key)

    def _within(self, value: Any, name: str | None, depth: int) -> Steps:
        """Its messages. Each named value that holds none is one piece of state."""
        if not value or not isinstance(value, (str, list, dict)):
            return ()
        if isinstance(value, str):
            # A lone word is a route or a flag.
            return self._state(value, name) if " " in value or len(value) > 15 else ()
        if isinstance(value, list):
            # Most lists are a history, all of whose messages have been seen.
            seen = [self._messages.get(hash(marshal.dumps(each, 2))) for each in value]
            if depth > 0 and any(seen):
                pairs = zip(seen, value, strict=True)
                return _joined(s or self._within(each, name, depth - 1) for s, each in pairs)
        if message := message_in(value):
            if (steps := self._messages.get(key := hash(marshal.dumps(value, 2)))) is None:
                events = () if _is_tool_definition(message) else events_of(message, _BLANK)
                steps = self._messages[key] = self._kept(events, first_id(message, ("id",)))
            return steps
        if _is_document(value):
            return self._kept(_documents(value))
        if depth == _MAX_WRAPPERS and isinstance(value, dict):
            return _joined(self._within(each, inner, depth - 1) for inner, each in value.items())
        if (steps := self._known.get(key := hash((marshal.dumps(value, 2), name)))) is None:
            if _has_steps(value, depth):
                named = value.items() if isinstance(value, dict) else ((name, v) for v in value)
                steps = _joined(self._within(each, inner, depth - 1) for inner, each in named)
            else:
                steps = self._state(value, name)
            self._known[key] = steps
        return steps

    def _state(self, value: Any, name: str | None) -> Steps:
        if not any(strings_in(value)):
            return ()
        return self._kept([_BLANK._replace(body=as_body(value), tool_name=name)])

    def _of_tool(self, span: Span, given: Any, is_output: bool) -> Steps:
        value = unpacked(given)
        where = _BLANK._replace(tool_name=span.name, tool_call_id=span.tool_call_id)
        if not is_output:
            if isinstance(value, dict) and len(value) == 1:
                inner = decoded(value.get("input"))
                value = inner if isinstance(inner, dict) else value
            call = {"name": span.name, "id": span.tool_call_id, "arguments": value}
            return self._kept([call_event(message_in(value) or call, where)])
        steps = self._within(value, None, _MAX_WRAPPERS) if _has_steps(value) else ()
        if results := tuple(step for step in steps if step.kind == "tool_result"):
            return results[-1:]
        if isinstance(value, dict) and value.keys() == {"output"}:
            value = value["output"]
        elif isinstance(given, str) and not isinstance(value, str):
            value = given  # As the model was shown it.
        return self._kept([where._replace(kind="tool_result", body=text_in(value))])

    def _kept(self, events: Iterable[Event], message_id: str | None = None) -> Steps:
        steps = []
        for event in events:
            kind, call_id, uri = event.kind, event.tool_call_id, event.uri
            digest, size = hash(event.body), self._bodies.write(encoded(event.body))
            identity = identity_of(kind, call_id, digest, uri if kind == "state" else None)
            name, is_text = event.tool_name, not event.body.startswith(("{", "["))
            steps.append(
                Step(
                    identity,
                    kind,
                    message_id,
                    name,
                    call_id,
                    uri,
                    is_text,
                    digest,
                    self._size,
                    size,
                )
            )
            self._size += size
        return tuple(steps)


def _joined(parts: Iterable[Steps]) -> Steps:
    return tuple(chain.from_iterable(parts))


def _has_steps(value: Any, depth: int = _MAX_WRAPPERS) -> bool:
    if depth <= 0 or not isinstance(value, (list, dict)):
        return False
    if message_in(value) or _is_document(value):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return any(_has_steps(each, depth - 1) for each in inner)


def _is_tool_definition(message: dict[str, Any]) -> bool:
    """Some tracers list the tools on offer among a model's messages."""
    content = object_of(message.get("content"))
    is_bare = message.keys() == {"role", "content"} and message["role"] == "tool"
    return is_bare and not content.keys().isdisjoint(("function", "parameters", "input_schema"))


def _is_document(value: Any) -> bool:
    return isinstance(value, dict) and "page_content" in (object_of(value.get("kwargs")) or value)


def _documents(value: Any) -> Iterator[Event]:
    """What a retriever found. A document with an address is a source in its own right."""
    if isinstance(value, dict) and len(value) == 1 and isinstance(next(iter(value.values())), list):
        (value,) = value.values()
    for each in value if isinstance(value, list) else [value]:
        document = object_of(object_of(each).get("kwargs")) or object_of(each)
        metadata = object_of(unpacked(document.get("metadata")))
        uri = uri_of({**metadata, "url": metadata.get("url") or document.get("url")})
        uri = uri or file_uri(text_of(metadata.get("source")))
        text = uri and first_id(document, _DOCUMENT_TEXT)
        yield _BLANK._replace(body=text or as_body(document or each), uri=uri)
