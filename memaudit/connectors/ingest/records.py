"""For stores read record by record in Python: bounded JSON parsing, and batching of dicts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

import polars as pl
import pyarrow as pa
from pydantic_core import from_json

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.snapshot.schema import KEY_PART, SOURCE

MAX_DEPTH = 200
TOO_DEEP = "the record is nested more than 200 levels deep"

NOT_JSON = "the record is not valid JSON"
_BATCH_ROWS, _BATCH_BYTES = 20_000, 32 * 2**20
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_NOT_A_BRACKET = bytes(set(range(256)) - set(b"[]{}"))
_NESTED = {"native_key": KEY_PART, "sources": SOURCE}


class BadRecordError(ValueError):
    """One record cannot be read. The message is the reason to list it under."""


def parse_json(raw: bytes) -> Any:
    """Bad bytes in a string become U+FFFD."""
    if len(raw) > MAX_RECORD_BYTES:
        raise BadRecordError(TOO_LARGE)
    with suppress(ValueError):
        # Six times as fast, but strict. In a list, it refuses all that is nested too deeply.
        [value] = from_json(b"[%b]" % raw, cache_strings="keys")
        return value
    if is_too_deep(raw):
        raise BadRecordError(TOO_DEEP)
    try:
        return json.loads(raw.decode(errors="replace"), strict=False)
    except ValueError:
        raise BadRecordError(NOT_JSON) from None


def is_too_deep(raw: bytes) -> bool:
    if raw.count(b"[") + raw.count(b"{") <= MAX_DEPTH:
        return False
    brackets = _STRING.sub(b"", raw).translate(None, _NOT_A_BRACKET)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    return any(depth > MAX_DEPTH for depth in depths)


def strings_in(value: Any) -> Iterator[str]:
    """Every string among the values of a JSON document, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def text_key(*parts: str) -> list[dict[str, str]]:
    """A `native_key` whose parts are all text."""
    return [{"type": "text", "value": part} for part in parts]


def joined_id(*parts: str) -> str:
    """One `memory_id` from several parts, escaped as a mapping's composite key is."""
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def batches(records: Iterable[Mapping[str, Any]]) -> Iterator[pl.DataFrame]:
    """Values become bytes, and dicts or lists become JSON, so that no type is guessed."""
    batch: list[dict[str, Any]] = []
    size = 0
    for record in records:
        row = {name: _cell(name, value) for name, value in record.items()}
        batch.append(row)
        size += sum(len(cell) for cell in row.values() if cell)
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield _frame(batch)
            batch, size = [], 0
    if batch:
        yield _frame(batch)


def _cell(name: str, value: Any) -> Any:
    if value is None or isinstance(value, bytes):
        return value
    if name in _NESTED:
        return [{key: encodable(item) for key, item in part.items()} for part in value]
    if isinstance(value, dict | list | bool):
        return encodable(json.dumps(value, ensure_ascii=False, default=str)).encode()
    return str(value).encode(errors="surrogatepass")


def encodable(value: Any) -> Any:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="backslashreplace").decode()
    return value


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    names = {name for row in rows for name in row}
    types = {name: pa.list_(_NESTED[name]) if name in _NESTED else pa.binary() for name in names}
    return pl.DataFrame(pa.Table.from_pylist(rows, pa.schema(types)))
