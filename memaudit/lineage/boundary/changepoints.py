"""Finds where, in a sequence of logged and unlogged writes, logging became the rule.

The sequence is cut wherever the share of logged writes changes (binary segmentation on the
Bernoulli likelihood). A rollout then shows as steps up, and a long outage as a later step down.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import polars as pl

# Logging is the rule in a stretch with this share. Failing any, in the best one above the floor.
ROUTINE_SHARE = 0.95
FLOOR_SHARE = 0.6
# A logged stretch was only a trial if this many times more writes pass before the next one.
TRIAL_RATIO = 4
_CUT_PENALTY = 3.0
# The odds beyond which a streak of logged writes cannot be the luck of a partial rollout.
_LUCK = 1e-12


class Stretch(NamedTuple):
    """Runs `start` up to, not including, `end`."""

    start: int
    end: int
    writes: int
    logged: int

    @property
    def share(self) -> float:
        return self.logged / self.writes


def first_routine_run(runs: pl.DataFrame) -> int | None:
    """The index of the run at which logging became the rule. Runs have `logged` and `writes`."""
    if not runs["logged"].any():
        return None
    counts = runs.select("writes", logged=pl.col("writes") * pl.col("logged")).cast(pl.Int64)
    first = int(runs["logged"].arg_true()[0])
    penalty = math.log(counts["writes"].sum()) + _CUT_PENALTY
    stretches = _segment(counts, first, len(runs), penalty)
    index = _first_routine(stretches)
    if index is None:
        return None
    start = stretches[index].start
    if index > 0:
        # The first cuts were placed against a mix of levels. Refit this one between neighbours.
        start, _ = _best_cut(counts, stretches[index - 1].start, stretches[index].end)
        start = _past_stragglers(counts, start, stretches[index - 1].share)
    return start if runs["logged"][start] else start + 1


def _past_stragglers(counts: pl.DataFrame, start: int, share_before: float) -> int:
    """A lucky streak near the end of a rollout draws the cut early, ahead of its last misses."""
    if not 0 < share_before < ROUTINE_SHARE:
        return start
    reach = math.log(_LUCK) / math.log(share_before)
    passed = 0
    for offset, (writes, logged) in enumerate(counts[start:].iter_rows()):
        if logged > reach:
            return start + offset
        passed += writes
        if passed > reach:
            break
    return start


def _segment(counts: pl.DataFrame, start: int, end: int, penalty: float) -> list[Stretch]:
    cuts, pending = [start, end], [(start, end)]
    while pending:
        low, high = pending.pop()
        cut, gain = _best_cut(counts, low, high)
        if gain > penalty:
            cuts.append(cut)
            pending += [(low, cut), (cut, high)]
    return [
        Stretch(low, high, *counts[low:high].sum().row(0)) for low, high in pairwise(sorted(cuts))
    ]


def _best_cut(counts: pl.DataFrame, start: int, end: int) -> tuple[int, float]:
    """The cut that explains runs `start` to `end` best, and the log-likelihood that it gains."""
    if end - start < 2:
        return start, 0.0
    writes, logged = pl.col("writes"), pl.col("logged")
    before = _likelihood(logged.cum_sum(), writes.cum_sum())
    after = _likelihood(logged.sum() - logged.cum_sum(), writes.sum() - writes.cum_sum())
    gain = (before + after - _likelihood(logged.sum(), writes.sum())).head(end - start - 1)
    last_before, best = counts[start:end].select(at=gain.arg_max(), gain=gain.max()).row(0)
    return start + last_before + 1, best


def _likelihood(logged: pl.Expr, writes: pl.Expr) -> pl.Expr:
    def term(count: pl.Expr) -> pl.Expr:
        return pl.when(count > 0).then(count * (count / writes).log()).otherwise(0.0)

    return term(logged) + term(writes - logged)


def _first_routine(stretches: list[Stretch]) -> int | None:
    best = max(stretch.share for stretch in stretches)
    if best < FLOOR_SHARE:
        return None
    routine = [n for n, each in enumerate(stretches) if each.share >= min(ROUTINE_SHARE, best)]
    held = 0
    start = routine[0]
    for this, following in pairwise(routine):
        held += stretches[this].writes
        lapse = sum(each.writes for each in stretches[this + 1 : following])
        resumed = sum(stretches[n].writes for n in routine if n >= following)
        if lapse > TRIAL_RATIO * held and resumed > held:
            start, held = following, 0
    return start
