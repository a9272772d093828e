"""Finds which patterns each text of a column contains, so that SQL need test only those.

One pass finds the required literals of all the patterns. Each pattern then runs on its few
candidates, a block of them at a time. There may be false positives, never false negatives.
"""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import polars as pl
import pyarrow as pa
import re2

from memaudit.policy.prefilter.index import LiteralIndex
from memaudit.text import regex

# Fewer bytes than this are searched sooner than the literals are extracted.
_MIN_INDEXED_BYTES = 500_000
_DFA_BYTES = 16 * 2**20
# A match may run on through the rest of a block, so a block is kept short.
_BLOCK_BYTES = 16_384
# These tell the edge of a text from the edge of a line, which a block of texts cannot.
_NEEDS_OWN_TEXT = re.compile(r"\\[AzC]|\(\?[imsU]*-[isU]*m")
_FOUND = pl.Schema({"line": pl.UInt32, "pattern": pl.UInt32})


class Prefilter:
    """Safe to share among threads."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = patterns
        self._index: LiteralIndex | None = None
        self._indexing = threading.Lock()

    def found_in(self, texts: pl.Series) -> pl.DataFrame:
        """Pairs of the number of a text, `line`, and that of a `pattern` that it may contain."""
        lines = (texts + "\n").rechunk().to_arrow().cast(pa.large_string())
        found: dict[str, list[int]] = {"line": [], "pattern": []}
        for n, candidates in enumerate(self._candidates(texts)):
            if len(candidates):
                numbers = _confirmed(self._patterns[n], lines, candidates.to_arrow())
                found["line"] += numbers
                found["pattern"] += [n] * len(numbers)
        return pl.DataFrame(found, _FOUND)

    def _candidates(self, texts: pl.Series) -> list[pl.Series]:
        if not self._patterns or texts.str.len_bytes().cast(pl.Int64).sum() < _MIN_INDEXED_BYTES:
            return [pl.int_range(len(texts), dtype=pl.UInt32, eager=True)] * len(self._patterns)
        with self._indexing:
            self._index = self._index or LiteralIndex(self._patterns, texts)
        return self._index.candidates(texts)


@lru_cache(maxsize=4)
def prefilter_for(patterns: tuple[str, ...]) -> Prefilter:
    return Prefilter(patterns)


def _confirmed(pattern: str, lines: pa.Array, candidates: pa.Array) -> list[int]:
    if _NEEDS_OWN_TEXT.search(pattern):
        return list(candidates.to_pylist())
    if len(candidates) == len(lines):
        return list(_matching(_compiled(pattern), lines))
    return [candidates[n].as_py() for n in _matching(_compiled(pattern), lines.take(candidates))]


def _matching(pattern: Any, lines: pa.Array) -> Iterator[int]:
    """The lines in which a match starts. A line that matches by itself is always among them."""
    _, offsets, data = lines.buffers()
    starts = memoryview(offsets).cast("q")[lines.offset : lines.offset + len(lines) + 1]
    line, count, view = 0, len(lines), memoryview(data)
    while line < count:
        end = min(bisect_right(starts, starts[line] + _BLOCK_BYTES, line + 1), count)
        match = pattern.search(bytes(view[starts[line] : starts[end]]))
        if match is None:
            line = end
            continue
        found = min(bisect_right(starts, starts[line] + match.start(), line), end) - 1
        yield found
        line = found + 1


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> Any:
    return re2.compile(f"(?m){pattern}".encode(), regex.options(memory_bytes=_DFA_BYTES))
