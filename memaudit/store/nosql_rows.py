"""How a record of Redis or MongoDB is spelled as a row.

Plans carry a copy of this file, so that their scripts see a record exactly as the snapshot did.
It must not import memaudit.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote_to_bytes

Fields = dict[str, Any]

ID, KEY, PLACE = "_id", "_key", "_position"
# The fields that have no column, as one JSON object.
OTHER = "_other"
BINARY = "$binary"
REDIS_JSON = "ReJSON-RL"
REDIS_READS = {
    "string": ("GET",),
    "hash": ("HGETALL",),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "zset": ("ZRANGE", 0, -1),
    "stream": ("XRANGE", "-", "+"),
    REDIS_JSON: ("JSON.GET",),
}

_VECTOR = re.compile(r"(?i)(?:\w*_)?(?:embedding|vector)s?")
_AN_ID = re.compile(rb"(?i)(?:[a-z]+[_:-])?(?:\d{3,}|(?=.*\d)[0-9a-z-]{20,})|\d+")
_UNSAFE = re.compile("[%#\udc80-\udcff]")


def cell(value: Any) -> bytes | None:
    """Text and bytes as they are, and all else as JSON."""
    if value is None or isinstance(value, bytes):
        return value
    if not isinstance(value, str | dict | list | int | float):
        value = _spelled(value)
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_spelled)
    return str(value).encode(errors="backslashreplace")


def _spelled(value: Any) -> Any:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {BINARY: base64.b64encode(value).decode()}
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _as_row(fields: Fields) -> Fields:
    """Without vectors, or the mark of a driver's own columns. Text under a vector's name stays."""
    return {
        name.replace("\x01", "%01"): None
        if _VECTOR.fullmatch(name) and _is_numbers(value)
        else value
        for name, value in fields.items()
    }


def _is_numbers(value: Any) -> bool:
    if isinstance(value, bytes):
        return b"\0" in value or isinstance(_spelled(value), dict)
    return isinstance(value, list) and all(isinstance(each, int | float) for each in value)


def mongodb_row(document: Mapping[str, Any]) -> Fields:
    from bson import ObjectId, json_util

    key = document.get(ID)
    spelled = str(key) if isinstance(key, str | ObjectId) else json_util.dumps(key)
    return _as_row({**document, ID: spelled})


def with_mongodb_password(url: str) -> str:
    """A URL that names a user and no password gets MONGODB_PASSWORD."""
    password = quote(os.environ.get("MONGODB_PASSWORD", ""), safe="")
    return re.sub(r"^([^/]*//[^:/@]+)@", rf"\1:{password}@", url) if password else url


def redis_rows(key: bytes, kind: str, value: Any) -> Iterator[tuple[Fields, bytes | None]]:
    """Each row of a key, and the member or field that it is, unless it is the whole key."""
    name = redis_name(key)
    if kind in ("string", REDIS_JSON):
        yield _as_row(_opened(value)) | {ID: name}, None
    elif kind == "hash" and not all(map(_AN_ID.fullmatch, value)):
        yield _as_row(_named(value)) | {ID: name}, None
    else:
        for place, (label, member, fields) in enumerate(_items(kind, value)):
            own = {ID: f"{name}#{label}", KEY: name, PLACE: place}
            yield _as_row(fields) | own, member


def _items(kind: str, value: Any) -> Iterator[tuple[str, bytes, Fields]]:
    if kind == "stream":
        yield from ((entry.decode(), entry, _named(fields)) for entry, fields in value)
    elif kind == "hash":
        yield from ((redis_name(field), field, _opened(value[field])) for field in sorted(value))
    else:
        for member in dict.fromkeys(sorted(value) if kind == "set" else value):
            yield label_of(member), member, _opened(member)


def label_of(member: bytes) -> str:
    """An item is known by its content, since its place in a list shifts."""
    return hashlib.sha256(member).hexdigest()[:16]


def redis_name(key: bytes) -> str:
    text = key.decode(errors="surrogateescape")
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", text)


def redis_key(row_id: str) -> bytes:
    return unquote_to_bytes(row_id.partition("#")[0])


def _named(fields: Mapping[bytes, bytes]) -> Fields:
    return _kept_apart({redis_name(name): value for name, value in fields.items()})


def _opened(value: bytes) -> Fields:
    if value.lstrip()[:1] == b"{":
        with suppress(ValueError, RecursionError):
            return _kept_apart(json.loads(value))
    return {"value": value}


def _kept_apart(fields: Fields) -> Fields:
    """A record's own `_id` must neither be lost nor decide which key a plan removes."""
    return {
        f"_own{name}" if name.replace("_own", "") in (ID, KEY, PLACE) else name: value
        for name, value in fields.items()
    }
