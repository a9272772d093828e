"""Refuses to recheck a plan on a snapshot that cannot speak for it."""

from memaudit.errors import MemauditError
from memaudit.plans.models import Plan
from memaudit.plans.recheck.planned_state import PlannedState
from memaudit.snapshot.reader import Snapshot
from memaudit.text.wording import counted, when

# Two stores may both number their rows from 1, so the start of the text's hash must agree too.
_RECOGNISED = """
SELECT count(DISTINCT memory_id) AS by_id,
       count(DISTINCT memory_id) FILTER (
           prefix(now.content_sha256, p.content_sha256)
           OR coalesce(now.content_sha256, p.content_sha256) IS NULL
       ) AS by_text
FROM {planned} p JOIN (
    SELECT memory_id, content_sha256 FROM memories
    UNION ALL SELECT memory_id, content_sha256 FROM residue
    UNION ALL SELECT memory_id, stored_sha256 FROM writes
) now USING (memory_id)
"""
_BY_CHANCE = 0.001


def require_later(snapshot: Snapshot, plan: Plan) -> None:
    taken = snapshot.manifest.started_at
    if taken <= plan.snapshot_at:
        raise MemauditError(
            f"This case ({when(taken)}) is not later than the plan's snapshot "
            f"({when(plan.snapshot_at)}). Apply the plan, then take a new snapshot."
        )


def parts_missing(snapshot: Snapshot, plan: Plan) -> int:
    """By location, since a plan may remove the last file that one system has in a folder."""
    return len(set(plan.stores)) - len({store.location for store in snapshot.manifest.stores})


def require_same_store(snapshot: Snapshot, plan: Plan, planned: PlannedState) -> list[str]:
    """A store is known by its rows, since a copy has another path. Returns any doubts."""
    stores = snapshot.manifest.stores
    doubts = []
    if (missing := parts_missing(snapshot, plan)) > 0:
        parts = len(set(plan.stores))
        doubts.append(
            f"The plan was made from {counted(parts, 'part')} of the store, "
            f"and this case has {parts - missing:,}."
        )
    found = snapshot.row(_RECOGNISED.format(planned=planned.rows))
    if found["by_text"] > found["by_id"] * _BY_CHANCE:
        return doubts
    same_system = any(store.system in planned.header.systems for store in stores)
    if same_system and any(store.location in plan.stores for store in stores):
        return doubts
    had_others = snapshot.value(f"SELECT EXISTS (FROM {planned.rows} WHERE role = 'other')")
    if snapshot.manifest.rows("memories") and (had_others or not same_system):
        raise MemauditError(
            "This case is of another store: it has none of the rows that the plan's snapshot had. "
            f"Take a new snapshot of {', '.join(plan.stores)}."
        )
    return [*doubts, "Neither its path nor any row shows that this is the plan's store."]
