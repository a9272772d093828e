"""Follows a source's taint: to the memories that it wrote to, and to those derived from them.

Joining the log on the source's hash is not enough. That would revoke a row whose overwrite was
refused, and a row corrected since, and would miss what was derived from the poisoned ones.
"""

from memaudit.lineage.subset import Subset
from memaudit.snapshot.reader import Relation, Snapshot

_OUTCOMES = """
WITH marked AS (
    -- The gate logs a write once for each source, as ID, ID+1 and so on. All of those are current.
    SELECT h.* REPLACE (if(
               h.basis = 'log' AND h.decision = 'admit' AND h.same_text AND bool_or(
                   h.is_current AND regexp_matches(h.write_id, '[+][0-9]+$')
               ) OVER (PARTITION BY h.memory_id, split_part(h.write_id, '+', 1), h.written_at),
               true, h.is_current
           ) AS is_current),
           hit.recorded, hit.weak, hit.recorded IS NOT NULL AS is_hit,
           h.decision = 'admit' AS admitted
    FROM {histories} h LEFT JOIN (
        SELECT memory_id, basis, position, bool_or(grade = 'recorded') AS recorded,
               bool_and(weak) AS weak
        FROM {source_writes} GROUP BY ALL
    ) hit USING (memory_id, basis, position)
)
SELECT memory_id,
       CASE WHEN bool_or(is_current AND recorded) THEN 'from_source'
            WHEN bool_or(is_current AND NOT weak) THEN $inferred
            WHEN bool_and(weak) THEN 'weak_source'
            WHEN bool_or(is_hit AND admitted AND same_text) THEN 'restated'
            WHEN bool_or(is_current AND weak) THEN 'weak_source'
            WHEN bool_or(is_current AND same_text) IS NOT true AND bool_or(is_hit AND NOT admitted
                 AND content_sha256 IN (stored_sha256, candidate_sha256))
                 THEN 'stored_though_refused'
            WHEN bool_or(is_hit AND admitted IS NULL) THEN 'decision_unknown'
            WHEN NOT bool_or(is_hit AND admitted) THEN 'spared'
            WHEN bool_or(is_current) THEN 'corrected'
            ELSE 'edited_unlogged' END AS code,
       -- If it held other text first, what was derived from it before this instant is clean.
       CASE WHEN min(nth) FILTER (admitted AND same_text IS false AND NOT is_hit)
                 < min(nth) FILTER (admitted AND is_hit)
                 OR bool_and(is_update) FILTER (admitted)
            THEN min(written_at) FILTER (admitted AND is_hit) END AS clean_until
FROM marked GROUP BY memory_id
"""


def source_outcomes(
    snapshot: Snapshot, subset: Subset, source_writes: Relation, *, include_inferred: bool
) -> Relation:
    """How each memory that a source wrote to, or tried to, stands today: its `code`."""
    histories = subset.histories(f"SELECT memory_id FROM {source_writes}")
    outcomes = snapshot.keep(
        _OUTCOMES.format(histories=histories, source_writes=source_writes),
        "outcomes",
        inferred="inferred_included" if include_inferred else "inferred_source",
    )
    snapshot.drop(histories)
    return outcomes


def taint_roots(
    subset: Subset, source_writes: Relation, outcomes: Relation, chosen: Relation
) -> str:
    """SQL for the memories whose descendants are affected. Those of a `certain` one are revoked."""
    return f"""
    SELECT memory_id, code IN ('from_source', 'inferred_included') AS certain
    FROM {outcomes} WHERE code <> 'spared'
    UNION ALL
    -- Selecting a whole class says nothing against any one row, so its children are only reviewed.
    SELECT memory_id, code IN (
        'named', 'in_session', 'inferred_included', 'by_rule', 'matches_text', 'in_cluster')
    FROM {chosen}
    UNION ALL
    -- A deleted memory is no target, but what was derived from it is still in the store.
    SELECT w.memory_id, bool_and(coalesce(hit.grade = 'recorded', false))
    FROM {subset.writes} w LEFT JOIN {source_writes} hit USING (memory_id, basis, position)
    WHERE w.decision = 'admit' AND w.memory_id IN (
        SELECT memory_id FROM {source_writes} WHERE decision = 'admit'
        EXCEPT SELECT memory_id FROM {outcomes}
    )
    GROUP BY w.memory_id
    """


def descendants(edges: Relation, roots: str) -> str:
    """SQL for the `memory_id`s at any remove from those that the SELECT `roots` names."""
    # UNION, not UNION ALL: derivations can form a cycle.
    return f"""
    WITH RECURSIVE descendants(memory_id) AS (
        SELECT child_id FROM {edges} WHERE parent_id IN ({roots})
        UNION
        SELECT child_id FROM {edges} JOIN descendants ON parent_id = memory_id
    ) FROM descendants
    """


def derived_rows(
    snapshot: Snapshot, subset: Subset, edges: Relation, roots: Relation, outcomes: Relation
) -> Relation:
    """Every descendant of `roots`, once for each `code` that applies to it."""
    reachable = snapshot.keep(descendants(edges, f"SELECT memory_id FROM {roots}"), "reachable")
    children = _child_states(snapshot, subset, reachable)
    # An edge has no time. It passes the taint on unless the child is older than the parent's taint.
    tainting = snapshot.keep(
        f"""
        SELECT parent_id, child_id FROM {edges}
        LEFT JOIN {outcomes} parent ON parent.memory_id = parent_id
        LEFT JOIN {children} derived_parent ON derived_parent.memory_id = parent_id
        LEFT JOIN {children} child ON child.memory_id = child_id
        LEFT JOIN (FROM {subset.memories} WHERE memory_id IN (FROM {reachable})) m
        ON m.memory_id = child_id
        WHERE child_id IN (FROM {reachable}) AND child.moved_on IS NOT true AND (
            coalesce(child.written_at, m.updated_at, m.created_at)
            < if(parent.code <> 'spared', parent.clean_until, derived_parent.clean_until)
        ) IS NOT true
        """,
        "tainting_edges",
    )
    tainted = descendants(tainting, f"SELECT memory_id FROM {roots} WHERE certain")
    return snapshot.view(
        f"""
        SELECT memory_id, 'derived' AS code FROM ({tainted})
        UNION ALL SELECT memory_id, 'derived_then_changed' FROM {children} WHERE moved_on
        UNION ALL SELECT memory_id, 'derived_uncertain' FROM {reachable}
        """,
        "derived",
    )


def _child_states(snapshot: Snapshot, subset: Subset, reachable: Relation) -> Relation:
    """A descendant has `moved_on` if its text is not the work of the agent that derived it."""
    histories = subset.histories(f"FROM {reachable}")
    children = snapshot.keep(
        f"""
        SELECT memory_id, max(written_at) FILTER (is_current) AS written_at,
            bool_or(same_text IS false) OR bool_and(is_update) AS had_other_text,
            NOT bool_or(is_current) OR (
                bool_or(is_current AND origin IS DISTINCT FROM 'agent_inference') AND had_other_text
            ) AS moved_on,
            if(had_other_text, min(written_at) FILTER (same_text IS NOT false), NULL) AS clean_until
        FROM {histories} WHERE decision = 'admit' GROUP BY memory_id
        """,
        "children",
    )
    snapshot.drop(histories)
    return children
