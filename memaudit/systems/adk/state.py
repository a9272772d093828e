"""ADK's `user:` and `app:` state. A row holds a JSON object, and each of its keys is a memory."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database, Table
from memaudit.connectors.ingest import columns, records
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import encoded
from memaudit.connectors.ingest.json_text import parsed
from memaudit.connectors.ingest.records import BadRecordError, joined_id, parse_json, text_key
from memaudit.connectors.tables.read import read_rows

OWNERS = {"user_states": ("app_name", "user_id"), "app_states": ("app_name",)}

_CREDENTIAL = re.compile(r"(?i)(?:password|passwd|secret|token|api.?key|access.?key)$")
_BETWEEN = re.compile(r"\s*[{:,]\s*")
_SPACE_OUTSIDE_STRINGS = re.compile(r'("(?:[^"\\]++|\\.)*+")|\s+', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


def state_tables(database: Database) -> list[Table]:
    return [
        table
        for table in database.tables.values()
        if (owner := OWNERS.get(table.path[-1]))
        and {*owner, "state", "update_time"} <= table.columns.keys()
    ]


def memory_id(table: Table, app: str, user: str, key: str) -> str:
    """APP/USER/user:KEY or APP/app:KEY, after the schema if that is not on the search path."""
    schema = table.path[:1] if table.name != table.path[-1] else ()
    return joined_id(*schema, app, *([user] if key.startswith("user:") else []), key)


def document_of(key: str, value: str) -> str:
    """The JSON that a memory's text is drawn from. Only its key shows a credential to be one."""
    name = key.partition(":")[2]
    return f"{{{json.dumps(name)}:{value}}}" if _CREDENTIAL.search(name) else value


def with_text(rows: pl.DataFrame) -> pl.DataFrame:
    text = parsed(rows["document"])["text"].fill_null(columns.as_text(rows["document"]))
    return rows.with_columns(text=text)


def memories(
    database: Database, table: Table, intake: Intake, on_torn: Callable[[str, bytes, str], None]
) -> Iterator[pl.DataFrame]:
    """`on_torn` is given the locator, the bytes and the fault of a state that cannot be read."""
    names = (*OWNERS[table.path[-1]], "update_time")

    def keys() -> Iterator[dict[str, Any]]:
        for raw in read_rows(database, table.name, [*names, "state"], intake):
            texts = [columns.as_text(raw[name]).fill_null("") for name in names]
            for position, state, *owner, updated in zip(
                raw[POSITION], raw["state"], *texts, strict=True
            ):
                locator = f"{table.name} row {position}"
                try:
                    members = _members(state or b"{}")
                except BadRecordError as error:
                    on_torn(locator, state, str(error))
                    continue
                # The row's time is that of whichever key changed last.
                row = {"locator": locator, "updated_at": updated if len(members) == 1 else None}
                for name, value in members.items():
                    yield row | _memory(table, owner, name, _as_served(value, database))

    return map(with_text, records.batches(keys()))


def _memory(table: Table, owner: list[str], name: str, value: str) -> dict[str, Any]:
    user = owner[1] if owner[1:] else None
    key = f"{'app' if user is None else 'user'}:{name}"
    return {
        "memory_id": memory_id(table, owner[0], user or "", key),
        # SQLite's JSON paths cannot spell a quotation mark, so such a key is left for review.
        "native_id": None if '"' in name else key,
        "native_key": text_key(*owner, name),
        "user_id": user,
        "scope": "tenant" if user is None else "user",
        "state": "live",
        "document": document_of(key, value),
        "extra": f'{{"key":{json.dumps(key)},"value":{value}}}',
    }


def _members(raw: bytes) -> dict[str, str]:
    """Each value as it is spelled, since that is how a plan knows it to be unchanged."""
    if not isinstance(state := parse_json(raw), dict):
        raise BadRecordError("the state is not a JSON object")
    text, at = raw.decode(errors="replace"), 0
    found = {}
    while state and (before_key := _BETWEEN.match(text, at)):
        name, at = _DECODER.raw_decode(text, before_key.end())
        before_value = _BETWEEN.match(text, at)
        assert before_value is not None
        _, at = _DECODER.raw_decode(text, before_value.end())
        found[encoded(name).decode(errors="replace")] = text[before_value.end() : at]
    return found


def _as_served(value: str, database: Database) -> str:
    """SQLite's JSON functions drop the spaces between tokens. PostgreSQL's keep them."""
    return _SPACE_OUTSIDE_STRINGS.sub(r"\1", value) if database.dialect == "sqlite" else value
