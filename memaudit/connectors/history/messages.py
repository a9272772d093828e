"""Turns a chat message into events, whichever of the common shapes it has.

A message has a role, and either text or a list of parts. Tool calls are parts, a list beside the
text, or messages of their own.
"""

from collections.abc import Iterator
from typing import Any

from memaudit.connectors.ingest.events import Event, Kind, as_body, uri_of
from memaudit.connectors.ingest.json_fields import encoded, object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json

_ROLES: dict[str, Kind] = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "tool_result", "toolresult"), "tool_result"),
}
_CALLS = {"tool_use", "server_tool_use", "tool_call", "function_call", "custom_tool_call"}
_RESULTS = {"tool_result", "tool_call_response", "function_call_output", "custom_tool_call_output"}
_MEDIA = {"image", "image_url", "input_image", "audio", "input_audio", "blob"}
_CALL_ID = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "id")
_ARGUMENTS = ("arguments", "args", "input")
_SAYS = ("content", "parts", "text", "tool_calls", "function_call", "output", "response")
_NAME = ("tool_name", "toolName", "name")


def kind_of(message: dict[str, Any]) -> Kind | None:
    """None if this is no message."""
    role = text_of(message.get("role") or message.get("type")).strip().lower()
    if role in _CALLS:
        return "tool_call"
    if role in _RESULTS:
        return "tool_result"
    return _ROLES.get(role.removesuffix("chunk").removesuffix("message"))


def message_in(value: Any) -> dict[str, Any] | None:
    """The message that `value` is, out of the envelope that a serialiser gave it. Else None."""
    if isinstance(value, list) and len(value) == 2 and isinstance(value[1], str):
        is_pair = value[0] in ("user", "human", "assistant", "ai", "system")
        return {"role": value[0], "content": value[1]} if is_pair else None
    if not isinstance(value, dict):
        return None
    if isinstance(inner := value.get("kwargs"), dict) and isinstance(value.get("id"), list):
        value = {"type": value["id"][-1:] and value["id"][-1], **inner}
    elif isinstance(inner := value.get("data"), dict) and "content" in inner:
        value = {"type": value.get("type"), **inner}
    kind = kind_of(value)
    says = _ARGUMENTS if kind == "tool_call" else _SAYS
    return value if kind and not value.keys().isdisjoint(says) else None


def messages_in(value: Any) -> list[dict[str, Any]]:
    """One message, or a list of them. An item that is no message is kept with no role."""
    if message := message_in(value):
        return [message]
    items = value.get("messages") if isinstance(value, dict) else value
    found = [(message_in(item), item) for item in items] if isinstance(items, list) else []
    if not any(message for message, _ in found):
        return []
    return [message or {"content": as_body(item)} for message, item in found]


def events_of(message: dict[str, Any], where: Event) -> Iterator[Event]:
    """`where` gives the session, owner, time and locator, and the kind if the role is unknown."""
    where = where._replace(kind=kind_of(message) or where.kind)
    if where.kind == "tool_call":
        yield call_event(message, where)
        return
    content = _first(message, "content", "parts", "text")
    if isinstance(content, str) and not (message.get("tool_calls") or message.get("function_call")):
        if where.kind == "tool_result":
            yield result_event(message, where)
        elif content:
            yield where._replace(body=content)
        return
    parts = content if isinstance(content, list) else [content]
    typed = [(_part_kind(part), part) for part in parts]
    results = [part for kind, part in typed if kind == "tool_result"]
    for part in results:
        yield result_event(_unwrapped(part, "function_response", "functionResponse"), where)
    if where.kind == "tool_result":
        yield from [] if results else [result_event(message, where)]
        return
    if text := text_in([part for kind, part in typed if kind is None]):
        yield where._replace(body=text)
    calls = [part for kind, part in typed if kind == "tool_call"]
    calls += objects_in(message.get("tool_calls")) or objects_in([message.get("function_call")])
    # Some libraries give each call twice: as a part, and in the list.
    found = [call_event(_unwrapped(call, "function_call", "functionCall"), where) for call in calls]
    yield from {event.tool_call_id or nth: event for nth, event in enumerate(found)}.values()


def call_event(call: dict[str, Any], where: Event) -> Event:
    function = object_of(call.get("function")) or call
    arguments = decoded(_first(function, *_ARGUMENTS))
    return where._replace(
        kind="tool_call",
        body=as_body({} if arguments is None else arguments),
        tool_name=text_of(_first(function, *_NAME)) or None,
        tool_call_id=text_of(_first(call, *_CALL_ID)) or None,
        uri=uri_of(arguments),
    )


def result_event(result: dict[str, Any], where: Event) -> Event:
    return where._replace(
        kind="tool_result",
        body=text_in(_first(result, "content", "output", "response", "result", "parts")),
        tool_name=text_of(_first(result, *_NAME)) or where.tool_name,
        tool_call_id=text_of(_first(result, *_CALL_ID)) or where.tool_call_id,
    )


def text_in(content: Any) -> str:
    """The text of each part, on lines of their own. A part of no known shape is kept as JSON."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_text_of_part, parts)))


def decoded(value: Any) -> Any:
    """The object or list that a string of JSON spells, or else the value itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return parse_json(encoded(value))
        except BadRecordError:
            pass
    return value


def _text_of_part(part: Any) -> str:
    if not isinstance(part, dict):
        return "" if part is None else as_body(part)
    kind = text_of(part.get("type"))
    if kind in _MEDIA or "inline_data" in part:
        return ""
    text = _first(part, "text", "thinking", "content")
    is_text = kind.endswith(("text", "thinking", "reasoning")) or part.keys() <= {"text", "thought"}
    return text if is_text and isinstance(text, str) else as_body(part)


def _part_kind(part: Any) -> Kind | None:
    if not isinstance(part, dict):
        return None
    kind = text_of(part.get("type")).replace("-", "_")
    if kind in _CALLS or kind == "toolCall" or _first(part, "function_call", "functionCall"):
        return "tool_call"
    if kind in _RESULTS or _first(part, "function_response", "functionResponse"):
        return "tool_result"
    return None


def _unwrapped(part: dict[str, Any], *keys: str) -> dict[str, Any]:
    return object_of(_first(part, *keys)) or part


def _first(record: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None
