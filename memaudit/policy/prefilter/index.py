"""Finds, in one Aho-Corasick pass over a column, the candidate texts for each of many patterns."""

from collections.abc import Callable, Sequence
from functools import cache

import polars as pl
import pyarrow as pa

from memaudit.policy.prefilter.literals import (
    CANONICAL,
    FOLDS_TO_ASCII,
    Literals,
    literals_in,
    rarest_literals,
    requirement_of,
)
from memaudit.text.columns import overwrite

_SAMPLE_BYTES = 300_000
_SAMPLE_CHARACTERS = 400
# Literals found this many times a byte cost more to list than their pattern does to run.
_COMMON = 1 / 500
# Every literal found takes memory, so a text longer than a batch is left to the patterns.
_LONGEST_BYTES = 32 * 2**20


class LiteralIndex:
    """Picks each pattern's rarest required literals. The `typical` texts affect speed only.

    `unindexed` are the numbers of the patterns that have no rare ones.
    """

    def __init__(self, patterns: Sequence[str], typical: pl.Series) -> None:
        requirements = [requirement_of(pattern) for pattern in patterns]
        frequency = _frequencies(literals_in(requirements) - {""}, typical)
        chosen = [rarest_literals(required, frequency) for required in requirements]
        self.unindexed = {n for n, any_of in enumerate(chosen) if frequency(any_of) >= _COMMON}
        self._indexed = [n for n in range(len(chosen)) if n not in self.unindexed]
        self._by_literal = pl.DataFrame(
            [(literal, n) for n in self._indexed for literal in _without_longer(chosen[n])],
            schema={"literal": pl.String, "pattern": pl.UInt32},
            orient="row",
        )
        self._literals = self._by_literal["literal"].unique().to_list()

    def candidates(self, texts: pl.Series) -> dict[int, pl.Series]:
        """By the number of an indexed pattern, those of the `texts` that may contain it, if any."""
        exempt = (texts.str.len_bytes() > _LONGEST_BYTES).arg_true()
        canonical = _canonical(texts.clone().scatter(exempt, "") if len(exempt) else texts)
        pairs = _literals_found(canonical, self._literals).join(self._by_literal, on="literal")
        grouped = pairs.group_by("pattern").agg(pl.col("line").unique())
        lines = dict(zip(grouped["pattern"], grouped["line"], strict=True))
        return {n: _with(lines.get(n), exempt) for n in self._indexed} if len(exempt) else lines


def _frequencies(literals: Literals, texts: pl.Series) -> Callable[[Literals], float]:
    """Estimates how many times a byte one of some of these literals is found."""
    heads = texts.str.head(_SAMPLE_CHARACTERS)
    sample = heads.gather_every(size_of(heads) // _SAMPLE_BYTES + 1)
    found = _literals_found(_canonical(sample), list(literals))
    seen = dict(found["literal"].value_counts().rows())
    # Among literals that the sample lacks, a longer one is the better bet.
    counts = {each: seen.get(each, 0) + 0.25 ** len(each.encode()) for each in literals}
    size = max(1, size_of(sample))

    @cache
    def frequency(any_of: Literals) -> float:
        return float("inf") if "" in any_of else sum(map(counts.__getitem__, any_of)) / size

    return frequency


def size_of(texts: pl.Series) -> int:
    return int(texts.str.len_bytes().cast(pl.Int64).sum())


def _without_longer(any_of: Literals) -> list[str]:
    """A literal adds nothing to another that it begins with."""
    kept: list[str] = []
    for literal in sorted(any_of):
        if not (kept and literal.startswith(kept[-1])):
            kept.append(literal)
    return kept


def _canonical(texts: pl.Series) -> pl.Series:
    odd = texts.str.contains("|".join(FOLDS_TO_ASCII)).arg_true()
    texts = overwrite(texts, odd, texts.gather(odd).str.replace_many(FOLDS_TO_ASCII))
    stored = texts.rechunk().to_arrow().cast(pa.large_string())
    nulls, offsets, data = stored.buffers()
    translated = pa.py_buffer(data.to_pybytes().translate(CANONICAL))
    canonical = pa.Array.from_buffers(
        stored.type, len(stored), [nulls, offsets, translated], offset=stored.offset
    )
    column = pl.Series(canonical)
    spaced = column.str.contains("  ", literal=True).arg_true()
    return overwrite(column, spaced, column.gather(spaced).str.replace_all("  +", " "))


def _with(lines: pl.Series | None, exempt: pl.Series) -> pl.Series:
    return exempt if lines is None else lines.append(exempt).unique()


def _literals_found(canonical: pl.Series, literals: list[str]) -> pl.DataFrame:
    if not literals:
        return pl.DataFrame(schema={"line": pl.UInt32, "literal": pl.String})
    found = canonical.str.extract_many(literals, overlapping=True)
    return found.to_frame("literal").with_row_index("line").explode("literal").drop_nulls()
