"""Builds a plan and its files from a snapshot."""

import hashlib
import json

from memaudit.plans import impact
from memaudit.plans.models import REASONS, ForReview, Group, LikelySource, Plan, Selector
from memaudit.plans.renderers import Renderers, apart, render
from memaudit.plans.renderers.base import Content
from memaudit.plans.select.request import Filters, Request
from memaudit.plans.select.selection import Selection, is_for
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask
from memaudit.text.wording import counted
from memaudit.version import __version__

_SOURCES_NAMED = 3


def build_plan(
    snapshot: Snapshot,
    request: Request,
    selection: Selection,
    copies: Relation,
    renderers: Renderers,
) -> tuple[Plan, dict[str, Content]]:
    """The plan, and the content of its other files."""
    targets = snapshot.view(f"SELECT * EXCLUDE (code) FROM {selection.targets}", "revoked")
    revoke = snapshot.frame(f"SELECT memory_id FROM {targets} ORDER BY 1").to_series().to_list()
    identity = json.dumps([snapshot.digest, request.delete, revoke])
    plan_id = hashlib.sha256(identity.encode()).hexdigest()[:16]
    rendered = render(renderers, snapshot, targets, copies, plan_id, delete=request.delete)
    scripts = list(apart(rendered))
    methods = [each.method for each in scripts]
    indicators = impact.indicators(snapshot, selection.source_writes)
    own = impact.own_indicators(snapshot, request, selection)
    files = {name: content for each in scripts for name, content in each.files.items()}
    files |= impact.indicator_files(indicators, own, plan_id)
    cleared = [place for each in scripts for place in each.clears]
    files["affected_users.csv"] = impact.affected_users(snapshot, selection)
    files["timeline.csv"] = impact.timeline(snapshot, selection)
    likely = impact.likely_sources(snapshot, selection)
    plan = Plan(
        plan_id=plan_id,
        tool_version=__version__,
        snapshot_digest=snapshot.digest,
        snapshot_at=snapshot.manifest.started_at,
        stores=[store.location for store in snapshot.manifest.stores],
        selectors=_masked(selection.selectors),
        filters=_masked(_spelled(request.filters)),
        memories_in_store=snapshot.manifest.rows("memories"),
        users=snapshot.value(f"SELECT count(DISTINCT user_id) FROM {targets}"),
        groups=_groups(snapshot, selection.rows),
        indicators=indicators,
        other_versions=impact.other_versions(snapshot, selection),
        likely_sources=likely,
        dialect=next((each.dialect for each in scripts if each.dialect), None),
        methods=methods,
        files=list(files),
        warnings=[
            *(text for method in methods for text in method.warnings),
            *impact.left_retrievable(snapshot, copies, cleared),
            *map(_falls_short, likely[:_SOURCES_NAMED]),
            *_damage(snapshot),
        ],
        out_of_reach=impact.out_of_reach(
            snapshot,
            selection.targets,
            cleared,
            [text for method in methods for text in method.leaves],
        ),
        secrets_to_rotate=list(impact.secrets_to_rotate(snapshot, targets)),
        restorable=impact.restorable(snapshot, selection),
        revoke=revoke,
        review=_for_review(snapshot, selection.rows),
    )
    return plan, files


def _spelled(filters: Filters) -> list[Selector]:
    instants = {"since": filters.since, "until": filters.until}
    values = {"user": filters.users, "tenant": filters.tenants, "exclude": filters.exclude}
    values |= {kind: [instant.isoformat()] for kind, instant in instants.items() if instant}
    return [Selector(kind=kind, value=value) for kind, own in values.items() for value in own]


def _masked(selectors: list[Selector]) -> list[Selector]:
    return [each.model_copy(update={"value": mask(each.value)}) for each in selectors]


def _falls_short(source: LikelySource) -> str:
    name = source.uri or f"The tool result {source.source_sha256}"
    return (
        f"{name} accounts for {source.targets:,} of the selected memories, and for "
        f"{len(source.left):,} more that this plan leaves live. That is inferred."
    )


def _damage(snapshot: Snapshot) -> list[str]:
    lost = sum(table.seen - table.rows for table in snapshot.manifest.tables.values())
    return (
        [f"{counted(lost, 'record')} could not be read, and may belong in this plan."]
        if lost
        else []
    )


def _groups(snapshot: Snapshot, selected: Relation) -> list[Group]:
    rows = snapshot.rows(
        "SELECT code, count(*) AS rows, count(DISTINCT user_id) AS users "
        f"FROM {selected} GROUP BY code"
    )
    counts = {row["code"]: row for row in rows}
    groups = [
        Group(disposition=disposition, grade=grade, reason=says, **counts[code])
        for code, (disposition, grade, says) in REASONS.items()
        if code in counts
    ]
    return sorted(groups, key=lambda group: ("revoke", "review", "leave").index(group.disposition))


def _for_review(snapshot: Snapshot, selected: Relation) -> list[ForReview]:
    rows = snapshot.frame(
        f"SELECT memory_id, code FROM {selected} WHERE {is_for('review')} ORDER BY memory_id"
    )
    return [
        ForReview(memory_id=memory_id, reason=REASONS[code].says, code=code)
        for memory_id, code in zip(mask_column(rows["memory_id"]), rows["code"], strict=True)
    ]
