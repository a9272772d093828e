"""Takes hooks and servers out of a settings file. Every other byte stays, comments included."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from memaudit.plans.scripts import spans
else:
    import spans

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_COMMA = re.compile(r"\s*,")


class Item(NamedTuple):
    """A member of an object, from its key on, or an element of an array."""

    key: str | int
    start: int
    value: int
    end: int


def without(text: str, cuts: list[dict[str, Any]]) -> str:
    """A cut has the `keys` of an entry in JSON, or the `lines` of one in TOML or YAML."""
    if all("keys" in each for each in cuts):
        return spans.cut(text, _json_spans(text, [each["keys"] for each in cuts]))
    if not all(each["lines"] for each in cuts):
        raise spans.RefusalError("an entry shares its line with others. Remove it by hand")
    lines = spans.Lines(text)
    return spans.cut_lines(text, [lines.span(n, n) for each in cuts for n in each["lines"]])


def _json_spans(text: str, paths: list[list[str | int]]) -> Iterator[spans.Span]:
    plain = _COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)
    by_parent: dict[int, set[str | int]] = {}
    for *above, last in paths:
        at = spans.skip_gap(plain, 0)
        for key in above:
            at = {item.key: item.value for item in _items(plain, at)}[key]
        by_parent.setdefault(at, set()).add(last)
    for at, keys in by_parent.items():
        items = list(_items(plain, at))
        if keys - {item.key for item in items}:
            raise spans.RefusalError("an entry is not where the snapshot had it")
        dropped = [item for item in items if item.key in keys]
        for item in dropped:
            start = len(text[: item.start].rstrip())
            # The line end after a comment must stay.
            yield start if plain[start - 1] == text[start - 1] else item.start, item.end
        # If the last item goes, so does the comma that led to it.
        if items[-1] in dropped and not _COMMA.match(plain, items[-1].end):
            dropped += [item for item in items if item.key not in keys][-1:]
        for item in dropped:
            if comma := _COMMA.match(plain, item.end):
                yield comma.end() - 1, comma.end()


def _items(text: str, start: int) -> Iterator[Item]:
    if text[start] == "[":
        for number, element in enumerate(spans.values_from(text, start + 1)):
            yield Item(number, element.start, element.start, element.end)
        return
    end = start + 1
    for key, at in spans.members(text, start):
        if value := spans.value_at(text, at):
            yield Item(key, spans.skip_gap(text, end), at, value.end)
            end = value.end
