"""Reads a pickle as data. Nothing that it names is imported or called.

The standard unpickler is unsafe even with `find_class` closed: a few bytes make it allocate
gigabytes, or hash a tuple for ever. So the opcodes are interpreted here, into lists and dicts.
"""

import re
import struct
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from uuid import UUID

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.ingest.records import MAX_DEPTH, TOO_DEEP, BadRecordError

_MODELS = "qdrant_client."
_ZONES = ("datetime.timezone", "pydantic_core._pydantic_core.TzInfo")
_SEQUENCES = ("builtins.set", "builtins.frozenset", "__builtin__.set", "__builtin__.frozenset")
_MAPPINGS = ("collections.OrderedDict",)
_KNOWN = {
    *("datetime.datetime", "datetime.date", "datetime.time", "datetime.timedelta"),
    *("uuid.UUID", "decimal.Decimal", *_ZONES, *_SEQUENCES, *_MAPPINGS),
}
_MAX_VALUES = 2_000_000
_LONGEST_INTEGER = 1024

# By opcode: a constant, or the width of its number, of its length or of its place in the memo.
_CONSTANTS = {b"N": None, b"\x88": True, b"\x89": False}
_INTEGERS = {b"K": 1, b"M": 2, b"J": 4}
_LONGS = {b"\x8a": 1, b"\x8b": 4}
_STRINGS = {b"\x8c": 1, b"X": 4, b"\x8d": 8}
_BYTES = {b"C": 1, b"B": 4, b"\x8e": 8, b"\x96": 8}
_GETS, _PUTS = {b"h": 1, b"j": 4}, {b"q": 1, b"r": 4}
_TUPLES = {b")": 0, b"\x85": 1, b"\x86": 2, b"\x87": 3}
_SKIPPED = {b"\x80": 1, b"\x95": 8}
_FLOATS = re.compile(rb"(?:G.{8}){1,1000}", re.DOTALL)
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ufffd]+")
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, struct.error)


@dataclass
class _Instance:
    """What a pickle asks to have built. With no `arguments`, it is the class itself."""

    name: str
    arguments: Any = None
    state: Any = None


def read_fields(raw: bytes, *names: str) -> list[Any]:
    """These fields of a pickled Qdrant model, as JSON values. Raises BadRecordError."""
    try:
        fields = _Machine(raw).run().state["__dict__"]
        expansion = _Expansion(len(raw))
        return [expansion.plain(fields[name], 1) for name in names]
    except BadRecordError:
        raise
    except _FAULTS:
        raise BadRecordError("the pickle is damaged, or is not a point") from None


def printable(raw: bytes) -> str:
    """The runs of text among the bytes, one a line."""
    runs = _UNPRINTABLE.split(raw.decode(errors="replace"))
    return "\n".join(run for run in runs if len(run) >= 4)


class _Machine:
    """Tuples and sets become lists, and keys become text, so nothing costly is ever hashed."""

    def __init__(self, raw: bytes) -> None:
        self._raw, self._at = raw, 0
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self) -> Any:
        for _ in range(_MAX_VALUES):
            code = self._take(1)
            if code == b".":
                [result] = self._stack
                if self._at < len(self._raw):
                    raise BadRecordError("other bytes follow the pickle")
                return result
            if not (self._remember(code) or self._scalar(code) or self._container(code)):
                self._instance(code)
        raise BadRecordError("the pickle holds too many values")

    def _take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._raw):
            raise BadRecordError("the pickle is cut short")
        return self._raw[start : self._at]

    def _number(self, width: int) -> int:
        return int.from_bytes(self._take(width), "little")

    def _pop_from(self, start: int) -> list[Any]:
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _remember(self, code: bytes) -> bool:
        if code == b"\x94":
            self._memo[len(self._memo)] = self._stack[-1]
        elif code in _GETS:
            self._stack.append(self._memo[self._number(_GETS[code])])
        elif code in _PUTS:
            self._memo[self._number(_PUTS[code])] = self._stack[-1]
        elif code == b"(":
            self._marks.append(len(self._stack))
        elif code in _SKIPPED:
            self._take(_SKIPPED[code])
        else:
            return False
        return True

    def _scalar(self, code: bytes) -> bool:
        push = self._stack.append
        if code in _STRINGS:
            push(self._take(self._number(_STRINGS[code])).decode(errors="replace"))
        elif code == b"G" and (run := _FLOATS.match(self._raw, self._at - 1)):
            self._at = run.end()  # A vector is most of a point, so it is read in bulk.
            self._stack += struct.unpack(">" + "xd" * (len(run[0]) // 9), run[0])
        elif code in _CONSTANTS:
            push(_CONSTANTS[code])
        elif code in _INTEGERS:
            push(int.from_bytes(self._take(_INTEGERS[code]), "little", signed=code == b"J"))
        elif code in _LONGS:
            if (size := self._number(_LONGS[code])) > _LONGEST_INTEGER:
                raise BadRecordError("the pickle holds an enormous number")
            push(int.from_bytes(self._take(size), "little", signed=True))
        elif code in _BYTES:
            push(self._take(self._number(_BYTES[code])))
        else:
            return False
        return True

    def _container(self, code: bytes) -> bool:
        stack = self._stack
        if code in b"]\x8f}":
            stack.append({} if code == b"}" else [])
        elif code in _TUPLES:
            stack.append(self._pop_from(len(stack) - _TUPLES[code]))
        elif code in b"t\x91":
            stack.append(self._pop_from(self._marks.pop()))
        elif code in b"ae\x90":
            items = self._pop_from(-1 if code == b"a" else self._marks.pop())
            stack[-1].extend(items)
        elif code in b"su":
            items = self._pop_from(-2 if code == b"s" else self._marks.pop())
            stack[-1].update(zip(map(_key, items[::2]), items[1::2], strict=True))
        else:
            return False
        return True

    def _instance(self, code: bytes) -> None:
        stack = self._stack
        if code in b"c\x93":
            module, name = (self._line(), self._line()) if code == b"c" else self._pop_from(-2)
            dotted = ".".join([module[:100], name[:100]])
            if dotted not in _KNOWN and not dotted.startswith(_MODELS):
                raise BadRecordError(f"the pickle asks for {dotted}, which is not plain data")
            stack.append(_Instance(dotted))
        elif code in b"R\x81":
            kind, arguments = self._pop_from(-2)
            stack.append({} if kind.name in _MAPPINGS else _Instance(kind.name, arguments))
        elif code == b"b":
            state = stack.pop()
            stack[-1].state = state
        else:
            raise BadRecordError(f"the pickle has opcode 0x{code.hex()}, which is not plain data")

    def _line(self) -> str:
        size = self._raw.index(b"\n", self._at) - self._at
        return self._take(size + 1)[:-1].decode(errors="replace")


def _key(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict | bytes | _Instance):
        raise BadRecordError("the pickle has a key that is neither text nor a number")
    return str(value)


class _Expansion:
    """A pickle may refer to one value many times, so its size says little of the result's."""

    def __init__(self, size: int) -> None:
        self._values_left = min(_MAX_VALUES, 100_000 + size)
        self._characters_left = MAX_RECORD_BYTES

    def plain(self, value: Any, depth: int) -> Any:
        self._values_left -= 1
        self._characters_left -= len(value) if isinstance(value, str | bytes) else 0
        self._characters_left -= value.bit_length() // 3 if isinstance(value, int) else 0
        if self._values_left < 0:
            raise BadRecordError("the pickle repeats its values too many times")
        if self._characters_left < 0:
            raise BadRecordError(TOO_LARGE)
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if not isinstance(value, list | dict | _Instance):
            return value
        if depth > MAX_DEPTH:
            raise BadRecordError(TOO_DEEP)
        if isinstance(value, list):
            return [self.plain(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {self.plain(key, 0): self.plain(item, depth + 1) for key, item in value.items()}
        return self.plain(_meaning(value), depth + 1)


def _meaning(value: _Instance) -> Any:
    name, arguments = value.name, value.arguments
    if name.startswith(_MODELS):  # An enumeration has its value as the argument.
        return arguments[0] if value.state is None else value.state["__dict__"]
    if name in _SEQUENCES or name == "decimal.Decimal":
        return arguments[0] if arguments else []
    if name == "uuid.UUID":
        return str(UUID(int=value.state["int"]))
    if name == "datetime.timedelta":
        return timedelta(*arguments).total_seconds()
    return _moment(name, arguments[0], _zone(arguments[1]) if arguments[1:] else None).isoformat()


def _moment(name: str, packed: bytes, zone: timezone | None) -> date | time:
    if name == "datetime.time":
        return time(packed[0] & 127, packed[1], packed[2], int.from_bytes(packed[3:6]), zone)
    day = date(int.from_bytes(packed[:2]), packed[2] & 127, packed[3])
    if name == "datetime.date":
        return day
    return datetime.combine(
        day, time(packed[4], packed[5], packed[6], int.from_bytes(packed[7:10])), zone
    )


def _zone(value: _Instance) -> timezone:
    offset = value.arguments[0]
    is_seconds = isinstance(offset, int)
    return timezone(timedelta(seconds=offset) if is_seconds else timedelta(*offset.arguments))
