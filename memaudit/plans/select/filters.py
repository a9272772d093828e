"""Narrows a plan to some owners or a time window."""

import polars as pl

from memaudit.errors import MemauditError
from memaudit.plans.select.ids import existing
from memaudit.plans.select.request import Filters
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal, literals

# A row's time is that of its last admitted write, or else the latest that the store gives.
_TIMED = """(
    SELECT memory_id, user_id, tenant_id,
           coalesce(greatest(written_at, updated_at), created_at) AS written_at
    FROM memories LEFT JOIN (
        SELECT memory_id, max(written_at) AS written_at FROM writes
        WHERE decision = 'admit' GROUP BY 1
    ) USING (memory_id)
)"""


def filtered_out(snapshot: Snapshot, filters: Filters) -> Relation:
    """The rows that a filter keeps out. `undated` ones may belong in the window."""
    owners = ["true"]
    for column, values in (("user_id", filters.users), ("tenant_id", filters.tenants)):
        for value in values:
            if not snapshot.value(f"SELECT EXISTS (FROM memories WHERE {column} = $v)", v=value):
                raise MemauditError(f"No memory has the {column} {value}. Ids must match exactly.")
        owners += [f"list_contains({literals(values)}, {column}) IS true"] if values else []
    if filters.since and filters.until and filters.since >= filters.until:
        raise MemauditError("--since must come before --until.")
    window = ["true"] + [
        f"written_at {comparison} {literal(instant.isoformat())}::TIMESTAMPTZ"
        for comparison, instant in ((">=", filters.since), ("<", filters.until))
        if instant
    ]
    is_owned, in_window = " AND ".join(owners), " AND ".join(window)
    none = pl.DataFrame(schema={"memory_id": pl.String})
    excluded = existing(snapshot, filters.exclude) if filters.exclude else none
    query = f"""
        SELECT memory_id, bool_and(undated) AS undated FROM (
            SELECT memory_id, {is_owned} AND ({in_window}) IS NULL AS undated
            FROM {_TIMED if len(window) > 1 else "memories"}
            WHERE ({is_owned} AND {in_window}) IS NOT true
            UNION ALL SELECT memory_id, false FROM {snapshot.keep(excluded, "excluded")}
        ) GROUP BY memory_id
        """
    return snapshot.keep(query, "filtered")
