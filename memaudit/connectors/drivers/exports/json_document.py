"""Streams the records of a JSON document from a memory map, in bounded memory."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from mmap import mmap
from sys import maxsize
from typing import NamedTuple

from memaudit.connectors.coverage.pages import is_about_paging
from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.drivers.exports.export import BATCH_BYTES, BATCH_ROWS, column_name
from memaudit.connectors.drivers.exports.json_records import Records, unescaped
from memaudit.connectors.drivers.exports.text_file import chunks, release_pages
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.text.wording import some_of

_TORN = "the JSON is cut short or broken here; what follows was not read as records"
_OUTSIDE = "outside the records"
# plans/scripts/export_cuts.py tells a table from a record as this module does.
_MAX_WRAPPERS, _MAX_MEMBERS = 3, 200

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_FLAT = rb'[^"\[\]{}]++|' + _STRING
_SHALLOW = rb"[\[{](?:%b)*+[\]}]" % _FLAT
for _ in range(4):
    _SHALLOW = rb"[\[{](?:%b|%b)*+[\]}]" % (_FLAT, _SHALLOW)
_VALUE = re.compile(rb'%b|%b|[^\s,"\[\]{}]++' % (_SHALLOW, _STRING), re.DOTALL)
_NEXT_BRACKET = re.compile(rb"(?:%b)*+([\[\]{}])" % _FLAT, re.DOTALL)
_KEY = re.compile(rb"[\s,]*+(%b)\s*+:\s*+" % _STRING, re.DOTALL)
_GAP = re.compile(rb"(?:[\s,\x1a]|\xef\xbb\xbf|```)*+")
_TABLE = re.compile(rb"\[\s*+[{\]]")
_OPENING = re.compile(rb'\s*(?:\[\s*(?:\{\s*["}]|\]\s*\Z|%b\s*[,\]])|\{\s*")' % _STRING)
# An object with such a string is a record, even if it also holds a list of objects.
_TEXT_KEYS = {"text", "content", "memory", "memory_id", "body", "fact"}


class _Member(NamedTuple):
    """`end` is None if the value is truncated."""

    key: str
    start: int
    end: int | None


def is_json(sample: bytes) -> bool:
    return bool(_OPENING.match(sample))


def read(data: mmap, start: int, table: str, records: Records) -> None:
    _Document(data, table, records).read(start)


def members(data: mmap | bytes, start: int, stop: int = maxsize) -> Iterator[_Member]:
    """Those of the object at `start`, as far as it can be followed before `stop`."""
    at: int | None = start + 1
    while at and (key := _KEY.match(data, at, stop)):
        try:
            name = json.loads(key[1].decode(errors="replace"), strict=False)
        except ValueError:
            return
        at = end_of(data, key.end(), stop)
        yield _Member(column_name(name), key.end(), at)


def end_of(data: mmap | bytes, start: int, stop: int = maxsize) -> int | None:
    """Where the value at `start` ends, if it does before `stop`."""
    if value := _VALUE.match(data, start, stop):
        return value.end()
    if data[start : start + 1] not in (b"[", b"{"):
        return None
    depth, at = 0, start
    while bracket := _NEXT_BRACKET.match(data, at, stop):
        depth, at = depth + (1 if bracket[1] in b"[{" else -1), bracket.end()
        if not depth:
            return at
    return None


def skip_gap(data: mmap | bytes, start: int, stop: int = maxsize) -> int:
    gap = _GAP.match(data, start, stop)
    return gap.end() if gap else start


class _Document:
    def __init__(self, data: mmap, table: str, records: Records) -> None:
        self._data, self._records, self._export = data, records, records.export
        self._default = self._table = table
        self._raws: list[bytes] = []
        self._lines: list[int] = []
        self._offsets: list[int] = []
        self._counted, self._line = 0, 1
        self._others: list[str] = []

    def read(self, start: int) -> None:
        data = self._data
        at, is_whole = skip_gap(self._data, start), True
        while is_whole and at < len(data):
            if data[at : at + 1] == b"[":
                at, is_whole = self._read_array(self._default, at)
            elif self._holds_tables(at, _MAX_WRAPPERS):
                at, is_whole = self._read_tables(at, "", _MAX_WRAPPERS)
            elif end := end_of(self._data, at):
                self._switch_to(self._default)
                self._add(at, end)
                at = end
            else:
                is_whole = False
            at = skip_gap(self._data, at)
        self._flush()
        if not is_whole:
            self._records.lose(self._table, data, at, len(data), self._line_at(at), _TORN)
        if not self._export.tables:
            self._export.declare(self._default)
        if self._others:
            names = some_of(self._others)
            self._export.notices.append(f"keys that hold no records, scanned as residue: {names}.")

    def _read_array(self, table: str, start: int) -> tuple[int, bool]:
        """Where reading stopped, and whether that is the array's proper end."""
        self._switch_to(table)
        at = skip_gap(self._data, start + 1)
        is_of_strings = self._data[at : at + 1] == b'"'
        while self._data[at : at + 1] != b"]":
            if not (end := end_of(self._data, at)):
                return at, False
            is_text = is_of_strings and self._data[at : at + 1] == b'"'
            self._add(at, end, b'{"text":%b}' if is_text else b"%b")
            at = skip_gap(self._data, end)
        return at + 1, True

    def _holds_tables(self, start: int, depth: int) -> bool:
        if not depth or self._data[start : start + 1] != b"{":
            return False
        has_records = has_empty_list = has_string = False
        for number, (key, at, _) in enumerate(members(self._data, start)):
            is_string = self._data[at : at + 1] == b'"'
            if (is_string and key.lower() in _TEXT_KEYS) or number > _MAX_MEMBERS:
                return False
            has_string |= is_string
            if opening := _TABLE.match(self._data, at):
                has_records |= opening[0].endswith(b"{")
                has_empty_list |= opening[0].endswith(b"]") and depth == _MAX_WRAPPERS
            else:
                has_records = has_records or self._holds_tables(at, depth - 1)
        return has_records or (has_empty_list and not has_string)

    def _read_tables(self, start: int, prefix: str, depth: int) -> tuple[int, bool]:
        at = start + 1
        for key, value, end in members(self._data, start):
            is_whole = True
            if _TABLE.match(self._data, value):
                at, is_whole = self._read_array(prefix + key, value)
            elif self._holds_tables(value, depth - 1):
                at, is_whole = self._read_tables(value, f"{prefix}{key}.", depth - 1)
            elif end:
                self._note_other(prefix + key, value, end)
                at = end
            if not (end and is_whole):
                return at, False
        at = skip_gap(self._data, at)
        return (at + 1, True) if self._data[at : at + 1] == b"}" else (at, False)

    def _note_other(self, key: str, start: int, end: int) -> None:
        if is_about_paging(name := key.rpartition(".")[2]):
            with suppress(BadRecordError):
                self._export.envelope[name] = parse_json(self._data[start:end])
        if " " in key:  # More than a name, so it may be what the writer had to say.
            self._export.unparsed(self._line_at(start), start, key.encode(), _OUTSIDE)
        if " " in key or self._data.find(b'"', start, end) >= 0:
            self._others.append(key)
            for offset, chunk in chunks(self._data, start, end):
                line = self._line_at(start)
                text = unescaped(unescaped(chunk))  # A string there may be JSON in its turn.
                self._export.unparsed(line, offset, text, _OUTSIDE)

    def _line_at(self, offset: int) -> int:
        for start in range(self._counted, offset, BATCH_BYTES):
            self._line += self._data[start : min(offset, start + BATCH_BYTES)].count(b"\n")
        self._counted = max(self._counted, offset)
        return self._line

    def _switch_to(self, table: str) -> None:
        if table != self._table:
            self._flush()
        self._table = table
        self._export.declare(table)

    def _add(self, start: int, end: int, form: bytes = b"%b") -> None:
        line = self._line_at(start)
        if end - start > MAX_RECORD_BYTES:
            self._records.lose(self._table, self._data, start, end, line, TOO_LARGE)
            return
        self._raws.append(form % self._data[start:end])
        self._lines.append(line)
        self._offsets.append(start)
        if len(self._raws) >= BATCH_ROWS or end - self._offsets[0] >= BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._raws:
            self._records.add(self._table, self._raws, self._lines, self._offsets)
            self._raws, self._lines, self._offsets = [], [], []
            release_pages(self._data)
