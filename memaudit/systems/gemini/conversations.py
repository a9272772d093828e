"""Chat recordings, as a log of changes or one document, and the histories that checkpoints save."""

import re
from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history import messages
from memaudit.connectors.history.file_edits import edit_events
from memaudit.connectors.history.transcript_files import Transcript, TranscriptFormat
from memaudit.connectors.ingest.events import Event, Kind, file_uri, uri_of
from memaudit.connectors.ingest.json_fields import digest, instant, object_of, objects_in, text_of

_LISTS = ("messages", "clientHistory", "history")
_HEADERS = {"sessionId", "$set", "$patch", "$rewindTo", *_LISTS}
_SESSION_ID = re.compile(rb'\A\W{0,40}sessionId": ?"([\w.-]{1,200})"')
_ROLES: dict[str, Kind] = {
    "user": "user",
    **dict.fromkeys(("gemini", "model"), "assistant"),
    **dict.fromkeys(("info", "warning", "error"), "system"),
}
# The program sends these in the user's role.
_CONTEXT = ("<session_context>", "<hook_context>", "This is the Gemini CLI. We are setting up")
_SUMMARY, _ATTACHED = "<state_snapshot>", "--- Content from referenced files ---"
_EDITS = {"replace", "write_file"}
_ACKNOWLEDGING = {*_EDITS, "save_memory", "write_todos"}

Message = dict[str, Any]


def _events_in(transcript: Transcript) -> Iterator[Event]:
    """A checkpoint names no session, so it is one of its own."""
    named = _SESSION_ID.search(transcript.head())
    session_id = named[1].decode() if named else transcript.name
    for locator, message in _messages(transcript):
        where = Event(session_id, "state", "", locator, instant(message.get("timestamp")))
        role = text_of(message.get("type") or message.get("role"))
        if role not in _ROLES:
            yield transcript.unknown(role, message, where)
            continue
        for event in _steps(message, where._replace(kind=_ROLES[role])):
            # A result is recorded with its call, and again as the next message.
            owner = event.tool_call_id or text_of(message.get("id"))
            yield event._replace(key=f"{owner} {digest(event.body)}" if owner else None)


def _messages(transcript: Transcript) -> list[tuple[str, Message]]:
    """A message is written again as its calls proceed. One that was rewound or trimmed is kept."""
    found: list[tuple[str, Message]] = []
    places: dict[str, int] = {}
    for locator, record in transcript.records(*_LISTS):
        key = text_of(record.get("id"))
        if key in places:
            found[places[key]] = found[places[key]][0], record
        elif record.keys().isdisjoint(_HEADERS):
            places |= {key: len(found)} if key else {}
            found.append((locator, record))
        holder = object_of(record.get("$set")) or record
        listed = next(filter(None, map(holder.get, _LISTS)), None)
        found += [(f"{locator}, message {n}", each) for n, each in enumerate(objects_in(listed), 1)]
        patch = object_of(record.get("$patch"))
        for update in (patch, *objects_in(patch.get("updates"))):
            if (place := places.get(text_of(update.get("id")))) is not None:
                found.append((locator, {"type": found[place][1].get("type")} | update))
    return found


def _steps(message: Message, where: Event) -> Iterator[Event]:
    content = message.get("content", message.get("parts"))
    thoughts = [text_of(each.get("description")) for each in objects_in(message.get("thoughts"))]
    if thought := "\n".join(filter(None, thoughts)):
        yield where._replace(body=thought)
    calls = objects_in(message.get("toolCalls"))
    for event in _events_of(content, where):
        if event.kind == "user":
            yield from _said_as_user(event)
        elif event.kind != "tool_call":
            yield event
        elif not calls:
            yield from _called(event, {})
    for call in calls:
        made = messages.call_event(call, where)
        yield from _called(made, object_of(call.get("resultDisplay"))) if "args" in call else ()
        answer = made._replace(at=instant(call.get("timestamp")) or where.at, uri=None)
        if call.get("result"):
            for event in _events_of(call["result"], answer._replace(kind="tool_result")):
                yield event._replace(is_echo=event.tool_name in _ACKNOWLEDGING)


def _events_of(content: Any, where: Event) -> Iterator[Event]:
    parts = [_plain(part) for part in (content if isinstance(content, list) else [content])]
    for event in messages.events_of({"content": parts}, where):
        is_echo = event.kind == "tool_result" and event.tool_name in _ACKNOWLEDGING
        yield event._replace(is_echo=is_echo)


def _plain(part: Any) -> Any:
    """Without pictures and signatures, and with a tool's output out of its wrapping."""
    if not isinstance(part, dict):
        return part
    if "text" in part or "inlineData" in part:
        return part.get("text")
    result = object_of(part.get("functionResponse"))
    if (response := object_of(result.get("response"))).keys() == {"output"}:
        return {"functionResponse": result | {"response": response["output"]}}
    return part


def _said_as_user(event: Event) -> Iterator[Event]:
    typed, _, attached = event.body.partition(_ATTACHED)
    if event.body.lstrip().startswith(_CONTEXT):
        yield event._replace(kind="system")
    elif event.body.lstrip().startswith(_SUMMARY):
        yield event._replace(kind="assistant")
    else:
        yield event._replace(body=typed)
        if attached:
            yield event._replace(kind="tool_result", body=attached, tool_name="attachment")


def _called(call: Event, shown: dict[str, Any]) -> Iterator[Event]:
    """`shown` is what the screen showed of its result."""
    arguments = object_of(messages.decoded(call.body))
    path = text_of(shown.get("filePath") or arguments.get("absolute_path"))
    uri = file_uri(path) or call.uri
    if call.tool_name == "web_fetch":
        uri = uri or uri_of({"command": arguments.get("prompt")})
        uri = uri and uri.rstrip(".,")
    elif call.tool_name == "save_memory" and arguments.get("scope") != "project":
        uri = "~/.gemini/GEMINI.md"
    if call.tool_name in _EDITS:
        *old, call = edit_events(call, before=text_of(shown.get("originalContent")))
        yield from old
    yield call._replace(uri=uri or call.uri)


_FORMAT = TranscriptFormat(
    system="gemini",
    places=(
        ".gemini/tmp/*/{chats,checkpoints}/**/*{.json,.jsonl}",
        ".gemini/tmp/*/checkpoint*.json",
    ),
    names=("session-*{.json,.jsonl}", "checkpoint-*.json"),
    sign=re.compile(
        rb'\A\W{0,40}sessionId": ?"[^"]{1,200}",\s*"projectHash"'
        rb'|\A\W{0,40}(?:history\W{1,40})?role": ?"user",\s*"parts"'
    ),
    events_in=_events_in,
)
claim, read = _FORMAT.claim, _FORMAT.read
