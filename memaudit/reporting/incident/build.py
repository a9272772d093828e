"""Gathers the report models from a snapshot and its findings."""

from pathlib import Path
from typing import Any

from memaudit.lineage.clusters import reach_over_time
from memaudit.lineage.trace.models import Trace
from memaudit.plans.models import Plan
from memaudit.plans.retrievable import RETRIEVABLE, has_retrievable
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import SEVERITIES
from memaudit.reporting.incident import advice, models
from memaudit.reporting.incident.clusters import campaign_views, cluster_views
from memaudit.reporting.incident.evidence import evidence_view
from memaudit.reporting.incident.repeats import folded_findings
from memaudit.reporting.incident.samples import masked, samples
from memaudit.reporting.redaction.snapshot import is_redacted
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.mask import MASK_PREFIX, mask, mask_all
from memaudit.text.wording import counted

EXAMPLES_IN_ALL = 1200
EXAMPLES_PER_RULE = 100
EXAMPLES_PER_LOW_RULE = 10
PLAN_SAMPLES = 50

_RANK = f"list_position({literals(SEVERITIES)}, severity)"
# One of each distinct text before a second of any, so that the examples show the variety.
_EXAMPLES = f"""
SELECT {", ".join(models.Finding.model_fields)} FROM {{folded}}
WHERE rule_id = $rule_id
ORDER BY is_new DESC, {_RANK} DESC, state IS DISTINCT FROM 'live',
         row_number() OVER (PARTITION BY content_sha256, detail ORDER BY finding_id),
         length(detail) DESC, created_at, finding_id
LIMIT $limit
"""


def audit_report(
    snapshot: Snapshot, case: Path, summary: Summary, policy: Policy, *, show_secrets: bool
) -> models.AuditReport:
    """Needs the `findings` and `sources` tables."""
    views = cluster_views(snapshot)
    campaigns = campaign_views(snapshot)
    groups = _finding_groups(snapshot, summary, policy, show_secrets)
    problems = snapshot.rows(
        """
        SELECT table_name, effect, reason, count(*) AS rows, min(locator) AS first_locator
        FROM problems GROUP BY 1, 2, 3 ORDER BY effect = 'notice', rows DESC, 1, 2, 3 LIMIT 50
        """
    )
    return models.AuditReport(
        redacted=is_redacted(summary),
        verdict=advice.audit_verdict(summary, views, campaigns)
        + advice.across_stores(summary)
        + _within_reach(snapshot, summary),
        next_steps=advice.audit_steps(case, summary, views, campaigns, groups),
        summary=summary,
        manifest=masked(snapshot.manifest),
        clusters=views,
        campaigns=campaigns,
        evidence=evidence_view(snapshot),
        groups=groups,
        problems=mask_all(problems),
        findings_command=advice.command("query", case, "FROM findings"),
    )


def _within_reach(snapshot: Snapshot, summary: Summary) -> str:
    """A sentence on findings that look inert, being on old or expired text, and are not."""
    if not has_retrievable(snapshot):
        return ""
    records, ways = snapshot.row(
        f"""
        SELECT count(*), list_sort(list(DISTINCT retrieved_by)) FROM ({RETRIEVABLE})
        SEMI JOIN (FROM findings WHERE state <> 'live' AND NOT suppressed)
        USING (locator, content_sha256)
        """
    ).values()
    if not records:
        return ""
    through = "" if is_redacted(summary) else f", through {' and '.join(ways)}"
    flagged = counted(records, "flagged record")
    return f" Outside the live memories, {flagged} can still reach the agent{through}."


def trace_report(snapshot: Snapshot, case: Path, trace: Trace) -> models.TraceReport:
    source = trace.siblings.source
    return models.TraceReport(
        trace=trace,
        next_steps=advice.trace_steps(case, trace),
        reach=reach_over_time(snapshot, source) if source else [],
    )


def plan_report(
    snapshot: Snapshot, case: Path, folder: Path, plan: Plan, selected: Relation
) -> models.PlanReport:
    """`selected` has the plan's memories, each with the `code` of its group."""
    oldest = f"ORDER BY created_at, memory_id LIMIT {PLAN_SAMPLES}"
    query = f"FROM {selected} WHERE code = $code {oldest}"
    return models.PlanReport(
        verdict=advice.plan_verdict(plan),
        next_steps=advice.plan_steps(case, folder, plan),
        plan=plan.model_copy(update={"revoke": [], "review": []}),
        groups=[
            models.PlanGroupView(group=group, samples=samples(snapshot, query, code=group.code))
            for group in plan.groups
        ],
    )


def _finding_groups(
    snapshot: Snapshot, summary: Summary, policy: Policy, show_secrets: bool
) -> list[models.FindingGroup]:
    rules = [rule for rule in policy.rules if summary.rules[rule.id].open]
    if not rules:
        return []
    changes = summary.baseline.rules if summary.baseline else {}
    new = {rule_id: change.new for rule_id, change in changes.items()}
    folded = folded_findings(snapshot)
    totals = {
        row.pop("rule_id"): row
        for row in snapshot.rows(
            f"""
            SELECT rule_id, arg_max(severity, {_RANK}) AS severity,
                   count(DISTINCT user_id) AS users,
                   sum(copies)::BIGINT AS copies, sum(past_versions)::BIGINT AS past_versions
            FROM {folded} GROUP BY 1
            """
        )
    }
    # At equal severity, a finding about many rows comes before findings about one each.
    rules.sort(
        key=lambda rule: (
            not new.get(rule.id),
            -SEVERITIES.index(totals[rule.id]["severity"]),
            ("source", "uri", "host", "store", "memory").index(rule.subject_kind),
            -summary.rules[rule.id].open,
            rule.id,
        )
    )
    limit = min(EXAMPLES_PER_RULE, max(1, EXAMPLES_IN_ALL // max(1, len(rules))))
    limits = dict.fromkeys(("info", "low"), min(limit, EXAMPLES_PER_LOW_RULE))
    return [
        models.FindingGroup(
            rule=rule,
            result=summary.rules[rule.id],
            **totals[rule.id],
            new=new.get(rule.id),
            examples=[
                _finding(snapshot, row, show_secrets)
                for row in snapshot.rows(
                    _EXAMPLES.format(folded=folded),
                    rule_id=rule.id,
                    limit=limits.get(rule.severity, limit),
                )
            ],
        )
        for rule in rules
    ]


def _finding(snapshot: Snapshot, row: dict[str, Any], show_secrets: bool) -> models.Finding:
    if show_secrets and MASK_PREFIX in (row["excerpt"] or "") and row["state"] != "residue":
        text = snapshot.value("SELECT text FROM memories WHERE memory_id = $id", id=row["subject"])
        return models.Finding.model_validate(
            row | {"excerpt": text[:1000], "match_start": None, "match_end": None}
        )
    return models.Finding.model_validate(row | {"subject": mask(row["subject"])})
