"""Finds which of many RE2 patterns a text contains, in a few passes over it."""

from collections.abc import Iterable
from typing import Any

import re2

from memaudit.text import regex

# RE2 builds its DFA as it reads, and the states of patterns in one set multiply. With the default
# pack in a single set, a new 5 KB text takes some seventy times as long as with sets of this size.
_MAX_PROGRAM_SIZE = 6_000
# A set that runs out of memory answers "no match". One that got to the end also matches this.
_END = r"\z"


class PatternSet:
    """Safe to share among threads."""

    def __init__(self, patterns: Iterable[str]) -> None:
        groups = regex.grouped(dict.fromkeys(patterns), _MAX_PROGRAM_SIZE)
        self._groups = [(group, _compiled(group)) for group in groups]

    def found_in(self, text: str) -> set[str]:
        data = regex.utf8(text)
        found: set[str] = set()
        for patterns, together in self._groups:
            numbers = together and together.Match(data)
            if not numbers or len(patterns) not in numbers:
                found.update(each for each in patterns if regex.contains(each, text))
            elif len(numbers) > 1:
                found.update(patterns[number] for number in numbers if number < len(patterns))
        return found


def _compiled(patterns: list[str]) -> Any:
    """None if they are too large for a set."""
    together = re2.Set.SearchSet(regex.options())
    try:
        for pattern in (*patterns, _END):
            together.Add(pattern)
        together.Compile()
    except re2.error:
        return None
    return together
