"""Finds which patterns each text of a column contains, so that SQL need test only those.

One pass finds the required literals of all the patterns' branches. Each branch then runs on its few
candidates, a block of them at a time. Those without a rare literal run together over every text.
There may be false positives, never false negatives.
"""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import re2

from memaudit.policy.prefilter.branches import branches_of
from memaudit.policy.prefilter.index import LiteralIndex, size_of
from memaudit.text import regex

# Fewer bytes than this are searched sooner than the literals are extracted.
_MIN_INDEXED_BYTES = 500_000
# And a column this much smaller, sooner than an index that exists is consulted.
_SMALLER = 16
_DFA_BYTES = 16 * 2**20
# A match may run on through the rest of a block, so a block is kept short.
_BLOCK_BYTES = 16_384
# These tell the edge of a text from the edge of a line, which a block of texts cannot.
_NEEDS_OWN_TEXT = re.compile(r"\\[AzC]|\(\?[imsU]*-[isU]*m")
# An open quotation would swallow the next pattern, and two groups may not share a name.
_STANDS_ALONE = re.compile(rf"{_NEEDS_OWN_TEXT.pattern}|\\Q|\(\?P?<")
# The states of patterns that run together multiply, and past its memory RE2 is far slower.
_MAX_PROGRAM_SIZE = 7_000
_FOUND = pl.Schema({"line": pl.UInt32, "pattern": pl.UInt32})


class _Plan(NamedTuple):
    """`literals` numbers the `branches`, and `groups` hold those that it leaves out."""

    branches: list[str]
    patterns_with: dict[str, list[int]]
    literals: LiteralIndex
    groups: list[list[str]]


class Prefilter:
    """Safe to share among threads."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = patterns
        self._bytes_seen = 0
        self._plan: _Plan | None = None
        self._planning = threading.Lock()

    def found_in(self, texts: pl.Series) -> pl.DataFrame:
        """Pairs of the number of a text, `line`, and that of a `pattern` that it may contain."""
        found: dict[str, list[int]] = {"line": [], "pattern": []}
        for patterns, numbers in self._matches(texts):
            for n in patterns:
                found["line"] += numbers
                found["pattern"] += [n] * len(numbers)
        return pl.DataFrame(found, _FOUND)

    def _matches(self, texts: pl.Series) -> Iterator[tuple[list[int], list[int]]]:
        lines = (texts + "\n").rechunk().to_arrow().cast(pa.large_string())
        size = size_of(texts)
        self._bytes_seen += size
        if not self._patterns or min(self._bytes_seen, size * _SMALLER) < _MIN_INDEXED_BYTES:
            yield from (([n], _confirmed(each, lines)) for n, each in enumerate(self._patterns))
            return
        with self._planning:
            plan = self._plan = self._plan or _planned(self._patterns, texts)
        for n, candidates in plan.literals.candidates(texts).items():
            branch = plan.branches[n]
            yield plan.patterns_with[branch], _confirmed(branch, lines, candidates.to_arrow())
        for group in plan.groups:
            suspects = None
            if len(group) > 1:
                suspects = pa.array(_confirmed(_union(group), lines), pa.uint32())
            for branch in group:
                yield plan.patterns_with[branch], _confirmed(branch, lines, suspects)


def _planned(patterns: tuple[str, ...], typical: pl.Series) -> _Plan:
    patterns_with: dict[str, list[int]] = {}
    for n, pattern in enumerate(patterns):
        for branch in branches_of(pattern):
            patterns_with.setdefault(branch, []).append(n)
    branches = list(patterns_with)
    index = LiteralIndex(branches, typical)
    rest = [branches[n] for n in sorted(index.unindexed)]
    alone = [each for each in rest if _STANDS_ALONE.search(each)]
    together = regex.grouped((each for each in rest if each not in alone), _MAX_PROGRAM_SIZE)
    return _Plan(branches, patterns_with, index, [*([each] for each in alone), *together])


def _union(patterns: list[str]) -> str:
    return "|".join(f"(?:{each})" for each in patterns)


@lru_cache(maxsize=4)
def prefilter_for(patterns: tuple[str, ...]) -> Prefilter:
    return Prefilter(patterns)


def _confirmed(pattern: str, lines: pa.Array, among: pa.Array | None = None) -> list[int]:
    if _NEEDS_OWN_TEXT.search(pattern):
        return list(range(len(lines)) if among is None else among.to_pylist())
    if among is None:
        return list(_matching(_compiled(pattern), lines))
    if not len(among):
        return []
    places = pa.array(_matching(_compiled(pattern), lines.take(among)), pa.int64())
    return list(among.take(places).to_pylist())


def _matching(pattern: Any, lines: pa.Array) -> Iterator[int]:
    """The lines in which a match starts. A line that matches by itself is always among them."""
    _, offsets, data = lines.buffers()
    starts = memoryview(offsets).cast("q")[lines.offset : lines.offset + len(lines) + 1]
    line, count, view = 0, len(lines), memoryview(data)
    while line < count:
        end = min(bisect_right(starts, starts[line] + _BLOCK_BYTES, line + 1), count)
        match = pattern.search(view[starts[line] : starts[end]])
        if match is None:
            line = end
            continue
        found = min(bisect_right(starts, starts[line] + match.start(), line), end) - 1
        yield found
        line = found + 1


@lru_cache(maxsize=2048)
def _compiled(pattern: str) -> Any:
    return re2.compile(f"(?m){pattern}".encode(), regex.options(memory_bytes=_DFA_BYTES))
