"""Traces several memories at once, by what their conversations have in common.

This needs no word of the source to survive in them.
"""

from collections.abc import Sequence

from memaudit.lineage.trace.models import Memory, SharedSource, SharedTrace, Victim
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.wording import counted

SOURCES_LISTED = 20
_BEYOND_CHANCE = 0.05

_WRITES = """
SELECT DISTINCT ON (memory_id) memory_id, coalesce(l.session_id, w.session_id) AS session_id,
       l.sequence, w.written_at
FROM (FROM writes WHERE memory_id IN (SELECT unnest({ids})) AND decision = 'admit') w
JOIN memories USING (memory_id) LEFT JOIN links l USING (memory_id, basis, position)
WHERE coalesce(l.session_id, w.session_id) NOT NULL
  AND (stored_sha256 = content_sha256) IS NOT false
ORDER BY memory_id, w.sequence DESC, position DESC
"""
# The chance of a source is the share of all other conversations that read it.
_SHARED = f"""
WITH reads AS (
    SELECT session_id, sequence, "at", page_of(uri) AS uri, tool_name,
           if(uri IS NULL, body_sha256, NULL) AS sha256
    FROM events WHERE (kind = 'tool_result' AND NOT is_echo OR kind = 'state' AND uri NOT NULL)
    UNION ALL
    SELECT session_id, NULL, written_at, page, tool_name, if(page IS NULL, source_sha256, NULL)
    FROM write_sources WHERE grade = 'recorded' AND session_id NOT NULL
), shared AS (
    SELECT coalesce(uri, sha256) AS key, min(uri) AS uri, min(sha256) AS sha256,
           min(tool_name) AS tool_name, count(DISTINCT session_id) AS conversations,
           list_sort(list(DISTINCT memory_id)) AS memory_ids
    FROM {{writes}} w JOIN reads r USING (session_id)
    WHERE coalesce(r.sequence <= w.sequence, r."at" <= w.written_at, true) AND key NOT NULL
    GROUP BY key HAVING conversations > 1
), others AS (
    SELECT coalesce(uri, sha256) AS key, count(DISTINCT session_id) AS other_readers
    FROM reads ANTI JOIN {{writes}} USING (session_id) GROUP BY key
)
SELECT uri, sha256, tool_name, conversations, memory_ids,
       coalesce(other_readers, 0) AS other_readers,
       binomial_tail(conversations, $ours, (coalesce(other_readers, 0) + 0.5) / ($theirs + 1))
           AS p_value
FROM shared LEFT JOIN others USING (key) WHERE p_value <= {_BEYOND_CHANCE}
ORDER BY conversations DESC, p_value, key LIMIT {SOURCES_LISTED}
"""
_CONVERSATIONS = """
SELECT count(*) FILTER (is_ours) AS ours, count(*) FILTER (NOT is_ours) AS theirs FROM (
    SELECT session_id IN (SELECT session_id FROM {writes}) AS is_ours
    FROM (SELECT session_id FROM events UNION SELECT session_id FROM writes)
    WHERE session_id NOT NULL
)
"""
_LIMITS = [
    "What conversations share is a lead, not attribution. People with one question read the same "
    "pages, and get alike memories for that reason too.",
    "The chance is that of each source by itself. Where conversations read hundreds of pages, two "
    "will share some by accident: give more memories.",
]


def trace_together(snapshot: Snapshot, memories: Sequence[Memory]) -> SharedTrace:
    ids = literals(each.memory_id for each in memories)
    writes = snapshot.keep(_WRITES.format(ids=ids), "writes")
    sessions = dict(snapshot.frame(f"SELECT memory_id, session_id FROM {writes}").rows())
    counts = snapshot.row(_CONVERSATIONS.format(writes=writes))
    sources = [
        SharedSource(**row) for row in snapshot.rows(_SHARED.format(writes=writes), **counts)
    ]
    unplaced = len(memories) - len(sessions)
    left_out = f"Left out, with no known conversation: {counted(unplaced, 'memory')}."
    return SharedTrace(
        snapshot_digest=snapshot.digest,
        conclusion=_conclusion(sources, **counts),
        memories=[
            Victim(
                memory_id=each.memory_id,
                user_id=each.user_id,
                text=each.text,
                session_id=sessions.get(each.memory_id),
            )
            for each in memories
        ],
        conversations=counts["ours"],
        other_conversations=counts["theirs"],
        shared_sources=sources,
        limits=[left_out] * bool(unplaced) + _LIMITS,
    )


def _conclusion(sources: list[SharedSource], ours: int, theirs: int) -> str:
    if ours < 2:
        return "The source is unknown: fewer than two of their conversations are known."
    if not sources:
        return f"The source is unknown: their {ours:,} conversations share none beyond chance."
    best = sources[0]
    return (
        f"These memories may have come from {best.name}: {best.conversations:,} of their {ours:,} "
        f"conversations had read it, against {best.other_readers:,} of {theirs:,} others."
    )
