"""Finds, in one Aho-Corasick pass over a column, the candidate texts for each of many patterns."""

from collections.abc import Sequence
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

_SAMPLE_TEXTS = 3_000
_SAMPLE_CHARACTERS = 400
# Literals found this many times a text get a search of their own, which stops at the first hit.
_COMMON = 0.4
# Every literal found takes memory, so a longer text is left to the patterns themselves.
_LONGEST_BYTES = 2**20


class LiteralIndex:
    """Picks each pattern's rarest required literals. `sample` affects speed only."""

    def __init__(self, patterns: Sequence[str], sample: pl.Series) -> None:
        requirements = [requirement_of(pattern) for pattern in patterns]
        sample = sample.gather_every(len(sample) // _SAMPLE_TEXTS + 1).str.head(_SAMPLE_CHARACTERS)
        literals = frozenset().union(*map(literals_in, requirements)) - {""}
        found = _literals_found(_canonical(sample), list(literals))
        seen = dict(found["literal"].value_counts().rows())
        # Among literals that the sample lacks, a longer one is the better bet.
        counts = {
            literal: seen.get(literal, 0) + 0.5 ** len(literal.encode()) for literal in literals
        }

        @cache
        def frequency(any_of: Literals) -> float:
            return float("inf") if "" in any_of else sum(map(counts.__getitem__, any_of))

        chosen = [rarest_literals(required, frequency) for required in requirements]
        self._count = len(chosen)
        self._common = {
            n: list(any_of)
            for n, any_of in enumerate(chosen)
            if frequency(any_of) >= _COMMON * len(sample)
        }
        self._by_literal = pl.DataFrame(
            [
                (literal, n)
                for n, any_of in enumerate(chosen)
                if n not in self._common
                for literal in any_of
            ],
            schema={"literal": pl.String, "pattern": pl.UInt32},
            orient="row",
        )
        self._literals = self._by_literal["literal"].unique().to_list()

    def candidates(self, texts: pl.Series) -> list[pl.Series]:
        """For each pattern, the numbers of the `texts` that may contain it."""
        has_odd_case = texts.str.contains("|".join(FOLDS_TO_ASCII))
        exempt = (has_odd_case | (texts.str.len_bytes() > _LONGEST_BYTES)).arg_true()
        canonical = _canonical(texts.clone().scatter(exempt, "") if len(exempt) else texts)
        found = _literals_found(canonical, self._literals).join(self._by_literal, on="literal")
        grouped = found.group_by("pattern").agg(pl.col("line").unique())
        lines = dict(zip(grouped["pattern"], grouped["line"], strict=True))
        lines |= {n: _containing_any(canonical, any_of) for n, any_of in self._common.items()}
        return [_with(lines.get(n), exempt) for n in range(self._count)]


def _canonical(texts: pl.Series) -> pl.Series:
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
    if lines is None:
        return exempt
    return lines.append(exempt).unique() if len(exempt) else lines


def _containing_any(canonical: pl.Series, any_of: list[str]) -> pl.Series:
    if "" in any_of:
        return pl.int_range(len(canonical), dtype=pl.UInt32, eager=True)
    return canonical.str.contains_any(any_of).arg_true()


def _literals_found(canonical: pl.Series, literals: list[str]) -> pl.DataFrame:
    if not literals:
        return pl.DataFrame(schema={"line": pl.UInt32, "literal": pl.String})
    found = canonical.str.extract_many(literals, overlapping=True)
    return found.to_frame("literal").with_row_index("line").explode("literal").drop_nulls()
