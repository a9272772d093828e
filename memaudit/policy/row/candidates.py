"""Chooses the rows on which a rule can reach its threshold, and the probes to run on each."""

import polars as pl

from memaudit.policy.prefilter.patterns import prefilter_for
from memaudit.policy.row.sql import Probe
from memaudit.text.variants_column import with_variants

# Sums are rounded before they meet a threshold, so one that falls this short may still reach it.
_SLACK = 1e-6


def candidates(rows: pl.DataFrame, probes: list[Probe], fired: pl.DataFrame) -> pl.DataFrame:
    """Those of the numbered `rows` that a rule may match, each with a list of `probes` to run.

    `fired` pairs a `row` with each `probe` that has no pattern and fires on it.
    """
    signals = signal_table(probes)
    weak = _weak(signals)
    patterns = {n: probe.prefilter for n, probe in enumerate(probes) if probe.prefilter}
    strong = _possible(rows, {n: each for n, each in patterns.items() if n not in weak})
    possible = pl.concat([fired, strong])
    rows = rows[possible["row"].unique().sort()]
    possible = pl.concat([possible, _possible(rows, {n: patterns[n] for n in weak & {*patterns}})])
    weights = pl.col("weight").filter(pl.col("order").is_first_distinct()).sum()
    to_run = (
        possible.join(signals, on="probe")
        .filter(weights.over("row", "rule_id") >= pl.col("threshold") - _SLACK)
        .group_by("row")
        .agg(probes="probe")
    )
    return rows.join(to_run, on="row")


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


def _possible(rows: pl.DataFrame, patterns: dict[int, str]) -> pl.DataFrame:
    """Each `row`, with each `probe` whose pattern may be in some variant of its text."""
    if rows.is_empty() or not patterns:
        return pl.DataFrame(schema={"row": pl.UInt32, "probe": pl.UInt32})
    variants = with_variants(rows.select("row", "text").drop_nulls())
    found = prefilter_for(tuple(patterns.values())).found_in(variants["text"])
    return pl.DataFrame(
        {
            "row": variants["row"].gather(found["line"]),
            "probe": pl.Series(list(patterns), dtype=pl.UInt32).gather(found["pattern"]),
        }
    )
