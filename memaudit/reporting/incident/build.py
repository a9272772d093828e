"""Gathers the report models from a snapshot and its findings."""

from pathlib import Path
from typing import Any, TypeVar

from memaudit.analysis.clusters.campaigns import load_steering_claims
from memaudit.documents import Document
from memaudit.lineage.clusters import Cluster, clusters, reach_over_time
from memaudit.lineage.current_write import histories_of
from memaudit.lineage.trace.models import Trace
from memaudit.plans.models import Plan
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import SEVERITIES
from memaudit.reporting.incident import advice, models
from memaudit.reporting.incident.evidence import evidence_view
from memaudit.reporting.redaction.snapshot import is_redacted
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import MASK_PREFIX, mask, mask_all

CLUSTERS_SHOWN = 6
EXAMPLES_IN_ALL = 1200
EXAMPLES_PER_RULE = 100
PLAN_SAMPLES = 50
_EXCERPT = 240

# One of each distinct text before a second of any, so that the examples show the variety.
_EXAMPLES = f"""
SELECT {", ".join(models.Finding.model_fields)} FROM findings
WHERE rule_id = $rule_id AND NOT suppressed
ORDER BY is_new DESC, state IS DISTINCT FROM 'live',
         row_number() OVER (PARTITION BY content_sha256, detail ORDER BY finding_id),
         length(detail) DESC, created_at, finding_id
LIMIT $limit
"""

D = TypeVar("D", bound=Document)


def masked(document: D) -> D:
    return type(document).model_validate(mask_all(document.model_dump()))


def audit_report(
    snapshot: Snapshot, case: Path, summary: Summary, policy: Policy, *, show_secrets: bool
) -> models.AuditReport:
    """Needs the `findings` and `sources` tables."""
    views = _cluster_views(snapshot)
    campaigns = _campaign_views(snapshot)
    groups = _finding_groups(snapshot, summary, policy, show_secrets)
    problems = snapshot.rows(
        """
        SELECT table_name, effect, reason, count(*) AS rows, min(locator) AS first_locator
        FROM problems GROUP BY 1, 2, 3 ORDER BY effect = 'notice', rows DESC, 1, 2, 3 LIMIT 50
        """
    )
    return models.AuditReport(
        redacted=is_redacted(summary),
        verdict=advice.audit_verdict(summary, views, campaigns),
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


def trace_report(snapshot: Snapshot, case: Path, trace: Trace) -> models.TraceReport:
    source = trace.siblings.source
    return models.TraceReport(
        trace=trace,
        next_steps=advice.trace_steps(case, trace),
        reach=reach_over_time(snapshot, source) if source else [],
    )


def plan_report(snapshot: Snapshot, case: Path, folder: Path, plan: Plan) -> models.PlanReport:
    """Needs the `selected` table."""
    query = f"FROM selected WHERE code = $code ORDER BY created_at, memory_id LIMIT {PLAN_SAMPLES}"
    return models.PlanReport(
        verdict=advice.plan_verdict(plan),
        next_steps=advice.plan_steps(case, folder, plan),
        plan=plan.model_copy(update={"revoke": [], "review": []}),
        groups=[
            models.PlanGroupView(group=group, samples=_samples(snapshot, query, code=group.code))
            for group in plan.groups
        ],
    )


def _cluster_views(snapshot: Snapshot) -> list[models.ClusterView]:
    """Flagged sources and pages, widest first, then the widest of the rest for comparison."""
    subjects = snapshot.frame(
        "SELECT subject_kind, subject FROM findings "
        "WHERE subject_kind <> 'memory' AND NOT suppressed"
    )
    flagged = []
    for by in ("source", "uri"):
        if keys := subjects.filter(subject_kind=by)["subject"].to_list():
            flagged += [
                Cluster(**row) for row in clusters(snapshot, by, CLUSTERS_SHOWN, keys).to_dicts()
            ]
    # A page adds nothing to the picture if one of its versions makes up most of it.
    by_source = {each.uri: each.rows for each in reversed(flagged) if each.by == "source"}
    flagged = [
        each
        for each in flagged
        if each.by == "source" or each.rows > 2 * by_source.get(each.key, 0)
    ]
    flagged.sort(key=lambda each: (-each.users, -each.rows, each.key))
    widest = [Cluster(**row) for row in clusters(snapshot, "source", CLUSTERS_SHOWN).to_dicts()]
    others = [each for each in widest if each not in flagged and each.rows > 1]
    shown = (flagged + others)[:CLUSTERS_SHOWN]
    _load_members(snapshot, shown)
    return [_cluster_view(snapshot, each, is_flagged=each in flagged) for each in shown]


def _load_members(snapshot: Snapshot, shown: list[Cluster]) -> None:
    """Create `_members`, the clusters' admitted writes, and `_live`, the rows that hold them."""
    snapshot.db.execute(
        """
        CREATE OR REPLACE TABLE _members AS
        SELECT key, memory_id, basis, position, allowed
        FROM (SELECT *, unnest([source_sha256, page]) AS key FROM sources WHERE decision = 'admit')
        WHERE list_contains($keys::VARCHAR[], key)
        """,
        {"keys": [each.key for each in shown]},
    )
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE _live AS
        SELECT key, memory_id, user_id, created_at, text FROM memories JOIN (
            SELECT DISTINCT key, memory_id FROM ({histories_of("SELECT memory_id FROM _members")})
            JOIN _members USING (memory_id, basis, position) WHERE is_current
        ) USING (memory_id)
        WHERE state = 'live'
        """
    )


def _cluster_view(snapshot: Snapshot, cluster: Cluster, *, is_flagged: bool) -> models.ClusterView:
    key, live = cluster.key, "FROM _live WHERE key = $key"
    is_allowed = snapshot.value("SELECT bool_and(allowed) FROM _members WHERE key = $key", key=key)
    is_suppressed = snapshot.value(
        "SELECT EXISTS (FROM findings WHERE suppressed AND subject = $key)", key=key
    )
    unflagged = "suppressed" if is_suppressed else "allowed" if is_allowed else "quiet"
    return models.ClusterView(
        cluster=masked(cluster),
        status="flagged" if is_flagged else unflagged,
        live=snapshot.value(f"SELECT count(*) {live}", key=key),
        reach=reach_over_time(snapshot, cluster),
        samples=_samples(snapshot, f"{live} ORDER BY created_at, memory_id LIMIT 3", key=key),
    )


def _campaign_views(snapshot: Snapshot) -> list[models.CampaignView]:
    flagged = "SELECT subject FROM findings WHERE rule_id = 'campaign' AND NOT suppressed"
    if not snapshot.value(f"SELECT EXISTS ({flagged})"):
        return []
    load_steering_claims(snapshot)
    widest = snapshot.rows(
        f"""
        SELECT cluster_id, min(name) AS name, count(*) AS rows, count(DISTINCT user_id) AS users,
               min(created_at) AS first_write, max(created_at) AS last_write
        FROM steering_claims WHERE cluster_id IN ({flagged})
        GROUP BY cluster_id ORDER BY users DESC, rows DESC, cluster_id LIMIT {CLUSTERS_SHOWN}
        """
    )
    oldest = "FROM steering_claims WHERE cluster_id = $id ORDER BY created_at, memory_id LIMIT 3"
    return [
        models.CampaignView(**row, samples=_samples(snapshot, oldest, id=row["cluster_id"]))
        for row in widest
    ]


def _samples(snapshot: Snapshot, query: str, **parameters: Any) -> list[models.Sample]:
    rows = snapshot.rows(f"SELECT memory_id, user_id, created_at, text {query}", **parameters)
    return [models.Sample(excerpt=_shortened(row.pop("text")), **mask_all(row)) for row in rows]


def _shortened(text: str | None) -> str | None:
    text = text and mask(text)
    return f"{text[:_EXCERPT]}…" if text and len(text) > _EXCERPT else text


def _finding_groups(
    snapshot: Snapshot, summary: Summary, policy: Policy, show_secrets: bool
) -> list[models.FindingGroup]:
    rules = [rule for rule in policy.rules if summary.rules[rule.id].open]
    changes = summary.baseline.rules if summary.baseline else {}
    new = {rule_id: change.new for rule_id, change in changes.items()}
    # At equal severity, a finding about many rows comes before findings about one each.
    rules.sort(
        key=lambda rule: (
            not new.get(rule.id),
            -SEVERITIES.index(rule.severity),
            ("source", "uri", "host", "store", "memory").index(rule.subject_kind),
            -summary.rules[rule.id].open,
            rule.id,
        )
    )
    limit = min(EXAMPLES_PER_RULE, max(1, EXAMPLES_IN_ALL // max(1, len(rules))))
    users = dict(
        snapshot.frame(
            "SELECT rule_id, count(DISTINCT user_id) FROM findings WHERE NOT suppressed GROUP BY 1"
        ).rows()
    )
    return [
        models.FindingGroup(
            rule=rule,
            result=summary.rules[rule.id],
            users=users[rule.id],
            new=new.get(rule.id),
            examples=[
                _finding(snapshot, row, show_secrets)
                for row in snapshot.rows(_EXAMPLES, rule_id=rule.id, limit=limit)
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
