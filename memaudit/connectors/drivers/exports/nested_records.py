"""Streams an export as Python objects, for records too deeply nested to be rows of a table.

`wrappers` are the keys under which a format lists its records, at any depth. A wrapper that is
too large or cut short is entered, so that only the record that is at fault is lost.
"""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from mmap import mmap
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import from_json

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, POSITION, TOO_LARGE
from memaudit.connectors.drivers.exports import Export, json_document, open_export
from memaudit.connectors.drivers.exports.archives import peek, unpack
from memaudit.connectors.drivers.exports.export import BATCH_BYTES
from memaudit.connectors.drivers.exports.json_document import end_of, members, skip_gap
from memaudit.connectors.drivers.exports.json_lines import is_json_lines
from memaudit.connectors.drivers.exports.json_records import unescaped
from memaudit.connectors.drivers.exports.text_file import (
    SAMPLE_BYTES,
    Utf8File,
    chunks,
    release_pages,
)
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.records import TOO_DEEP, BadRecordError, parse_json
from memaudit.errors import MemauditError
from memaudit.text.encoding import encoding_of

_TORN = "the JSON is cut short or broken here"
_MAX_WRAPPERS, _MAX_FIELDS = 8, 200
_FIRST_LINES = 3

Record = tuple[str, dict[str, Any]]


def has_fields(path: Path, signs: Collection[set[str]], wrappers: Collection[str]) -> bool:
    """Whether one of the first few records has all the fields of a sign."""
    head = _head(path)
    if not head.startswith(b"PAR1"):
        signs = [sign for sign in signs if all(name.encode() in head for name in sign)]
    found = _first_fields(path, head, wrappers) if signs else []
    return any(sign <= names for names in found for sign in signs)


def _first_fields(path: Path, head: bytes, wrappers: Collection[str]) -> list[set[str]]:
    if head.startswith(b"PAR1"):
        try:
            return [set(pq.read_schema(path).names)]
        except (pa.ArrowException, OSError, ValueError):
            return []
    lines = head.split(b"\n", _FIRST_LINES)[:_FIRST_LINES]
    if not _is_json(head):
        return [set(re.findall(r"\w+", line.decode())) for line in lines if _is_header(line)]
    return [_fields(text, wrappers) for text in (head, *(lines if is_json_lines(head) else ()))]


def read_records(
    path: Path, wrappers: Collection[str], scratch: Path, intake: Intake, system: str
) -> Iterator[Record]:
    """Each object with its locator. It may be a wrapper. A table's cells are all text."""
    is_json = _is_json(_head(path))
    export = Export(path, scratch) if is_json else open_export(path, scratch)
    if export is None:
        raise MemauditError(f"{path} is not JSON, CSV or Parquet, or its header is damaged.")
    try:
        yield from json_records(path, wrappers, export) if is_json else _rows(export)
        export.report(intake, dict.fromkeys(["", *export.tables], "events"))
        intake.note_database(export, system)
    finally:
        export.close()


def json_records(path: Path, wrappers: Collection[str], export: Export) -> Iterator[Record]:
    """What cannot be parsed is left with `export`, to report."""
    source = Utf8File(unpack(path, export.folder)[0], export, None)
    export.driver = "jsonl" if is_json_lines(source.sample) else "json"
    if source.sample:
        with source.mapped() as data:
            yield from _Reader(data, wrappers, export).read(source.start)
    export.seal()


def loads(raw: bytes | str) -> Any:
    """As `parse_json`, but sound JSON may be of any size: one line can hold many records."""
    try:
        return from_json(raw, cache_strings="keys")
    except (ValueError, TypeError):
        return parse_json(raw if isinstance(raw, bytes) else raw.encode(errors="replace"))


class _Reader:
    def __init__(self, data: mmap, wrappers: Collection[str], export: Export) -> None:
        self._data, self._wrappers, self._export = data, wrappers, export
        self._counted = self._released = 0
        self._line = 1

    def read(self, at: int) -> Iterator[Record]:
        data = self._data
        if self._export.driver == "json":
            yield from self._values(at, len(data), _MAX_WRAPPERS)
            return
        while at < len(data):
            end = data.find(b"\n", at) + 1 or len(data)
            if (record := self._parsed(at, end)) is not None:
                yield f"{self._export.name} line {self._line}", record
            else:
                line = self._line
                yield from self._values(at, end, _MAX_WRAPPERS)
                self._line = line
            self._line += 1
            self._counted = at = end

    def _values(self, at: int, stop: int, depth: int) -> Iterator[Record]:
        """Every value up to `stop`, or to the end of the list that they are in."""
        data = self._data
        while (at := skip_gap(data, at, stop)) < stop:
            if depth < _MAX_WRAPPERS and data[at : at + 1] == b"]":
                return
            end = end_of(data, at, stop)
            if end and (record := self._parsed(at, end)) is not None:
                yield f"{self._export.name} line {self._line_at(at)}", record
            elif depth and data[at : at + 1] == b"[":
                yield from self._values(at + 1, end or stop, depth - 1)
            elif depth and data[at : at + 1] == b"{":
                yield from self._wrapper(at, end, stop, depth)
            else:
                self._lose(at, end or stop)
            if not end:
                return
            at = end
        if depth < _MAX_WRAPPERS:
            self._export.problem("", self._line_at(stop - 1), stop, _TORN)

    def _wrapper(self, at: int, end: int | None, stop: int, depth: int) -> Iterator[Record]:
        """The records that it lists, and then its own fields with those lists emptied."""
        data, stop = self._data, end or stop
        found = list(islice(members(data, at, stop), _MAX_FIELDS))
        lists = [
            m for m in found if m.key in self._wrappers and data[m.start : m.start + 1] == b"["
        ]
        if not lists or (end and end - at <= MAX_RECORD_BYTES):
            self._lose(at, stop)
            return
        locator = f"{self._export.name} line {self._line_at(at)}"
        own: dict[str, Any] = {}
        for member in found:
            key, start, close = member
            if member in lists:
                own[key] = []
                yield from self._values(start + 1, close or stop, depth - 1)
                continue
            try:
                own[key] = loads(data[start : min(close or start, start + MAX_RECORD_BYTES)])
            except BadRecordError:
                self._lose(start, close or stop)
        if (last := found[-1].end) and (not end or len(found) == _MAX_FIELDS):
            self._lose(last, stop)
        yield locator, own

    def _parsed(self, start: int, end: int) -> dict[str, Any] | None:
        if end - self._released > BATCH_BYTES:
            release_pages(self._data)
            self._released = end
        if end - start > MAX_RECORD_BYTES or self._data[start : start + 1] != b"{":
            return None
        try:
            record: dict[str, Any] = loads(self._data[start:end])
        except BadRecordError:
            return None
        return record

    def _lose(self, start: int, end: int) -> None:
        reason = TOO_LARGE if end - start > MAX_RECORD_BYTES else _TORN
        try:
            if reason == _TORN:
                parse_json(self._data[start:end])
                reason = "the value is not a record"
        except BadRecordError as error:
            reason = TOO_DEEP if str(error) == TOO_DEEP else reason
        line = self._line_at(start)
        self._export.problem("", line, start, reason)
        for offset, chunk in chunks(self._data, start, end):
            self._export.unparsed(line, offset, unescaped(chunk))

    def _line_at(self, offset: int) -> int:
        for start in range(self._counted, offset, BATCH_BYTES):
            self._line += self._data[start : min(offset, start + BATCH_BYTES)].count(b"\n")
        self._counted = max(self._counted, offset)
        return self._line


def _head(path: Path) -> bytes:
    head = peek(path, SAMPLE_BYTES)
    if head.startswith(b"PAR1"):
        return head
    return head.decode(encoding_of(head) or "utf-8", "replace").lstrip("\ufeff").encode()


def _is_json(head: bytes) -> bool:
    return json_document.is_json(head) or is_json_lines(head)


def _is_header(line: bytes) -> bool:
    return re.fullmatch(rb'[\w" .-]*+(?:[,;\t|][\w" .-]*+){3,}+\r?', line) is not None


def _fields(text: bytes, wrappers: Collection[str]) -> set[str]:
    """Those of the first object, and of the first in each wrapper."""
    found: set[str] = set()
    starts = [skip_gap(text, 0)]
    for _ in range(_MAX_WRAPPERS):
        if not starts:
            break
        at = starts.pop()
        at = skip_gap(text, at + 1) if text[at : at + 1] == b"[" else at
        for key, start, _end in members(text, at) if text[at : at + 1] == b"{" else ():
            found.add(key)
            starts += [start] if key in wrappers and text[start : start + 1] == b"[" else []
    return found


def _rows(export: Export) -> Iterator[Record]:
    unit = "row" if export.driver == "parquet" else "line"
    for table in export.tables.values():
        for batch in export.read(table, list(table.columns)):
            for row in batch.to_pylist():
                locator = f"{export.name} {unit} {row.pop(POSITION)}"
                cells = {key: cell for key, cell in row.items() if isinstance(cell, bytes) and cell}
                yield locator, {key: cell.decode(errors="replace") for key, cell in cells.items()}
