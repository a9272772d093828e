"""Turns the rows of a message table into events."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from typing import Any

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database
from memaudit.connectors.history.messages import decoded, events_of, kind_of, messages_in
from memaudit.connectors.history.spans.span import microseconds
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import objects_in
from memaudit.connectors.ingest.records import TOO_DEEP, is_too_deep
from memaudit.connectors.tables.binding import Binding
from memaudit.connectors.tables.read import or_else, read_rows, values_at
from memaudit.text.wording import some_of

Row = dict[str, Any]

_KEYS = ("session_id", "user_id", "tenant_id")


def events_in(database: Database, binding: Binding, intake: Intake) -> Iterator[Event]:
    """A session is ordered by `sequence`, or else by time, or else as its rows lie."""
    table = binding.table.name
    keys: dict[str, Any] = {role: binding.fields.get(role) for role in _KEYS}
    database.note_keys(binding.table, "events", **keys)
    histories: dict[str, tuple[int, int]] = {}
    unknown_roles: Counter[str] = Counter()
    order = 0
    for row in _rows(database, binding, intake):
        locator = f"{table} row {row[POSITION]}"
        if not (messages := _messages(row)):
            continue
        if not (session := (row["session_id"] or "").strip()):
            intake.problem("events", locator, "the message names no session", "partial")
        if "sequence" in row:
            order = order if row["sequence"] is None else row["sequence"]
        elif row.get("at"):
            order = microseconds(row["at"].isoformat()) or order
        where = Event(
            *(session or locator, "state", "", locator, row.get("at")),
            user_id=(row.get("user_id") or "").strip() or None,
            tenant_id=(row.get("tenant_id") or "").strip() or None,
            order=order,
        )
        if row.get("message"):
            messages = _not_yet_seen(messages, where.session_id, histories)
        for message in messages:
            if not kind_of(message):
                unknown_roles[str(message.get("role") or "(none)")[:30]] += 1
            for event in events_of(message, where):
                yield event._replace(uri=row.get("uri") or event.uri)
    if unknown_roles:
        intake.notices.append(
            f"{table}: messages of an unknown role were kept as state: {some_of(unknown_roles)}."
        )


def _rows(database: Database, binding: Binding, intake: Intake) -> Iterator[Row]:
    table = binding.table.name
    origins = [origin for each in binding.fields.values() for origin in each]
    names = list(dict.fromkeys(origin.column for origin in origins if origin.column))
    for raw in read_rows(database, table, names, intake, "events"):
        where = raw.select(locator=pl.concat_str(pl.lit(f"{table} row "), POSITION))
        parsable = raw
        for name in {origin.column for origin in origins if origin.column and origin.path}:
            is_deep = pl.Series([is_too_deep(each or b"") for each in raw[name]], dtype=pl.Boolean)
            intake.flag("events", where.filter(is_deep), TOO_DEEP, "partial")
            parsable = parsable.with_columns(raw[name].set(is_deep, None))
        fields = {POSITION: raw[POSITION]}
        for field, choices in binding.fields.items():
            values = (values_at(parsable if each.path else raw, each) for each in choices)
            text = columns.as_text(reduce(or_else, values)).alias(choices[0].column or field)
            fields[field] = text
            if field in ("at", "sequence"):
                typed = intake.instants(text) if field == "at" else columns.as_integer(text)
                is_bad = typed.is_null() & columns.blank_to_null(text).is_not_null()
                intake.flag(
                    "events", where.filter(is_bad), f"{text.name} cannot be read", "partial"
                )
                fields[field] = typed
        yield from pl.DataFrame(fields).iter_rows(named=True)


def _messages(row: Row) -> list[Row]:
    if whole := row.get("message"):
        return messages_in(decoded(whole)) or [{"role": row.get("role"), "content": whole}]
    content, arguments = row.get("content"), row.get("arguments")
    calls = decoded(row.get("tool_calls"))
    calls = objects_in(calls if isinstance(calls, list) else [calls])
    message = {"role": row.get("role"), "content": content, "tool_calls": calls}
    tool = {name: row.get(name) or None for name in ("tool_name", "tool_call_id")}
    kind = kind_of(message)
    if kind == "tool_call":
        return [message | tool | {"arguments": arguments or content or None}]
    call = [{"role": "tool_call", "arguments": arguments or None, **tool}]
    if kind == "tool_result":  # One row may hold both a call and its result.
        return (call if arguments else []) + [message | tool]
    parts = decoded(content)
    if isinstance(parts, list) and all(isinstance(each, dict) and "type" in each for each in parts):
        message["content"] = parts or content
    has_call = not calls and (arguments or (kind == "assistant" and tool["tool_name"]))
    return ([message] if content or calls else []) + (call if has_call else [])


def _not_yet_seen(
    messages: list[Row], session: str, histories: dict[str, tuple[int, int]]
) -> list[Row]:
    """In a log of requests, each row begins with the whole of the row before."""
    count, digest = histories.get(session, (0, 0))
    histories[session] = (len(messages), hash(as_body(messages)))
    is_repeat = len(messages) > count and hash(as_body(messages[:count])) == digest
    return messages[count:] if is_repeat else messages
