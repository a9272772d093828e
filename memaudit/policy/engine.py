"""Re-scores a snapshot against a policy."""

from collections.abc import Callable, Generator
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

from memaudit.lineage.boundary.log_progress import LogMark, expose_stall
from memaudit.lineage.boundary.removed_entries import expose_removed
from memaudit.lineage.logged_owners import LOGGED_OWNERS
from memaudit.lineage.views import materialise
from memaudit.policy.findings.build import build_findings
from memaudit.policy.findings.table import RuleResult, result_of
from memaudit.policy.outcome import Outcome
from memaudit.policy.row.leads import Leads
from memaudit.policy.row.run import run_row_rules
from memaudit.policy.row.semantics import policy_conditions
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import CONDITIONS, Rule
from memaudit.policy.schema.suppression import SuppressionUse
from memaudit.policy.source_matches import SOURCE_MATCHES, source_matches
from memaudit.policy.store_rules import reads, run_store_rules
from memaudit.policy.tables import expose_policy
from memaudit.policy.triage import mark_suppressed, suppression_uses
from memaudit.runtime.progress import Progress
from memaudit.snapshot.reader import Relation, Snapshot

_OF_A_BASELINE = ("write_log_ever", "baseline_log")
_SEVERAL_USERS = """
WITH users AS NOT MATERIALIZED (
    SELECT user_id FROM memories UNION ALL SELECT user_id FROM write_sources
)
SELECT count(*) > 0 FROM (
    FROM users WHERE user_id <> (FROM users WHERE user_id NOT NULL LIMIT 1) LIMIT 1
)
"""


class Evaluation(NamedTuple):
    """`results` has every rule of the policy, in its order, whether or not it could run."""

    findings: Relation
    results: dict[str, RuleResult]
    suppressions: list[SuppressionUse]


def evaluate(
    snapshot: Snapshot,
    policy: Policy,
    as_of: datetime,
    on_rule: Callable[[int, int], None] = lambda done, total: None,
    stalled: LogMark | None = None,
    progress: Progress = lambda *_: None,
    removed: Relation | None = None,
    leads: Leads | None = None,
) -> Evaluation:
    """The lineage views and `coverage` must exist, and `findings` must not: no rule may read it."""
    materialise(snapshot, "write_sources")
    snapshot.db.execute(f"CREATE OR REPLACE MACRO as_of() AS '{as_of.isoformat()}'::TIMESTAMPTZ")
    expose_policy(snapshot, policy)
    expose_stall(snapshot, stalled)
    expose_removed(snapshot, removed)
    snapshot.define("logged_owners", LOGGED_OWNERS)

    holds = _conditions(snapshot, policy)
    holds["write_log_ever"] = holds["write_log"] or stalled is not None
    holds["baseline_log"] = removed is not None
    live = snapshot.value("SELECT count(*) FROM memories WHERE state = 'live'")
    skipped = {
        rule.id: result_of(rule, not_assessed=live, reason=reason)
        for rule in policy.rules
        if (reason := _why_not(rule, policy, snapshot, holds))
    }
    runnable = [rule for rule in policy.rules if rule.id not in skipped]
    row_rules = [rule for rule in runnable if rule.row]
    total = len(policy.rules)
    if any(reads(rule, SOURCE_MATCHES) for rule in runnable):
        snapshot.publish(source_matches(snapshot, row_rules, policy, as_of), SOURCE_MATCHES)

    def run_rules() -> Generator[Outcome, None, None]:
        yield from run_store_rules(snapshot, [rule for rule in runnable if rule.store])
        on_rule(total - len(row_rules), total)
        yield from run_row_rules(snapshot, row_rules, policy, as_of, leads)
        for rule in runnable:
            if rule.classifier:
                from memaudit.policy.classifier import run_classifier

                yield from run_classifier(snapshot, rule, progress)

    with closing(run_rules()) as outcomes:  # So that a failure stops the workers at once.
        found = build_findings(snapshot, runnable, outcomes)
    uses = suppression_uses(snapshot, found.rows, policy, as_of)
    findings = mark_suppressed(snapshot, found.rows, uses)
    results = skipped | _with_suppressed(snapshot, findings, found.results)
    on_rule(total, total)
    return Evaluation(findings, {rule.id: results[rule.id] for rule in policy.rules}, uses)


def _with_suppressed(
    snapshot: Snapshot, findings: Relation, results: dict[str, RuleResult]
) -> dict[str, RuleResult]:
    counts = snapshot.frame(f"SELECT rule_id, count(*) FROM {findings} WHERE suppressed GROUP BY 1")
    return results | {
        rule_id: results[rule_id].model_copy(update={"suppressed": number})
        for rule_id, number in counts.rows()
    }


def _conditions(snapshot: Snapshot, policy: Policy) -> dict[str, bool]:
    return {
        "write_log": snapshot.value("SELECT EXISTS (FROM writes WHERE basis = 'log')"),
        "lineage_from": snapshot.value("SELECT lineage_from() IS NOT NULL"),
        "several_users": snapshot.value(_SEVERAL_USERS),
        "conversations": snapshot.manifest.rows("events") > 0,
        "recalls": snapshot.manifest.rows("recalls") > 0,
        **policy_conditions(policy),
    }


def _why_not(rule: Rule, policy: Policy, snapshot: Snapshot, holds: dict[str, bool]) -> str | None:
    if rule.id in policy.disabled:
        return "the policy disables it"
    is_empty = not any(snapshot.manifest.rows(table) for table in ("memories", "writes", "residue"))
    if is_empty and not any(holds[need] for need in _OF_A_BASELINE if need in rule.needs):
        return "the store is empty"
    for need in rule.needs:
        if need in CONDITIONS:
            if not holds[need]:
                return CONDITIONS[need]
            continue
        table, column = need.split(".")
        # A row rule judges each row by its own columns, and may still find something in residue.
        in_residue = rule.store is None and snapshot.manifest.supplies("residue", column)
        if not (snapshot.manifest.supplies(table, column) or in_residue):
            return f"the store supplies no {need}"
    return None
