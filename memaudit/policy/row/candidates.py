"""Chooses the rows on which a rule can reach its threshold, and the probes to run on each."""

import polars as pl

from memaudit.policy.row.leads import leads_in
from memaudit.policy.row.sql import Probe

# Sums are rounded before they meet a threshold, so one that falls this short may still reach it.
_SLACK = 1e-6


def candidates(rows: pl.DataFrame, probes: list[Probe], possible: pl.DataFrame) -> pl.DataFrame:
    """Those of the numbered `rows` that a rule may match, each with a list of `probes` to run.

    `possible` pairs a `row` with each `probe` that may fire on it, of those that have no pattern
    or a leading one.
    """
    signals = signal_table(probes)
    rows = rows[possible["row"].unique().sort()]
    weak = {n: pattern for n in sorted(_weak(signals)) if (pattern := probes[n].prefilter)}
    possible = pl.concat([possible, possible_probes(rows, weak)])
    weights = pl.col("weight").filter(pl.col("order").is_first_distinct()).sum()
    to_run = (
        possible.join(signals, on="probe")
        .filter(weights.over("row", "rule_id") >= pl.col("threshold") - _SLACK)
        .group_by("row")
        .agg(probes="probe")
    )
    return rows.join(to_run, on="row")


def leading_patterns(probes: list[Probe]) -> dict[int, str]:
    """By the number of the probe. The others count only on a row that has one of these."""
    weak = _weak(signal_table(probes)) if probes else set()
    return {n: each.prefilter for n, each in enumerate(probes) if each.prefilter and n not in weak}


def possible_probes(rows: pl.DataFrame, patterns: dict[int, str]) -> pl.DataFrame:
    """Each `row`, with each `probe` whose pattern may be in some variant of its text."""
    found = leads_in(rows, tuple(patterns.values()))
    numbers = pl.Series(list(patterns), dtype=pl.UInt32)
    return found.select("row", probe=numbers.gather(found["pattern"]))


def signal_table(probes: list[Probe]) -> pl.DataFrame:
    """A row for each `probe`. Those of one signal have the same `rule_id` and `order`."""
    return pl.DataFrame(
        {
            "rule_id": probe.rule.id,
            "threshold": float(probe.rule.row.threshold),
            "order": probe.order,
            "says": probe.signal.says,
            "weight": float(probe.signal.weight),
            "notes_host": probe.signal.hosts is not None,
        }
        for probe in probes
        if probe.rule.row
    ).with_row_index("probe")


def _weak(signals: pl.DataFrame) -> set[int]:
    """Each rule's weakest probes, while together they cannot reach its threshold."""
    so_far = pl.col("weight").cum_sum().over("rule_id")
    return set(
        signals.sort("weight", "probe").filter(so_far < pl.col("threshold") - _SLACK)["probe"]
    )
