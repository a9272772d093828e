"""Open WebUI's chats: a JSON history in `chat`, which later versions repeat in `chat_message`."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from memaudit.connectors.history import messages
from memaudit.connectors.history.spool import Span, Spool
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest, instant, object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.locate.place import Place
from memaudit.systems.open_webui import SYSTEM

Json = dict[str, Any]

_PARTS = ("content", "output", "sources")
_ROWS = """
SELECT id, 'chat' AS source, position, user_id, NULL AS key, NULL AS role, made, [chat] FROM chats
UNION ALL
SELECT chat_id, 'chat_message', position, user_id, id, role, made, [content, output, sources]
FROM messages ORDER BY 1, 2, 3
"""
# Before messages had an `output`, a tool's call and result were markup in the reply.
_TOOL = re.compile(r'<details type="tool_calls"((?:\s++\w++="[^"]*+")++)\s*+>')
_ATTRIBUTE = re.compile(r'\s(\w+)="([^"]*)"')
_TOOL_END = re.compile(r"\A\s*<summary>[^<]*</summary>\s*</details>")


def has_chats(place: Place) -> bool:
    return place.has_table("chat", "id", "user_id", "title", "chat")


def claim(places: Sequence[Place]) -> list[Place]:
    return list(filter(has_chats, places))


def tables(place: Place) -> list[str]:
    return ["chat"] + ["chat_message"] * place.has_table("chat_message", "chat_id", "role")


def read(places: Sequence[Place], intake: Intake) -> None:
    text = {"id": "id", "user_id": "user_id", "made": "created_at"}
    for place in places:
        database = place.database
        assert database is not None
        own = {name: database.tables[name] for name in tables(place)}
        database.hold(list(own.values()))
        with Spool(place.workspace.scratch, intake) as spool:
            spool.stage("chats", database, own["chat"], text, {"chat": "chat"})
            more, large = {"chat_id": "chat_id", "role": "role"}, {each: each for each in _PARTS}
            spool.stage("messages", database, own.get("chat_message"), text | more, large)
            intake.add_events(_events(spool, intake))
        for name, session in (("chat_message", "chat_id"), ("chat", "id")):
            database.note_keys(own.get(name), "events", session_id=session, user_id="user_id")
        intake.note_database(database, SYSTEM.name)


def _events(spool: Spool, intake: Intake) -> Iterator[Event]:
    for chat, table, position, user, key, role, made, spans in spool.rows(_ROWS):
        where = Event(chat or "", "state", "", f"{table} row {position}", instant(made), user)
        try:
            values = [_parsed(spool, span) for span in spans]
            if table == "chat":
                found = _history(values[0])
            else:
                message = dict(zip(_PARTS, values, strict=True)) | {"role": role}
                found = {(key or "").removeprefix(f"{chat}-"): message}
        except BadRecordError as error:
            intake.problem("events", where.locator, str(error))
            continue
        yield from (step for each in found.items() for step in _keyed(*each, where))


def _parsed(spool: Spool, span: Span | None) -> Any:
    return parse_json(spool.value(span) or b"null")


def _history(chat: Any) -> dict[str, Json]:
    """The messages of every branch, by id. `messages` lists only the branch that was on screen."""
    if not isinstance(chat, dict):
        raise BadRecordError("the chat is not a JSON object")
    listed = objects_in(chat.get("messages"))
    found = object_of(object_of(chat.get("history")).get("messages"))
    found |= {key: m for n, m in enumerate(listed) if (key := str(m.get("id", n))) not in found}
    prompt = object_of(chat.get("params")).get("system") or chat.get("system")
    found = {"system": {"role": "system", "content": prompt}} | found
    return {key: object_of(message) or {"content": message} for key, message in found.items()}


def _keyed(key: str, message: Json, where: Event) -> Iterator[Event]:
    """A step that both tables hold alike is one event."""
    where = where._replace(at=instant(message.get("timestamp")) or where.at)
    for step in _steps(message, where):
        yield step._replace(key=f"{key}/{step.tool_call_id}/{digest(step.body)}")


def _steps(message: Json, where: Event) -> Iterator[Event]:
    for source in objects_in(message.get("sources") or message.get("citations")):
        yield from _retrieved(source, where)
    said: list[Event] = []
    for item in objects_in(message.get("output")):
        if messages.kind_of(item):
            said += messages.events_of(item, where)
        else:
            said.append(where._replace(body=as_body(item), tool_name=text_of(item.get("type"))))
    yield from said
    # Beside an `output`, the content is mostly a rendering of it, but may have been edited.
    known = {step.body.strip() for step in said}
    for step in _rendered(message, where):
        if not (said and step.kind.startswith("tool")) and step.body.strip() not in known:
            yield step


def _retrieved(source: Json, where: Event) -> Iterator[Event]:
    """The passages of a page, a file or a tool's result that the reply was given."""
    named, passages = object_of(source.get("source")), source.get("document")
    passages = passages if isinstance(passages, list) else [passages]
    for passage, about in zip_longest(passages, objects_in(source.get("metadata"))):
        names = map(text_of, (object_of(about).get("source"), named.get("url"), named.get("name")))
        uri = next((name for name in names if name.startswith(("http://", "https://"))), None)
        if passage:
            yield where._replace(
                kind="tool_result", body=as_body(passage), tool_name="retrieval", uri=uri
            )


def _rendered(message: Json, where: Event) -> Iterator[Event]:
    content, role = message.get("content"), message.get("role")
    if role != "assistant" or not isinstance(content, str):
        yield from messages.events_of({"role": role, "content": content}, where)
        return
    for number, piece in enumerate(_TOOL.split(content)):
        if number % 2:
            call = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(piece)}
            call |= {name: _unquoted(call.get(name)) for name in ("arguments", "result")}
            yield messages.call_event(call, where)
            if call["result"] is not None:
                yield messages.result_event(call, where)
        elif text := _TOOL_END.sub("", piece).strip():
            yield where._replace(kind="assistant", body=text)


def _unquoted(value: str | None) -> Any:
    try:
        return value and parse_json(value.encode(errors="replace"))
    except BadRecordError:
        return value
