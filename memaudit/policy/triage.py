"""Marks the findings that a suppression covers, and those that a baseline did not have."""

from datetime import UTC, datetime

import pyarrow as pa

from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import SEVERITIES
from memaudit.policy.schema.suppression import SuppressionUse
from memaudit.snapshot.reader import Snapshot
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


def mark_suppressed(snapshot: Snapshot, policy: Policy, as_of: datetime) -> dict[str, int]:
    """Returns the number suppressed under each rule."""
    if not policy.suppressions:
        return {}
    entries = [
        entry.model_dump() | {"reason": mask(entry.reason), "owner": mask(entry.owner)}
        for entry in policy.suppressions
    ]
    snapshot.load("_entries", pa.Table.from_pylist(entries, _ENTRIES))
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE _suppressions AS
        SELECT DISTINCT e.*, f.rule_id,
               CASE WHEN expires < $today THEN 'expired'
                    WHEN f.finding_id IS NULL THEN 'unused'
                    WHEN {_outgrown("e.rows", "e.users")} THEN 'outgrown'
                    ELSE 'in force' END AS status
        FROM _entries e LEFT JOIN findings f ON f.finding_id = e.finding
        """,
        {"today": as_of.astimezone(UTC).date()},
    )
    snapshot.db.execute(
        """
        UPDATE findings SET suppressed = true, suppression_reason = reason,
               suppression_owner = owner, suppression_expires = expires
        FROM _suppressions WHERE finding = finding_id AND status = 'in force'
        """
    )
    counts = snapshot.frame("SELECT rule_id, count(*) FROM findings WHERE suppressed GROUP BY 1")
    return dict(counts.rows())


def suppression_uses(snapshot: Snapshot, policy: Policy) -> list[SuppressionUse]:
    """After `mark_suppressed`. Those that need attention come first."""
    if not policy.suppressions:
        return []
    rank = f"list_position({literals(_STATUSES)}, status)"
    rows = snapshot.rows(f"FROM _suppressions ORDER BY {rank}, expires, finding")
    return [SuppressionUse(**row) for row in rows]


def mark_new(snapshot: Snapshot, policy: Policy) -> None:
    """Against the table `earlier_findings`.

    A group is measured against its smallest size since it was last reported, not against
    last night's, so that it cannot creep up unnoticed.
    """
    recurring = literals(rule.id for rule in policy.rules if rule.recurring)
    ranks = literals(SEVERITIES)
    snapshot.db.execute(
        f"""
        UPDATE findings SET is_new = NOT suppressed;
        UPDATE findings f SET is_new = false,
               reported_rows = least(f.group_rows, was.reported_rows),
               reported_users = least(f.group_users, was.reported_users)
        FROM earlier_findings was
        WHERE was.finding_id = f.finding_id AND NOT was.suppressed
          AND list_position({ranks}, f.severity) <= list_position({ranks}, was.severity)
          AND (f.state IS DISTINCT FROM 'live' OR was.state = 'live')
          AND NOT {_outgrown("was.reported_rows", "was.reported_users")}
          AND NOT list_contains({recurring}, f.rule_id)
        """
    )
