"""The one definition of which write accounts for a memory's current text."""

from memaudit.snapshot.reader import Relation, Snapshot


def load_histories(snapshot: Snapshot, memory_ids: str) -> Relation:
    """Every write of the memories that the SELECT `memory_ids` names, in order of `nth`.

    `is_current` marks the last admitted write that can have stored today's text. None is marked
    when the text was changed behind the log's back.
    """
    return snapshot.keep(histories_of(memory_ids), "histories")


def histories_of(memory_ids: str, writes: str = "writes", memories: str = "memories") -> str:
    return f"""
    WITH candidates AS (
        SELECT w.*, m.content_sha256, w.stored_sha256 = m.content_sha256 AS same_text,
               predates(m.created_at, w.written_at) AS is_update,
               coalesce(w.decision = 'admit' AND same_text IS NOT false, false)
               -- A commit only passes on text whose writing is on record elsewhere.
               AND NOT (w.basis = 'git' AND bool_or(
                   w.basis <> 'git' AND w.decision = 'admit' AND same_text
               ) OVER (PARTITION BY w.memory_id) IS true)
               -- A store's history repeats a write that the log beside it knows the source of.
               AND NOT (w.basis = 'history' AND bool_or(
                   w.basis = 'log' AND w.decision = 'admit' AND same_text
               ) OVER (PARTITION BY w.memory_id) IS true) AS eligible
        FROM (FROM {writes} WHERE memory_id IN ({memory_ids})) w
        JOIN (FROM {memories} WHERE memory_id IN ({memory_ids})) m USING (memory_id)
    ), ordered AS (
        SELECT *, row_number() OVER (
            PARTITION BY memory_id
            -- As in `provenance`, a write with no time came last if it stored today's text.
            ORDER BY (sequence IS NULL AND eligible AND same_text) IS true,
                     sequence NULLS FIRST, eligible, position
        ) AS nth
        FROM candidates
    )
    SELECT * EXCLUDE (eligible), eligible AND nth = max(nth) FILTER (
        -- A write with no hash cannot be today's text if a different one came after it.
        eligible OR (decision = 'admit' AND NOT ever_same)
    ) OVER (PARTITION BY memory_id) AS is_current
    FROM (
        SELECT *, bool_or(eligible AND same_text) OVER (PARTITION BY memory_id) IS true
                  AS ever_same
        FROM ordered
    )
    """
