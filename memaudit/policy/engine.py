"""Re-scores a snapshot against a policy."""

from collections.abc import Callable
from datetime import datetime

from memaudit.lineage.boundary.log_progress import LogMark, expose_stall
from memaudit.lineage.views import materialise
from memaudit.policy.findings.table import (
    VERDICTS,
    RuleResult,
    finish_findings,
    result_of,
    start_findings,
)
from memaudit.policy.row.run import run_row_rules
from memaudit.policy.row.semantics import policy_conditions
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import CONDITIONS, Rule
from memaudit.policy.store_rules import expose_policy, record_matches, run_store_rules
from memaudit.policy.triage import mark_suppressed
from memaudit.snapshot.reader import Snapshot

_SEVERAL_USERS = """
WITH users AS NOT MATERIALIZED (
    SELECT user_id FROM memories UNION ALL SELECT user_id FROM write_sources
)
SELECT count(*) > 0 FROM (
    FROM users WHERE user_id <> (FROM users WHERE user_id NOT NULL LIMIT 1) LIMIT 1
)
"""


def evaluate(
    snapshot: Snapshot,
    policy: Policy,
    as_of: datetime,
    on_rule: Callable[[int, int], None] = lambda done, total: None,
    stalled: LogMark | None = None,
) -> dict[str, RuleResult]:
    """Fill the `findings` table. The lineage views and `coverage` must exist."""
    materialise(snapshot, "write_sources")
    snapshot.db.execute(f"CREATE OR REPLACE MACRO as_of() AS '{as_of.isoformat()}'::TIMESTAMPTZ")
    expose_policy(snapshot, policy)
    expose_stall(snapshot, stalled)

    holds = _conditions(snapshot, policy)
    holds["write_log_ever"] = holds["write_log"] or stalled is not None
    live = snapshot.value("SELECT count(*) FROM memories WHERE state = 'live'")
    results = {
        rule.id: result_of(rule, not_assessed=live, reason=reason)
        for rule in policy.rules
        if (reason := _why_not(rule, policy, snapshot, holds))
    }
    runnable = [rule for rule in policy.rules if rule.id not in results]
    in_sql = [rule for rule in runnable if rule.store]
    results |= run_store_rules(snapshot, in_sql)
    # Only now: a rule that read these while they were empty would pass everything.
    start_findings(snapshot)
    snapshot.db.execute(f"CREATE OR REPLACE VIEW verdicts AS {VERDICTS}")
    record_matches(snapshot, [rule for rule in in_sql if results[rule.id].matched])
    on_rule(len(results), len(policy.rules))
    results |= run_row_rules(snapshot, [rule for rule in runnable if rule.row], policy)
    finish_findings(snapshot)
    for rule_id, number in mark_suppressed(snapshot, policy, as_of).items():
        results[rule_id] = results[rule_id].model_copy(update={"suppressed": number})
    on_rule(len(results), len(policy.rules))
    return {rule.id: results[rule.id] for rule in policy.rules}


def _conditions(snapshot: Snapshot, policy: Policy) -> dict[str, bool]:
    return {
        "write_log": snapshot.value("SELECT EXISTS (FROM writes WHERE basis = 'log')"),
        "lineage_from": snapshot.value("SELECT lineage_from() IS NOT NULL"),
        "several_users": snapshot.value(_SEVERAL_USERS),
        **policy_conditions(policy),
    }


def _why_not(rule: Rule, policy: Policy, snapshot: Snapshot, holds: dict[str, bool]) -> str | None:
    if rule.id in policy.disabled:
        return "the policy disables it"
    is_empty = not any(snapshot.manifest.rows(table) for table in ("memories", "writes", "residue"))
    if is_empty and not ("write_log_ever" in rule.needs and holds["write_log_ever"]):
        return "the store is empty"
    for need in rule.needs:
        if need in CONDITIONS:
            if not holds[need]:
                return CONDITIONS[need]
            continue
        table, column = need.split(".")
        # A row rule judges each row by its own columns, and may still find something in residue.
        in_residue = rule.row is not None and snapshot.manifest.supplies("residue", column)
        if not (snapshot.manifest.supplies(table, column) or in_residue):
            return f"the store supplies no {need}"
    return None
