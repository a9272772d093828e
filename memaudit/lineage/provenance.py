"""What the write log says of each memory: the `provenance` view, and a fast way to store it."""

from memaudit.snapshot.reader import Relation, Snapshot

_LAST = 2**63 - 1

# What can be judged from an entry alone comes before the join, which then carries few hashes.
_LOG = """
SELECT memory_id, true AS logged, written_at, sequence, policy_version, stored_sha256,
       decision = 'admit' AS admitted, operation = 'update' AS is_update,
       origin = 'tool_result' AS from_tool, candidate_sha256 <> stored_sha256 AS rewritten,
       actor_user_id <> subject_user_id AS by_another_user,
       if(subject_user_id IS NULL, actor_user_id, NULL) AS lone_actor,
       if(NOT admitted, candidate_sha256, NULL) AS refused_sha256
FROM writes WHERE basis = 'log'
"""
_OF_MEMORY = "memory_id, state, kind, created_at, has_text"
_MEMORIES = "SELECT *, content_sha256 IS NOT NULL AS has_text FROM memories"


def _entries(join: str) -> str:
    """Each entry as if it were its memory's only one, and admitted."""
    return f"""
    SELECT {_OF_MEMORY}, logged IS true AS logged, written_at AS first_logged_at, admitted,
           if(admitted AND (stored_sha256 = content_sha256) IS NOT false, policy_version, NULL)
               AS admitted_under,
           rewritten, coalesce(by_another_user, lone_actor <> user_id) AS by_another_user,
           from_tool, stored_sha256 = content_sha256 AS intact, sequence,
           -- A refused attempt to overwrite an older row says nothing about how that row got in.
           coalesce(NOT admitted AND (is_update OR predates(created_at, written_at) IS NOT false)
               AND content_sha256 <> coalesce(stored_sha256, refused_sha256)
               AND content_sha256 IS DISTINCT FROM refused_sha256, false) AS failed_overwrite
    FROM ({_MEMORIES}) {join} JOIN ({_LOG}) USING (memory_id)
    """


def _per_memory(memories: str, entries: str) -> str:
    """Two writes at the same instant, or one with no time, have no known order.

    The benefit of the doubt goes to the one that matches today's text.
    """
    return f"""
    WITH totals AS (
        SELECT memory_id, min(first_logged_at) AS first_logged_at,
               any_of(true, admitted) AS ever_admitted,
               arg_max(admitted_under, coalesce(sequence, 0)) AS admitted_under,
               any_of(admitted, rewritten) AS rewritten,
               any_of(admitted, by_another_user) AS by_another_user,
               any_of(admitted, from_tool) AS from_tool,
               max(if(admitted AND intact, coalesce(sequence, {_LAST}), NULL)) AS same,
               max(if(admitted AND intact IS NULL, coalesce(sequence, {_LAST}), NULL)) AS unhashed,
               max(if(admitted AND NOT intact, coalesce(sequence, -{_LAST}), NULL)) AS different
        FROM ({entries}) WHERE NOT failed_overwrite GROUP BY memory_id
    )
    SELECT {_OF_MEMORY}, totals.memory_id IS NOT NULL AS logged, first_logged_at,
           ever_admitted AS admitted, admitted_under, rewritten, by_another_user, from_tool,
           CASE WHEN same = greatest(same, unhashed, different) THEN true
                WHEN unhashed = greatest(unhashed, different) THEN NULL
                WHEN different IS NOT NULL THEN false END AS intact
    FROM ({memories}) LEFT JOIN totals USING (memory_id)
    """


VIEW = _per_memory(_MEMORIES, _entries("INNER"))
# The same for a store with no writes. It is as quick to read as a table.
WITHOUT_WRITES = f"""
SELECT {_OF_MEMORY}, false AS logged, NULL::TIMESTAMPTZ AS first_logged_at, NULL::BOOL AS admitted,
       NULL::TEXT AS admitted_under, NULL::BOOL AS rewritten, NULL::BOOL AS by_another_user,
       NULL::BOOL AS from_tool, NULL::BOOL AS intact
FROM ({_MEMORIES})
"""


def as_table(snapshot: Snapshot) -> Relation:
    """The rows of `VIEW`. Most memories have no entry or one admitted, and skip the aggregation."""
    table = snapshot.keep(_entries("LEFT"), "provenance")
    drop_spare = f"ALTER TABLE {table} DROP sequence; ALTER TABLE {table} DROP failed_overwrite"
    needing_aggregation = f"""
        FROM {table} WHERE hash(memory_id) IN (
            SELECT hash(memory_id) FROM {table} WHERE logged
            GROUP BY 1 HAVING count(*) > 1 OR bool_or(admitted IS NOT true)
        )
    """
    with snapshot.temporary(needing_aggregation, "entries") as entries:
        memories = f"SELECT DISTINCT {_OF_MEMORY} FROM {entries}"
        snapshot.db.execute(
            f"{drop_spare};DELETE FROM {table} WHERE memory_id IN (SELECT memory_id FROM {entries})"
        )
        snapshot.append(table, _per_memory(memories, f"FROM {entries} WHERE logged"))
    return table
