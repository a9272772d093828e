"""Finds lines and JSON values in a file, and cuts them out so that every other byte stays."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

Span = tuple[int, int]

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'{_STRING}|["\[\]{{}}]', re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])", re.DOTALL)
_WORD = re.compile(r'[^\s,"\[\]{}]+')
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*", re.DOTALL)
_GAP = re.compile(r"(?:[\s,\x1a\x1e\ufeff]|```)*")
_AFTER_A_TEAR = re.compile(r'(?<![:,\[\s])\s*(\{)\s*"')
_FIRST_WINDOW, _LONGEST_TOKEN = 2**12, 16
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)


class RefusalError(Exception):
    """The file is left alone. The message says why, and never quotes the file."""


class Text(NamedTuple):
    """`body` lies between the byte order mark and half a character, where there are such."""

    mark: bytes
    body: str
    tail: bytes
    encoding: str
    errors: str

    def with_body(self, body: str) -> bytes:
        return self.mark + body.encode(self.encoding, self.errors) + self.tail


class Value(NamedTuple):
    """`parsed` is None if the value is not valid JSON. Numbers are strings, as spelled."""

    start: int
    end: int
    parsed: Any


def decode(raw: bytes, encoding: str | None, *, needs_bom: bool = False) -> Text:
    """Without loss. A code page passes as UTF-8 with bad bytes, since its ASCII is the same."""
    if encoding is None:  # A snapshot of release 0.1.0 does not say.
        encoding = json.detect_encoding(raw)
        if encoding.endswith(("-le", "-be")) and (needs_bom or raw.startswith(bytes(4))):
            encoding = "utf-8"
    if encoding in ("utf-16", "utf-32"):  # These would write this machine's byte order back.
        encoding += "-le" if raw.startswith(b"\xff") else "-be"
    if encoding.startswith(("utf-16", "utf-32")):
        errors, whole = "surrogatepass", len(raw) - len(raw) % len("a".encode(encoding))
    else:
        encoding, errors, whole = "utf-8", "surrogateescape", len(raw)
    mark = "\ufeff".encode(encoding) if raw.startswith("\ufeff".encode(encoding)) else b""
    try:
        return Text(
            mark, raw[len(mark) : whole].decode(encoding, errors), raw[whole:], encoding, errors
        )
    except UnicodeError:
        raise RefusalError(f"the file is not valid {encoding}") from None


class Lines:
    """Numbered from 1."""

    def __init__(self, text: str, newline: str = "\n") -> None:
        self.text = text
        self._starts = [0, *(found.end() for found in re.finditer(newline, text))]

    def start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self._starts) else len(self.text)

    def span(self, first: int, last: int) -> Span:
        if self.start(last) == len(self.text):
            raise RefusalError(f"the file has no line {last}")
        return self.start(first), self.start(last + 1)


def cut(text: str, spans: Iterable[Span]) -> str:
    kept, at = [], 0
    for start, end in sorted(spans):
        kept.append(text[at:start])
        at = max(at, end)
    return "".join(kept) + text[at:]


def cut_lines(text: str, spans: Iterable[Span]) -> str:
    """As `cut`, and a file that had no final newline does not gain one."""
    rest = cut(text, spans)
    return rest if text.endswith(("\n", "\r")) else rest.removesuffix("\n").removesuffix("\r")


def with_separators(items: Sequence[Span], dropped: Collection[int]) -> Iterator[Span]:
    """The spans to cut, so that one separator stays between each two items that are kept."""
    last_kept = next((n for n in reversed(range(len(items))) if n not in dropped), -1)
    for number in dropped:
        start, end = items[number]
        if number < last_kept:
            yield start, items[number + 1][0]
        else:
            yield items[number - 1][1] if number else start, end


def skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def value_at(text: str, start: int) -> Value | None:
    """None at a closing bracket, the end or a tear."""
    if word := _WORD.match(text, start):
        return Value(start, word.end(), _parsed(word[0]))
    with suppress(ValueError, RecursionError):
        return _valid_at(text, start)
    if (end := _end_of(text, start)) is None:
        return None
    return Value(start, end, _parsed(text[start:end]))


def _valid_at(text: str, start: int) -> Value:
    """From a window that grows, since the decoder counts all the lines above an error."""
    size = _FIRST_WINDOW
    while True:
        try:
            parsed, length = _DECODER.raw_decode(text[start : start + size])
            return Value(start, start + length, parsed)
        except json.JSONDecodeError as error:
            is_at_edge = error.pos > size - _LONGEST_TOKEN or "Unterminated" in error.msg
            if start + size >= len(text) or not is_at_edge:
                raise
            size *= 8


def _end_of(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth < 0 or token[0] == '"':
            break
        if not depth:
            return token.end()
    return None


def _parsed(spelled: str) -> Any:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(spelled)
    with suppress(ValueError, RecursionError):  # The snapshot takes such records too.
        return _DECODER.decode(_TRAILING_COMMA.sub(r"\1", spelled))
    return None


def values_from(text: str, at: int) -> Iterator[Value]:
    """Up to the closing bracket, the end or a tear."""
    while value := value_at(text, skip_gap(text, at)):
        yield value
        at = value.end


def members(text: str, start: int) -> Iterator[tuple[str, int]]:
    """Each key of the object at `start`, and where its value begins."""
    at = start + 1
    while (key := _KEY.match(text, at)) and (name := _parsed(key[1])) is not None:
        yield name, key.end()
        if not (value := value_at(text, key.end())):
            return
        at = value.end


def objects_in(line: str) -> list[Value]:
    """One as a rule. A crash can glue several together, or put one after a torn one."""
    objects, at = _leading_objects(line, 0)
    for _ in range(16):
        if at == len(line) or not (start := _AFTER_A_TEAR.search(line, at + 1)):
            break
        at = start.start(1)
        glued, end = _leading_objects(line, at)
        if end == len(line):
            return objects + glued
    return objects


def without_objects(line: str, start: int, dropped: Sequence[Value]) -> list[Span]:
    """The spans to cut for the line at `start`: all of it, unless something else is on it."""
    spans = [(each.start, each.end) for each in dropped]
    is_emptied = _GAP.fullmatch(cut(line, spans))
    return [(start + a, start + b) for a, b in ([(0, len(line))] if is_emptied else spans)]


def _leading_objects(line: str, at: int) -> tuple[list[Value], int]:
    objects = []
    for value in values_from(line, at):
        if not isinstance(value.parsed, dict):
            break
        objects.append(value)
        at = value.end
    return objects, skip_gap(line, at)
