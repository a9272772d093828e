"""Builds a plan and its files from a snapshot."""

import hashlib
import json

from memaudit.plans import impact
from memaudit.plans.impact import TARGETS
from memaudit.plans.models import (
    REASONS,
    ForReview,
    Group,
    OtherVersions,
    Plan,
    Selector,
    codes_for,
)
from memaudit.plans.renderers import Renderers, render
from memaudit.plans.renderers.base import Content
from memaudit.plans.select.request import Filters, Request
from memaudit.plans.select.selection import select_rows
from memaudit.plans.select.selectors import Selection
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask, mask_all
from memaudit.text.wording import counted
from memaudit.version import __version__

_OTHER_VERSIONS = """
SELECT page AS uri, list(DISTINCT source_sha256 ORDER BY source_sha256) AS sources,
       count(DISTINCT memory_id) AS rows, count(DISTINCT user_id) AS users
FROM write_sources
WHERE page IN (SELECT page FROM hits) AND decision = 'admit' AND source_sha256 NOT NULL
  AND source_sha256 NOT IN (SELECT source_sha256 FROM hits WHERE source_sha256 NOT NULL)
GROUP BY page ORDER BY rows DESC, page
"""


def build_plan(
    snapshot: Snapshot, request: Request, selection: Selection, renderers: Renderers
) -> tuple[Plan, dict[str, Content]]:
    """The plan, and the content of its other files. Leaves the `selected` table behind."""
    selection.add(request)
    select_rows(snapshot, selection, request)
    restorable = impact.restorable(snapshot)
    targets = snapshot.frame(f"SELECT * EXCLUDE (code) FROM {TARGETS} ORDER BY memory_id")
    revoke = targets["memory_id"].to_list()
    identity = json.dumps([snapshot.digest, request.delete, revoke])
    plan_id = hashlib.sha256(identity.encode()).hexdigest()[:16]
    scripts = list(render(renderers, snapshot, targets, plan_id, delete=request.delete))
    methods = [each.method for each in scripts]
    indicators = impact.indicators(snapshot)
    files = {name: content for each in scripts for name, content in each.files.items()}
    files |= impact.indicator_files(indicators, plan_id)
    files["affected_users.csv"] = impact.affected_users(snapshot)
    files["timeline.csv"] = impact.timeline(snapshot)
    plan = Plan(
        plan_id=plan_id,
        tool_version=__version__,
        snapshot_digest=snapshot.digest,
        snapshot_at=snapshot.manifest.started_at,
        stores=[store.location for store in snapshot.manifest.stores],
        selectors=_masked(selection.selectors),
        filters=_masked(_spelled(request.filters)),
        memories_in_store=snapshot.manifest.rows("memories"),
        users=targets["user_id"].drop_nulls().n_unique(),
        groups=_groups(snapshot),
        indicators=indicators,
        other_versions=[OtherVersions(**mask_all(row)) for row in snapshot.rows(_OTHER_VERSIONS)],
        dialect=next((each.dialect for each in scripts if each.dialect), None),
        methods=methods,
        files=list(files),
        warnings=[text for method in methods for text in method.warnings] + _damage(snapshot),
        out_of_reach=impact.out_of_reach(
            snapshot, [text for method in methods for text in method.leaves]
        ),
        secrets_to_rotate=impact.secrets_to_rotate(targets),
        restorable=restorable,
        revoke=revoke,
        review=_for_review(snapshot),
    )
    return plan, files


def _spelled(filters: Filters) -> list[Selector]:
    instants = {"since": filters.since, "until": filters.until}
    values = {"user": filters.users, "tenant": filters.tenants, "exclude": filters.exclude}
    values |= {kind: [instant.isoformat()] for kind, instant in instants.items() if instant}
    return [Selector(kind=kind, value=value) for kind, own in values.items() for value in own]


def _masked(selectors: list[Selector]) -> list[Selector]:
    return [each.model_copy(update={"value": mask(each.value)}) for each in selectors]


def _damage(snapshot: Snapshot) -> list[str]:
    lost = sum(table.seen - table.rows for table in snapshot.manifest.tables.values())
    return (
        [f"{counted(lost, 'record')} could not be read, and may belong in this plan."]
        if lost
        else []
    )


def _groups(snapshot: Snapshot) -> list[Group]:
    rows = snapshot.rows(
        "SELECT code, count(*) AS rows, count(DISTINCT user_id) AS users FROM selected GROUP BY 1"
    )
    counts = {row["code"]: row for row in rows}
    groups = [
        Group(disposition=disposition, grade=grade, reason=says, **counts[code])
        for code, (disposition, grade, says) in REASONS.items()
        if code in counts
    ]
    return sorted(groups, key=lambda group: ("revoke", "review", "leave").index(group.disposition))


def _for_review(snapshot: Snapshot) -> list[ForReview]:
    rows = snapshot.frame(
        "SELECT memory_id, code FROM selected WHERE list_contains($codes, code) ORDER BY memory_id",
        codes=codes_for("review"),
    )
    return [
        ForReview(memory_id=memory_id, reason=REASONS[code].says, code=code)
        for memory_id, code in zip(mask_column(rows["memory_id"]), rows["code"], strict=True)
    ]
