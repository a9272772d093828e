"""Runs row rules over every memory and all residue, a partition to a task."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import partial

import polars as pl

from memaudit.policy.outcome import Outcome
from memaudit.policy.row.batch import evaluate_partition
from memaudit.policy.row.candidates import leading_patterns
from memaudit.policy.row.leads import Leads, find_leads
from memaudit.policy.row.list_items import run_on_list_items
from memaudit.policy.row.partitions import Partition, partitions_of, threads_for_batches
from memaudit.policy.row.semantics import idle_rules
from memaudit.policy.row.sql import Probe, compile_rule
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import Rule
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Snapshot
from memaudit.text.secrets import known


def patterns_to_find(policy: Policy) -> list[str]:
    """Leads to these are enough for whichever of the policy's row rules turn out to run."""
    idle = idle_rules(policy)
    rules = [rule for rule in policy.rules if rule.row and rule.id not in idle]
    return list(leading_patterns(_probes(rules, policy)).values())


def run_row_rules(
    snapshot: Snapshot,
    rules: list[Rule],
    policy: Policy,
    as_of: datetime,
    leads: Leads | None = None,
) -> Iterator[Outcome]:
    if not rules:
        return
    probes = _probes(rules, policy)
    leading = leading_patterns(probes)
    leads = leads or find_leads(snapshot, leading.values())
    numbers = pl.DataFrame(
        [(leads.patterns.index(pattern), probe) for probe, pattern in leading.items()],
        schema={"pattern": pl.UInt32, "probe": pl.UInt32},
        orient="row",
    )
    tasks = ((each, _by_batch(each, leads, numbers)) for each in partitions_of(snapshot))
    evaluate = known.carried(partial(evaluate_partition, probes, as_of))
    case = snapshot.folder.parent
    with closing(spread(evaluate, tasks, case, threads=threads_for_batches())) as results:
        for outcomes in results:
            yield from outcomes
    yield from run_on_list_items(snapshot, probes, as_of)


def _probes(rules: list[Rule], policy: Policy) -> list[Probe]:
    return [probe for rule in rules for probe in compile_rule(rule, policy)]


def _by_batch(partition: Partition, leads: Leads, numbers: pl.DataFrame) -> list[pl.DataFrame]:
    """Each `row`, counted from the start of its batch, with each `probe` that may fire on it."""
    pairs, row = leads.by_part[partition.part].join(numbers, on="pattern"), pl.col("row")
    return [
        pairs.filter(row >= rows.start, row < rows.stop).select(row - rows.start, "probe")
        for rows in partition.ranges
    ]
