"""Decodes what LangGraph's serialiser wrote. An object becomes its fields: no class is loaded."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgpack

from memaudit.connectors.ingest.records import MAX_DEPTH, TOO_DEEP, BadRecordError, parse_json

_ARRAY, _DELTA_SNAPSHOT, _TRANSCRIPT = 6, 7, 8
_MAX_NESTED_OBJECTS = 32
_CACHED_BYTES = 128 * 2**20
_NOT_MSGPACK = "the value is not valid MessagePack"
_SCALARS = {str, int, float, bool, type(None)}


class Decoder:
    """Each checkpoint repeats the messages before it. A repeat gives the same object again."""

    def __init__(self) -> None:
        self._objects = lru_cache(maxsize=None)(self._object)
        self._cached_bytes = self._depth = 0

    def forget(self) -> None:
        self._objects.cache_clear()
        self._cached_bytes = 0

    def decode(self, serialiser: str | None, raw: bytes) -> Any:
        if serialiser == "msgpack":
            return self._unpack(raw)
        if serialiser in ("null", "empty"):
            return None
        if serialiser in ("bytes", "bytearray"):
            return raw
        if serialiser == "pickle" or (not serialiser and raw.startswith(b"\x80")):
            raise BadRecordError("the value is pickled, and unpickling it could run code")
        if serialiser == "json" or not serialiser:
            return parse_json(raw)
        if "+" in serialiser:
            raise BadRecordError("the value is encrypted")
        name = serialiser if re.fullmatch(r"[\w.-]{1,20}", serialiser) else "of another name"
        raise BadRecordError(f"the value was written by an unknown serialiser ({name})")

    def _unpack(self, raw: bytes, pairs: Callable[[Any], Any] | None = None) -> Any:
        try:
            return msgpack.unpackb(
                raw,
                ext_hook=self._objects,
                object_pairs_hook=pairs,
                strict_map_key=False,
                unicode_errors="replace",
            )
        except BadRecordError:
            raise
        except msgpack.StackError:
            raise BadRecordError(TOO_DEEP) from None
        except TypeError:  # A tuple as a key arrives as a list.
            if pairs is None:
                return self._unpack(raw, lambda found: {str(plain(k)): v for k, v in found})
        except (ValueError, OverflowError):
            pass
        raise BadRecordError(_NOT_MSGPACK)

    def _object(self, code: int, raw: bytes) -> Any:
        if code in (_ARRAY, _TRANSCRIPT):  # Numbers, or a pointer to what the writes hold.
            return None
        if self._depth >= _MAX_NESTED_OBJECTS:
            raise BadRecordError(f"the value nests more than {_MAX_NESTED_OBJECTS} objects")
        if self._cached_bytes > _CACHED_BYTES:
            self.forget()
        self._cached_bytes += len(raw)
        self._depth += 1
        try:
            value = self._unpack(raw)
        finally:
            self._depth -= 1
        if code == _DELTA_SNAPSHOT:
            return value
        if code > _TRANSCRIPT or not (isinstance(value, list) and len(value) >= 3):
            raise BadRecordError(f"the value holds an object of unknown type ({code})")
        return value[2]  # After its module and class.


def plain(value: Any, depth: int = 0) -> Any:
    """As JSON could spell it, with the older layout's objects replaced by their fields."""
    if type(value) in _SCALARS:
        return value
    if depth >= MAX_DEPTH:
        raise BadRecordError(TOO_DEEP)
    if isinstance(value, list):
        return [plain(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if "lc" in value and value.get("type") == "constructor":
        return plain(_fields(value), depth + 1)
    return {
        str(key): item if type(item) in _SCALARS else plain(item, depth + 1)
        for key, item in value.items()
    }


def _fields(constructor: dict[str, Any]) -> Any:
    fields, path = constructor.get("kwargs"), constructor.get("id")
    if not (fields and isinstance(fields, dict)):
        arguments = constructor.get("args")
        return arguments[0] if isinstance(arguments, list) and len(arguments) == 1 else arguments
    name = path[-1] if path and isinstance(path, list) else None
    is_message = isinstance(name, str) and name.endswith(("Message", "MessageChunk"))
    return {"type": name, "additional_kwargs": {}} | fields if is_message else fields
