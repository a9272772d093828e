"""RE2 for any Python string: linear time, and the engine that DuckDB uses."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, Protocol

import re2

_SURROGATES_REPLACED = dict.fromkeys(range(0xD800, 0xE000), "\ufffd")


class Match(Protocol):
    def span(self, group: int = 0) -> tuple[int, int]: ...
    def group(self, group: int = 0) -> str: ...


def checked(pattern: str) -> str:
    """`pattern`, or a ValueError that says why RE2 refuses it."""
    try:
        re2.compile(pattern, options(capture=True))
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")[:120]
        raise ValueError(f"not an RE2 pattern ({cause})") from None
    return pattern


def contains(pattern: str, text: str) -> bool:
    return _compiled(pattern, capture=False).search(utf8(text)) is not None


def is_whole_match(pattern: str, text: str) -> bool:
    return _compiled(pattern, capture=False).fullmatch(utf8(text)) is not None


def hits(pattern: str, text: str) -> Iterator[str]:
    """The text of every match."""
    for match in _compiled(pattern, capture=False).finditer(utf8(text)):
        yield match.group().decode(errors="replace")


def matches(pattern: str, text: str) -> Iterator[Match]:
    """Every match, with offsets into `text`. A lone surrogate is matched as U+FFFD."""
    found: Iterator[Match] = _compiled(pattern, capture=True).finditer(_encodable(text))
    return found


def replace(pattern: str, replacement: Callable[[str], str], text: str) -> str:
    """Pass each whole match through `replacement`."""
    pieces = []
    position = 0
    for match in matches(pattern, text):
        start, end = match.span()
        pieces += [text[position:start], replacement(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])


def substitute(pattern: str, template: str, text: str) -> str:
    """Put `template` in place of each match. It may refer to groups, as `\\1`."""
    replaced: bytes = _compiled(pattern, capture=True).sub(template.encode(), utf8(text))
    return replaced.decode()


def split(pattern: str, text: str, most: int) -> list[str]:
    """The pieces between the first `most` matches."""
    pieces: list[str] = _compiled(pattern, capture=False).split(_encodable(text), most)
    return pieces


def last_code_point(character_class: str) -> int:
    """No character above this one is in the class."""
    try:
        _, last = _compiled(character_class, capture=False).possiblematchrange(8)
        return ord(last.decode())
    except (re2.error, UnicodeDecodeError, TypeError):
        return sys.maxunicode


def any_of(*patterns: str) -> str:
    return "(?:" + "|".join(patterns) + ")"


def grouped(patterns: Iterable[str], max_program_size: int) -> Iterator[list[str]]:
    """Groups that RE2 can run as one. A pattern that is larger than that is alone in its group."""
    group: list[str] = []
    room = max_program_size
    for pattern in patterns:
        size = _compiled(pattern, capture=False).programsize
        if group and size > room:
            yield group
            group, room = [], max_program_size
        group.append(pattern)
        room -= size
    if group:
        yield group


def utf8(text: str) -> bytes:
    """Searching bytes spares the wrapper its conversion of offsets."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.translate(_SURROGATES_REPLACED).encode()


def options(*, capture: bool = False, memory_bytes: int | None = None) -> Any:
    """Errors are raised and not logged, since RE2 would write the pattern to stderr."""
    chosen = re2.Options()
    chosen.never_capture, chosen.log_errors = not capture, False
    chosen.max_mem = memory_bytes or chosen.max_mem
    return chosen


@cache
def _compiled(pattern: str, *, capture: bool) -> Any:
    return re2.compile(pattern, options(capture=capture))


def _encodable(text: str) -> str:
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.translate(_SURROGATES_REPLACED)
    return text
