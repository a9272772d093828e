"""Counts what is new, known and resolved since a baseline."""

from collections import Counter, defaultdict

from memaudit.policy.schema.rule import SEVERITIES
from memaudit.reporting.summary import Summary
from memaudit.reporting.trend_models import Change, Run, Trend
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.wording import counted

RUNS_KEPT = 30

# A finding that is gone is resolved only if this scan would have seen it. Where a rule has lost
# sight of some subjects, that is known only of a memory that has left the store.
_CHANGES = """
SELECT rule_id, severity, if(is_new, 'new', 'known') AS change, count(*)
FROM {findings} WHERE NOT suppressed GROUP BY ALL
UNION ALL
SELECT rule_id, severity, CASE
           WHEN NOT list_contains($assessed::VARCHAR[], rule_id) THEN 'unassessed'
           WHEN list_contains($narrowed::VARCHAR[], rule_id) AND (subject_kind <> 'memory'
               OR subject IN (SELECT memory_id FROM memories WHERE state = 'live'))
           THEN 'unassessed' ELSE 'resolved' END AS change, count(*)
FROM {earlier} ANTI JOIN {findings} USING (finding_id) WHERE NOT suppressed GROUP BY ALL
"""


def trend(
    snapshot: Snapshot,
    findings: Relation,
    earlier: Relation,
    now: Summary,
    then: Summary,
    warnings: list[str],
) -> Trend:
    """`findings` are summarised in `now` and have `is_new`. The `earlier` are those of `then`."""
    assessed = _assessed(now)
    narrowed = [
        rule_id
        for rule_id in assessed & then.rules.keys()
        if now.rules[rule_id].not_assessed > then.rules[rule_id].not_assessed
    ]
    # Any finding may be about a record that could no longer be read.
    is_less_readable = now.problems.unreadable > then.problems.unreadable
    changes = snapshot.frame(
        _CHANGES.format(findings=findings, earlier=earlier),
        assessed=[] if is_less_readable else sorted(assessed),
        narrowed=narrowed,
    )
    by_rule: dict[str, Counter[str]] = defaultdict(Counter)
    by_severity: dict[str, Counter[str]] = defaultdict(Counter)
    for rule_id, severity, change, number in changes.rows():
        by_rule[rule_id][change] += number
        by_severity[severity][change] += number
    total = Change(**sum(by_rule.values(), Counter[str]()))
    before = then.baseline.history if then.baseline else [_run(then, None)]
    return Trend(
        snapshot_digest=then.snapshot_digest,
        policy_sha256=then.policy_sha256,
        total=total,
        severities={each: Change(**by_severity[each]) for each in reversed(SEVERITIES)},
        rules={
            rule_id: Change(**by_rule[rule_id])
            for rule_id in sorted(by_rule, key=lambda rule_id: (-by_rule[rule_id]["new"], rule_id))
        },
        history=[*before, _run(now, total)][-RUNS_KEPT:],
        warnings=warnings + _differences(now, then),
    )


def _assessed(summary: Summary) -> set[str]:
    return {id for id, result in summary.rules.items() if result.status != "not_assessed"}


def _run(summary: Summary, change: Change | None) -> Run:
    return Run(
        snapshot_digest=summary.snapshot_digest,
        as_of=summary.as_of,
        memories=summary.counts.memories,
        logged=summary.boundary.classes.attributed,
        rules_assessed=len(_assessed(summary)),
        findings=summary.counts.findings,
        new=change.new if change else None,
        resolved=change.resolved if change else None,
    )


def _differences(now: Summary, then: Summary) -> list[str]:
    warnings = []
    if lost := sorted(_assessed(then) - _assessed(now)):
        rules = counted(len(lost), "rule")
        warnings.append(f"No longer assessed: {rules} ({', '.join(lost)}).")
    if now.policy_sha256 != then.policy_sha256:
        warnings.append("The policy has changed since the baseline, which may explain a change.")
    return warnings
