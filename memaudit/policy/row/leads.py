"""The one pass over every text of a snapshot, which finds the rows that may contain each pattern.

The row rules and the search for secret values both start from it.
"""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from memaudit.policy.prefilter.patterns import prefilter_for
from memaudit.policy.row.partitions import Partition, partitions_of, threads_for_batches
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Snapshot
from memaudit.text.variants_column import with_variants

_NO_PAIRS = pl.DataFrame(schema={"row": pl.UInt32, "pattern": pl.UInt32})


class Leads(NamedTuple):
    """For each part, pairs of a `row` in it and the number of a `pattern` that it may contain."""

    patterns: tuple[str, ...]
    by_part: dict[Path, pl.DataFrame]


def find_leads(snapshot: Snapshot, patterns: Iterable[str]) -> Leads:
    distinct = tuple(dict.fromkeys(patterns))
    batches = list(partitions_of(snapshot, batches=1))
    task, case = partial(_in_batch, distinct), snapshot.folder.parent
    found: dict[Path, list[pl.DataFrame]] = {}
    with closing(spread(task, batches, case, threads=threads_for_batches())) as results:
        for batch, pairs in zip(batches, results, strict=True):
            found.setdefault(batch.part, []).append(pairs)
    return Leads(distinct, {part: pl.concat(pairs) for part, pairs in found.items()})


def leads_in(rows: pl.DataFrame, patterns: tuple[str, ...], *, prose: bool = True) -> pl.DataFrame:
    """Each `row`, with the number of each `pattern` that may be in some variant of its `text`."""
    if rows.is_empty() or not patterns:
        return _NO_PAIRS
    variants = with_variants(rows.select("row", "text").drop_nulls(), prose=prose)
    found = prefilter_for(patterns).found_in(variants["text"])
    return found.select(row=variants["row"].gather(found["line"]), pattern="pattern").unique()


def _in_batch(patterns: tuple[str, ...], batch: Partition) -> pl.DataFrame:
    return leads_in(batch.texts(), patterns) if patterns else _NO_PAIRS
