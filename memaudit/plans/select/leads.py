"""Rows that only circumstance ties to a source. Each function's rows are listed for review."""

from memaudit.lineage.subset import Subset
from memaudit.snapshot.reader import Relation, Snapshot


def later_writes(snapshot: Snapshot, source_writes: Relation) -> Relation:
    """The other admitted writes of a session, from the turn at which it fetched a source.

    Those that something else accounts for, such as the user's own words, are left out.
    """
    query = f"""
        SELECT w.memory_id, w.basis, w.position
        FROM writes w JOIN (
            SELECT session_id, min(turn_index) AS turn_index, min(written_at) AS written_at
            FROM {source_writes} WHERE NOT weak GROUP BY session_id
        ) fetched USING (session_id)
        ANTI JOIN {source_writes} USING (memory_id, basis, position)
        ANTI JOIN (FROM links WHERE support <> 'weak') USING (memory_id, basis, position)
        WHERE w.decision = 'admit'
          AND coalesce(w.turn_index >= fetched.turn_index, w.written_at >= fetched.written_at, true)
        """
    return snapshot.keep(query, "later_writes")


def same_session(snapshot: Snapshot, subset: Subset, later: Relation) -> Relation:
    """The memories that still hold the text of one of the `later` writes."""
    histories = subset.histories(f"SELECT memory_id FROM {later}")
    query = f"""
        SELECT memory_id, 'same_session' AS code
        FROM {histories} SEMI JOIN {later} USING (memory_id, basis, position) WHERE is_current
        """
    rows = snapshot.keep(query, "same_session")
    snapshot.drop(histories)
    return rows


def similar_text(
    snapshot: Snapshot, subset: Subset, candidates: Relation, outcomes: Relation
) -> Relation:
    """The live, unlogged `candidates` that have the text of a row from a source."""
    same_text = snapshot.keep(
        f"""
        SELECT memory_id FROM {candidates}
        WHERE state = 'live' AND lower(text) IN (
            SELECT lower(text) FROM {subset.memories} WHERE length(text) >= 20
            AND memory_id IN (SELECT memory_id FROM {outcomes} WHERE code = 'from_source')
        )
        """,
        "same_text",
    )
    subset.extend(f"FROM {same_text}")
    query = f"""
        SELECT memory_id, 'similar_text' AS code
        FROM {same_text} ANTI JOIN (FROM {subset.writes} WHERE basis = 'log') USING (memory_id)
        """
    return snapshot.keep(query, "similar_text")
