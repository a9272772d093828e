"""Runs row rules over every memory and all residue, a partition to a task."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import partial

from memaudit.policy.outcome import Outcome
from memaudit.policy.row.batch import evaluate_partition
from memaudit.policy.row.partitions import partitions_of
from memaudit.policy.row.sql import compile_rule
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import Rule
from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Snapshot
from memaudit.text.secrets import known

# Each thread holds a batch and its matches.
_BYTES_A_THREAD = 500 * 10**6


def run_row_rules(
    snapshot: Snapshot, rules: list[Rule], policy: Policy, as_of: datetime
) -> Iterator[Outcome]:
    if not rules:
        return
    probes = [probe for rule in rules for probe in compile_rule(rule, policy)]
    task = known.carried(partial(evaluate_partition, probes, as_of))
    threads = max(1, min(budget().cores, budget().memory_bytes // _BYTES_A_THREAD))
    case = snapshot.folder.parent
    with closing(spread(task, partitions_of(snapshot), case, threads=threads)) as results:
        for outcomes in results:
            yield from outcomes
