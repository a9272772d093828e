"""Runs row rules over every memory and all residue, share by share, and gathers what they find."""

from collections import Counter
from contextlib import closing
from functools import partial

import polars as pl

from memaudit.policy.findings.shared_secrets import SecretPlaces, finds_secrets
from memaudit.policy.findings.table import RuleResult, add_findings, result_of
from memaudit.policy.row.batch import judge
from memaudit.policy.row.partitions import shares_of
from memaudit.policy.row.sql import compile_rule
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import Rule
from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Snapshot

# Each call of add_findings has a fixed cost, and each thread holds a batch and its findings.
_FINDINGS_AT_ONCE = 20_000
_BYTES_A_THREAD = 500 * 10**6


def run_row_rules(snapshot: Snapshot, rules: list[Rule], policy: Policy) -> dict[str, RuleResult]:
    if not rules:
        return {}
    probes = [probe for rule in rules for probe in compile_rule(rule, policy)]
    judge_share = partial(judge, probes, snapshot.value("SELECT as_of()::VARCHAR"))
    threads = max(1, min(budget().cores, budget().memory_bytes // _BYTES_A_THREAD))
    in_scope: Counter[str] = Counter()
    assessed: Counter[str] = Counter()
    gathered = {rule.id: _Gathered(snapshot, rule) for rule in rules}
    case = snapshot.folder.parent
    with closing(spread(judge_share, shares_of(snapshot), case, threads=threads)) as results:
        for judged in results:
            in_scope += judged.in_scope
            assessed += judged.assessed
            for rule_id, batches in judged.findings.items():
                for found in batches:
                    gathered[rule_id].add(found)
    return {name: each.finish(in_scope[name], assessed[name]) for name, each in gathered.items()}


class _Gathered:
    """The findings of one rule, on their way into the `findings` table."""

    def __init__(self, snapshot: Snapshot, rule: Rule) -> None:
        self._snapshot, self._rule = snapshot, rule
        self._secrets = SecretPlaces(snapshot, rule.id) if finds_secrets(rule) else None
        self._waiting: list[pl.DataFrame] = []
        self._matched = 0

    def add(self, found: pl.DataFrame) -> None:
        if found.is_empty():
            return
        self._matched += len(found)
        self._waiting.append(found)
        if sum(map(len, self._waiting)) >= _FINDINGS_AT_ONCE:
            self._flush()

    def finish(self, in_scope: int, assessed: int) -> RuleResult:
        self._flush()
        if self._secrets and self._matched > 1:
            self._secrets.note_shared()
        return result_of(
            self._rule,
            matched=self._matched,
            passed=assessed - self._matched,
            not_assessed=in_scope - assessed,
        )

    def _flush(self) -> None:
        if self._waiting:
            found, self._waiting = pl.concat(self._waiting), []
            if self._secrets:
                self._secrets.add(found)
            add_findings(self._snapshot, self._rule, found.drop("text", strict=False))
