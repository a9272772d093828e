"""Marks the findings that a suppression covers, and those that a baseline did not have."""

from datetime import UTC, datetime

import pyarrow as pa

from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import SEVERITIES
from memaudit.policy.schema.suppression import SuppressionUse
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import INTEGER, TEXT
from memaudit.snapshot.sql import literals
from memaudit.text.mask import mask

# A group keeps its id as members come and go. It is news again once it has grown past this.
GROWTH = 1.5

_ENTRIES = pa.schema(
    {
        **dict.fromkeys(("finding", "reason", "owner"), TEXT),
        "expires": pa.date32(),
        **dict.fromkeys(("rows", "users"), INTEGER),
    }
)
_STATUSES = ["expired", "outgrown", "unused", "in force"]


def _outgrown(rows: str, users: str) -> str:
    """SQL over the finding `f`. A size that was not stated covers no group."""
    return (
        f"coalesce(f.group_rows > {GROWTH} * coalesce({rows}, 0) "
        f"OR f.group_users > {GROWTH} * coalesce({users}, 0), false)"
    )


def suppression_uses(
    snapshot: Snapshot, findings: Relation, policy: Policy, as_of: datetime
) -> list[SuppressionUse]:
    """The status of each of the policy's suppressions. Those that need attention come first."""
    if not policy.suppressions:
        return []
    masked = [
        entry.model_dump() | {"reason": mask(entry.reason), "owner": mask(entry.owner)}
        for entry in policy.suppressions
    ]
    with snapshot.temporary(pa.Table.from_pylist(masked, _ENTRIES), "suppressions") as entries:
        rows = snapshot.rows(
            f"""
            FROM (
                SELECT DISTINCT e.*, f.rule_id,
                       CASE WHEN expires < $today THEN 'expired'
                            WHEN f.finding_id IS NULL THEN 'unused'
                            WHEN {_outgrown("e.rows", "e.users")} THEN 'outgrown'
                            ELSE 'in force' END AS status
                FROM {entries} e LEFT JOIN {findings} f ON f.finding_id = e.finding
            ) ORDER BY list_position({literals(_STATUSES)}, status), expires, finding
            """,
            today=as_of.astimezone(UTC).date(),
        )
    return [SuppressionUse(**row) for row in rows]


def mark_suppressed(snapshot: Snapshot, findings: Relation, uses: list[SuppressionUse]) -> Relation:
    """`findings`, with `suppressed` and its reason set by the suppressions that are in force."""
    in_force = [use.model_dump() for use in uses if use.status == "in force"]
    if not in_force:
        return findings
    entries = snapshot.keep(pa.Table.from_pylist(in_force, _ENTRIES), "in_force")
    return snapshot.view(
        f"""
        SELECT f.* REPLACE (
            e.finding NOT NULL AS suppressed, e.reason AS suppression_reason,
            e.owner AS suppression_owner, e.expires AS suppression_expires
        ) FROM {findings} f LEFT JOIN {entries} e ON e.finding = f.finding_id
        """,
        "suppressed",
    )


def mark_new(snapshot: Snapshot, findings: Relation, earlier: Relation, policy: Policy) -> Relation:
    """`findings`, with `is_new` set against the `earlier` findings of a baseline.

    A group is measured against its smallest size since it was last reported, not against
    last night's, so that it cannot creep up unnoticed.
    """
    recurring = literals(rule.id for rule in policy.rules if rule.recurring)
    ranks = literals(SEVERITIES)
    known = snapshot.keep(
        f"""
        SELECT finding_id, min(was.reported_rows) AS rows, min(was.reported_users) AS users
        FROM {findings} f JOIN {earlier} was USING (finding_id)
        WHERE NOT was.suppressed
          AND list_position({ranks}, f.severity) <= list_position({ranks}, was.severity)
          AND (f.state IS DISTINCT FROM 'live' OR was.state = 'live')
          AND NOT {_outgrown("was.reported_rows", "was.reported_users")}
          AND NOT list_contains({recurring}, f.rule_id)
        GROUP BY finding_id
        """,
        "known",
    )
    return snapshot.view(
        f"""
        SELECT f.* REPLACE (
            known.finding_id IS NULL AND NOT suppressed AS is_new,
            least(group_rows, known.rows) AS reported_rows,
            least(group_users, known.users) AS reported_users
        ) FROM {findings} f LEFT JOIN {known} known ON known.finding_id = f.finding_id
        """,
        "compared",
    )
