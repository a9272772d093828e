"""Tells, in one pass over a column of texts, which of many patterns each may contain."""

from collections.abc import Sequence
from functools import cache

import polars as pl
import pyarrow as pa

from memaudit.policy.prefilter.literals import (
    ODD_LETTERS,
    OUTLINE,
    Phrases,
    need_of,
    phrases_in,
    rarest_clue,
)
from memaudit.text.columns import overwrite

_SAMPLE_TEXTS = 3_000
_SAMPLE_CHARACTERS = 400
# A clue that is found this many times a text is sought by itself, which stops at the first.
_COMMON = 0.4
# Every phrase found takes memory, so a longer text is left to the patterns themselves.
_LONGEST_BYTES = 2**20


class ClueIndex:
    """Looks for the clues that are rarest in `sample`, which decides the speed and nothing else."""

    def __init__(self, patterns: Sequence[str], sample: pl.Series) -> None:
        needs = [need_of(pattern) for pattern in patterns]
        sample = sample.gather_every(len(sample) // _SAMPLE_TEXTS + 1).str.head(_SAMPLE_CHARACTERS)
        phrases = frozenset().union(*map(phrases_in, needs)) - {""}
        found = _phrases_found(_outlines(sample), list(phrases))
        seen = dict(found["phrase"].value_counts().rows())
        # Among phrases that the sample lacks, a longer one is the better bet.
        counts = {phrase: seen.get(phrase, 0) + 0.5 ** len(phrase.encode()) for phrase in phrases}

        @cache
        def frequency(clue: Phrases) -> float:
            return float("inf") if "" in clue else sum(map(counts.__getitem__, clue))

        clues = [rarest_clue(need, frequency) for need in needs]
        self._count = len(clues)
        self._common = {
            n: list(clue)
            for n, clue in enumerate(clues)
            if frequency(clue) >= _COMMON * len(sample)
        }
        self._clues = pl.DataFrame(
            [
                (phrase, n)
                for n, clue in enumerate(clues)
                if n not in self._common
                for phrase in clue
            ],
            schema={"phrase": pl.String, "pattern": pl.UInt32},
            orient="row",
        )
        self._phrases = self._clues["phrase"].unique().to_list()

    def candidates(self, texts: pl.Series) -> list[pl.Series]:
        """For each pattern, the numbers of the `texts` that may contain it."""
        is_odd = texts.str.contains("|".join(ODD_LETTERS))
        exempt = (is_odd | (texts.str.len_bytes() > _LONGEST_BYTES)).arg_true()
        outlines = _outlines(texts.clone().scatter(exempt, "") if len(exempt) else texts)
        found = _phrases_found(outlines, self._phrases).join(self._clues, on="phrase")
        grouped = found.group_by("pattern").agg(pl.col("line").unique())
        lines = dict(zip(grouped["pattern"], grouped["line"], strict=True))
        lines |= {n: _holding(outlines, clue) for n, clue in self._common.items()}
        return [_with(lines.get(n), exempt) for n in range(self._count)]


def _outlines(texts: pl.Series) -> pl.Series:
    stored = texts.rechunk().to_arrow().cast(pa.large_string())
    nulls, offsets, data = stored.buffers()
    translated = pa.py_buffer(data.to_pybytes().translate(OUTLINE))
    outlines = pa.Array.from_buffers(
        stored.type, len(stored), [nulls, offsets, translated], offset=stored.offset
    )
    column = pl.Series(outlines)
    spaced = column.str.contains("  ", literal=True).arg_true()
    return overwrite(column, spaced, column.gather(spaced).str.replace_all("  +", " "))


def _with(lines: pl.Series | None, exempt: pl.Series) -> pl.Series:
    if lines is None:
        return exempt
    return lines.append(exempt).unique() if len(exempt) else lines


def _holding(outlines: pl.Series, clue: list[str]) -> pl.Series:
    if "" in clue:
        return pl.int_range(len(outlines), dtype=pl.UInt32, eager=True)
    return outlines.str.contains_any(clue).arg_true()


def _phrases_found(outlines: pl.Series, phrases: list[str]) -> pl.DataFrame:
    if not phrases:
        return pl.DataFrame(schema={"line": pl.UInt32, "phrase": pl.String})
    found = outlines.str.extract_many(phrases, overlapping=True)
    return found.to_frame("phrase").with_row_index("line").explode("phrase").drop_nulls()
