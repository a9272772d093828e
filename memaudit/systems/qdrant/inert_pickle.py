"""Reads a pickle as data. Nothing that it names is imported or called.

The standard unpickler is unsafe even with `find_class` closed: a few bytes make it allocate
gigabytes, or hash a tuple for ever. So the opcodes are interpreted here, into lists and dicts.
"""

import re
import struct
from collections.abc import Iterator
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

# The opcodes that make up most of a pickle.
_MEMOIZE, _SHORT_STRING, _GET, _MARK, _STOP = b"\x94\x8ch(."
# By opcode: a constant, or the width of its number, of its length or of its place in the memo.
_CONSTANTS = {b"N": None, b"\x88": True, b"\x89": False}
_INTEGERS = {b"K": 1, b"M": 2, b"J": 4}
_LONGS = {b"\x8a": 1, b"\x8b": 4}
_STRINGS = {b"X": 4, b"\x8d": 8}
_BYTES = {b"C": 1, b"B": 4, b"\x8e": 8, b"\x96": 8}
_PUTS = {b"q": 1, b"r": 4}
_TUPLES = {b")": 0, b"\x85": 1, b"\x86": 2, b"\x87": 3}
_SKIPPED = {b"\x80": 1, b"\x95": 8}
_FLOAT_BYTES, _FLOATS_AT_ONCE = 9, 1000
_CUT_SHORT = "the pickle is cut short"
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ufffd]+")
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, struct.error)


@dataclass
class _Instance:
    """What a pickle asks to have built. With no `arguments`, it is the class itself."""

    name: str
    arguments: Any = None
    state: Any = None


@dataclass
class _Floats:
    """A run of a list's items, as pickled. Mostly a vector, which nobody asks for."""

    raw: bytes

    def unpacked(self) -> list[float]:
        return [value for (value,) in struct.iter_unpack(">xd", self.raw)]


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
        raw, stack, memo, at, end = self._raw, self._stack, self._memo, 0, len(self._raw)
        for _ in range(_MAX_VALUES):
            if at + 1 >= end and raw[at:] != b".":
                raise BadRecordError(_CUT_SHORT)
            code = raw[at]
            at += 1
            if code == _MEMOIZE:
                memo[len(memo)] = stack[-1]
            elif code == _SHORT_STRING:
                start, at = at + 1, at + 1 + raw[at]
                stack.append(raw[start:at].decode("utf-8", "replace"))
            elif code == _GET:
                stack.append(memo[raw[at]])
                at += 1
            elif code == _MARK:
                self._marks.append(len(stack))
            elif code == _STOP:
                [result] = stack
                if at < end:
                    raise BadRecordError("other bytes follow the pickle")
                return result
            else:
                self._at = at
                _HANDLERS.get(code, _Machine._instance)(self, raw[at - 1 : at])
                at = self._at
        raise BadRecordError("the pickle holds too many values")

    def _take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._raw):
            raise BadRecordError(_CUT_SHORT)
        return self._raw[start : self._at]

    def _number(self, width: int) -> int:
        return int.from_bytes(self._take(width), "little")

    def _pop_from(self, start: int) -> list[Any]:
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _remember(self, code: bytes) -> None:
        if code in _SKIPPED:
            self._take(_SKIPPED[code])
        elif code in _PUTS:
            self._memo[self._number(_PUTS[code])] = self._stack[-1]
        else:
            self._stack.append(self._memo[self._number(4)])

    def _floats(self, _: bytes) -> None:
        self._at -= 1
        codes = self._raw[self._at : self._at + _FLOAT_BYTES * _FLOATS_AT_ONCE : _FLOAT_BYTES]
        count = len(codes) - len(codes.lstrip(b"G"))
        run = _Floats(self._take(_FLOAT_BYTES * count))
        is_appended = self._raw.startswith(b"e", self._at)
        self._stack += [run] if is_appended else run.unpacked()

    def _scalar(self, code: bytes) -> None:
        push = self._stack.append
        if code in _CONSTANTS:
            push(_CONSTANTS[code])
        elif code in _STRINGS:
            push(self._take(self._number(_STRINGS[code])).decode(errors="replace"))
        elif code in _INTEGERS:
            push(int.from_bytes(self._take(_INTEGERS[code]), "little", signed=code == b"J"))
        elif code in _LONGS:
            if (size := self._number(_LONGS[code])) > _LONGEST_INTEGER:
                raise BadRecordError("the pickle holds an enormous number")
            push(int.from_bytes(self._take(size), "little", signed=True))
        else:
            push(self._take(self._number(_BYTES[code])))

    def _open(self, code: bytes) -> None:
        self._stack.append({} if code == b"}" else [])

    def _tuple(self, code: bytes) -> None:
        start = len(self._stack) - _TUPLES[code] if code in _TUPLES else self._marks.pop()
        self._stack.append(self._pop_from(start))

    def _append(self, code: bytes) -> None:
        items = self._pop_from(-1 if code == b"a" else self._marks.pop())
        self._stack[-1].extend(items)

    def _set(self, code: bytes) -> None:
        items = self._pop_from(-2 if code == b"s" else self._marks.pop())
        self._stack[-1].update(zip(map(_key, items[::2]), items[1::2], strict=True))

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


_HANDLERS = {
    code: handler
    for codes, handler in [
        (b"".join([b"j", *_PUTS, *_SKIPPED]), _Machine._remember),
        (b"G", _Machine._floats),
        (b"".join([*_CONSTANTS, *_STRINGS, *_INTEGERS, *_LONGS, *_BYTES]), _Machine._scalar),
        (b"]\x8f}", _Machine._open),
        (b"".join([b"t\x91", *_TUPLES]), _Machine._tuple),
        (b"ae\x90", _Machine._append),
        (b"su", _Machine._set),
    ]
    for code in codes
}


def _key(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict | bytes | _Instance | _Floats):
        raise BadRecordError("the pickle has a key that is neither text nor a number")
    return str(value)


class _Expansion:
    """A pickle may refer to one value many times, so its size says little of the result's."""

    def __init__(self, size: int) -> None:
        self._values_left = min(_MAX_VALUES, 100_000 + size)
        self._characters_left = MAX_RECORD_BYTES

    def plain(self, value: Any, depth: int) -> Any:
        self._values_left -= 1
        if isinstance(value, str | bytes):
            self._characters_left -= len(value)
        elif isinstance(value, int):
            self._characters_left -= value.bit_length() // 3
        if self._values_left < 0:
            raise BadRecordError("the pickle repeats its values too many times")
        if self._characters_left < 0:
            raise BadRecordError(TOO_LARGE)
        if isinstance(value, str):
            return value
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if not isinstance(value, list | dict | _Instance | _Floats):
            return value
        if depth > MAX_DEPTH:
            raise BadRecordError(TOO_DEEP)
        if isinstance(value, list):
            return [self.plain(item, depth + 1) for item in _items(value)]
        if isinstance(value, dict):
            return {self.plain(key, 0): self.plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, _Floats):
            raise TypeError("floats outside their list")
        return self.plain(_meaning(value), depth + 1)


def _items(values: list[Any]) -> Iterator[Any]:
    for value in values:
        yield from value.unpacked() if isinstance(value, _Floats) else [value]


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
