"""LangGraph's records in Redis and MongoDB, as the tables that it has in SQL.

The application chooses the names of collections and the prefixes of keys, so fields tell them.
"""

import base64
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.drivers.nosql.reshaped import Reshaped
from memaudit.connectors.ingest.json_fields import text_of
from memaudit.connectors.ingest.records import BadRecordError
from memaudit.store.nosql_rows import ID, OTHER, Fields
from memaudit.systems.langgraph.serde import Decoder, plain

_ITEM = {"key", "value", "created_at", "updated_at"}
_MAPPED = (*_ITEM, "prefix", "namespace", "namespace_str", "namespace_prefix", ID)
_STEP = ("thread_id", "checkpoint_ns", "checkpoint_id", "type")
# By the table in SQL: the fields that tell it, and its columns.
_SAVED = {
    "checkpoints": (
        {"checkpoint_id", "checkpoint"},
        ("parent_checkpoint_id", "checkpoint", "metadata"),
    ),
    "checkpoint_writes": (
        {"channel", "task_id"},
        ("channel", "task_id", "task_path", "idx", "blob"),
    ),
    "checkpoint_blobs": ({"channel", "version"}, ("channel", "version", "blob")),
}
_POINTERS = ("checkpoint_latest", "write_keys_zset")
# How Redis's saver spells an empty name or id.
_EMPTY = ("__empty__", "00000000-0000-0000-0000-000000000000", "")


def stores(server: Records) -> Reshaped:
    view = Reshaped(server)
    label = "prefix" if server.driver == "redis" else "namespace"
    for table in _having(server, {*_ITEM, label}):
        columns = (ID, "prefix", "key", "value", "created_at", "updated_at", OTHER)
        view.add([table], (*table.path, "store"), columns, _item)
    return view


def vectors(server: Records) -> list[Table]:
    """Redis keeps an item's vector under a key of its own, which holds no text."""
    return _having(server, {"prefix", "key", "field_name", "embedding"})


def savers(server: Records) -> Reshaped:
    """The threads of one database are read together, whichever collections hold them."""
    view = Reshaped(server)
    shape = _redis_step if server.driver == "redis" else _mongodb_step
    for name, (signs, columns) in _SAVED.items():
        found = _having(server, {"thread_id", "checkpoint_ns", *signs})
        for database, tables in groupby(found, lambda table: table.path[:-1]):
            view.add(list(tables), (*database, name), (*_STEP, *columns), shape)
    return view


def pointers(server: Records) -> Iterator[str]:
    """Tables whose values are only the names of other keys."""
    return (name for name, table in server.tables.items() if name.partition(":")[0] in _POINTERS)


def _having(server: Database, fields: set[str]) -> list[Table]:
    return [table for table in server.tables.values() if fields <= table.columns.keys()]


def _item(record: Fields) -> Fields:
    labels = record.get("namespace")
    if isinstance(labels, list):
        prefix = ".".join(map(str, labels))
    else:  # Escaped for Redis's search.
        prefix = re.sub(r"\\(\W)", r"\1", text_of(record.get("prefix")))
    value = record.get("value")
    if "key" not in record or not isinstance(value, dict):
        raise BadRecordError("the record is not an item of LangGraph's store")
    rest = {name: each for name, each in record.items() if name not in _MAPPED and each is not None}
    return {name: record.get(name) for name in (ID, *_ITEM)} | rest | {"prefix": prefix}


def _redis_step(record: Fields) -> Fields:
    names = ("checkpoint_ns", "checkpoint_id", "parent_checkpoint_id")
    step = record | {name: None for name in names if record.get(name) in _EMPTY}
    if "checkpoint" in record:
        return step | {"type": "json"}
    try:
        return step | {"blob": base64.b64decode(text_of(record.get("blob")), validate=True)}
    except ValueError:  # Early releases kept JSON as it is.
        return step


def _mongodb_step(record: Fields) -> Fields:
    return record | {"blob": record.get("value"), "metadata": _metadata(record.get("metadata"))}


def _metadata(value: Any) -> Any:
    """Each value is serialised by itself. One that cannot be decoded is kept as it lies."""
    if isinstance(value, dict):
        return {name: _metadata(each) for name, each in value.items()}
    serialiser, raw = value if isinstance(value, list) and len(value) == 2 else ("json", value)
    try:
        return (
            plain(Decoder().decode(text_of(serialiser), raw)) if isinstance(raw, bytes) else value
        )
    except BadRecordError:
        return value
