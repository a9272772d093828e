"""The life of some memories: fetches, writes, loads, effects and revocation."""

from memaudit.lineage.link.effects import effects
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals

EVENTS = ("fetch", "write", "load", "effect", "revocation")
ORDER = f"""
"at", list_position({literals(EVENTS)}, event), session_id, sequence, memory_id, kind, uri,
source_sha256, child_id
"""

_COLUMNS = """
"at" TIMESTAMPTZ, event TEXT, kind TEXT, grade TEXT, memory_id TEXT, user_id TEXT, session_id TEXT,
sequence BIGINT, uri TEXT, source_sha256 TEXT, tool_name TEXT, child_id TEXT, text TEXT
"""
_WRITES_AND_LOADS = """
SELECT written_at AS "at", if(lower(operation) = 'delete', 'revocation', 'write') AS event,
       coalesce(decision, 'write') AS kind, coalesce(grade, 'recorded') AS grade, memory_id,
       subject_user_id AS user_id, session_id, stored_sha256,
       if(sources[1].weak, NULL, sources[1].sha256) AS source_sha256
FROM {writes}
UNION ALL BY NAME
SELECT created_at AS "at", 'write' AS event, 'created' AS kind,
       if(created_at IS NULL, 'unknown', 'recorded') AS grade, memory_id, user_id
FROM {memories} ANTI JOIN {writes} USING (memory_id)
UNION ALL BY NAME
SELECT recalled_at AS "at", 'load' AS event, 'recalled' AS kind, 'recorded' AS grade, memory_id,
       session_id, sequence
FROM recalls SEMI JOIN {memories} USING (memory_id)
"""
# Whoever loads a memory need not be its owner. A write that stored other text gets none.
_STORED = """
SELECT e.* REPLACE (if(event = 'revocation' AND e.kind = 'admit', 'deleted', e.kind) AS kind,
                    if(event = 'revocation' AND e.kind <> 'admit', 'write', event) AS event,
                    if(event = 'load', s.user_id, coalesce(e.user_id, m.user_id)) AS user_id),
       if(event = 'write' AND coalesce(stored_sha256 = content_sha256, e.kind <> 'reject'),
          text, NULL) AS text
FROM ({writes_and_loads}) e LEFT JOIN {memories} m USING (memory_id)
LEFT JOIN (SELECT session_id, min(user_id) AS user_id FROM sessions GROUP BY ALL) s
  ON s.session_id = e.session_id
UNION ALL BY NAME
SELECT updated_at AS "at", 'write' AS event, 'updated' AS kind, 'recorded' AS grade, memory_id,
       user_id, text
FROM {memories} m
WHERE predates(coalesce(created_at, '-infinity'), updated_at)
  AND coalesce(predates(updated_at, revoked_at) OR predates(revoked_at, updated_at), true)
  AND NOT EXISTS (
      FROM {writes} w WHERE w.memory_id = m.memory_id AND NOT predates(written_at, updated_at))
UNION ALL BY NAME
SELECT revoked_at AS "at", 'revocation' AS event, 'revoked' AS kind, 'recorded' AS grade,
       memory_id, user_id
FROM {memories} m WHERE state = 'revoked' AND (revoked_at NOT NULL OR memory_id NOT IN (
    SELECT memory_id FROM {writes} WHERE lower(operation) = 'delete' AND memory_id NOT NULL))
"""
# A log names a source, and not when it was fetched. The conversation may.
_FETCHES = """
WITH named AS (
    SELECT memory_id, coalesce(w.session_id, l.session_id) AS session_id, l.sequence AS step,
           subject_user_id, written_at, unnest(sources) AS source
    FROM {writes} w LEFT JOIN (SELECT DISTINCT memory_id, basis, position, session_id, sequence
                               FROM links) l USING (memory_id, basis, position)
), led_to_writes AS (
    SELECT coalesce(e."at", written_at) AS "at", source.grade AS grade, memory_id,
           if(e."at" IS NULL, 'fetched_by', 'fetched') AS kind, n.session_id, e.sequence,
           coalesce(e.user_id, subject_user_id) AS user_id, source.uri AS uri,
           source.sha256 AS source_sha256, source.tool_name AS tool_name
    FROM (FROM named WHERE source.weak IS NOT true) n
    LEFT JOIN (FROM events WHERE kind = 'tool_result') e
      ON e.session_id = n.session_id AND e.body_sha256 = source.sha256
     AND coalesce(e.sequence <= step, NOT predates(written_at, e."at"), true)
)
SELECT DISTINCT *, 'fetch' AS event FROM led_to_writes
UNION ALL BY NAME
SELECT "at", 'fetch' AS event, 'fetched' AS kind, 'recorded' AS grade, user_id, session_id,
       sequence, uri, body_sha256 AS source_sha256, tool_name
FROM events ANTI JOIN led_to_writes USING (session_id, sequence)
WHERE kind = 'tool_result' AND is_echo IS NOT true AND ({watched})
"""
_EFFECTS = """
SELECT f."at", 'effect' AS event, if(f.kind = 'assistant', 'reply', f.kind) AS kind,
       'inferred' AS grade, f.memory_id, e.user_id, f.session_id, f.sequence, f.tool_name, child_id,
       if(f.kind = 'tool_call', e.uri, NULL) AS uri, coalesce(c.text, b.text) AS text
FROM {effects} f JOIN events e USING (session_id, sequence)
LEFT JOIN memories c ON c.memory_id = child_id
LEFT JOIN (
    SELECT DISTINCT ON (source_sha256) source_sha256, decode(body, 'replace') AS text FROM payloads
    WHERE source_sha256 IN (SELECT body_sha256 FROM {effects})
) b ON b.source_sha256 = f.body_sha256
"""
# Absence says less where the later case left a part of the store unread.
_SINCE = """
WITH deletions AS (
    SELECT memory_id, min(written_at) AS deleted_at FROM {later_writes}
    WHERE lower(operation) = 'delete' AND decision = 'admit' AND written_at >= $taken GROUP BY ALL
), gone AS (
    SELECT memory_id, a.user_id, b.state, coalesce(b.revoked_at, deleted_at) AS dated
    FROM (FROM {memories} WHERE state = 'live') a
    LEFT JOIN {later_memories} b USING (memory_id) LEFT JOIN deletions USING (memory_id)
    WHERE b.state IS DISTINCT FROM 'live'
)
SELECT coalesce(dated, $retaken) AS "at", 'revocation' AS event, memory_id, user_id,
       CASE WHEN dated IS NULL THEN 'gone_by' WHEN state = 'revoked' THEN state ELSE 'deleted' END
           AS kind,
       CASE WHEN dated NOT NULL THEN 'recorded' WHEN state IS NULL AND $has_gaps THEN 'unknown'
            ELSE 'inferred' END AS grade
FROM gone
"""


def writes_and_loads(memories: str, writes: str) -> str:
    """SQL for the `writes`, the creation of those `memories` that have none, and their loads."""
    return _WRITES_AND_LOADS.format(memories=memories, writes=writes)


def timeline(
    snapshot: Snapshot,
    memories: str = "memories",
    writes: str = "writes",
    *,
    watched: str = "false",
    later: Snapshot | None = None,
) -> Relation:
    """A row for each thing that happened to `memories`, to be sorted by `ORDER`.

    `memories` and `writes` are SQL for some rows of those tables. The tool results for which the
    SQL `watched` holds are listed even if no write came of them. `later` adds what was revoked
    since. The kinds `fetched_by` and `gone_by` happened at `at` or earlier. Nothing is masked.
    """
    names = {"memories": memories, "writes": writes}
    parts = [
        f"FROM {snapshot.create(_COLUMNS, 'no_events')}",
        _STORED.format(writes_and_loads=writes_and_loads(memories, writes), **names),
        _FETCHES.format(watched=watched, **names),
    ]
    if snapshot.manifest.rows("events") and snapshot.manifest.rows("recalls"):
        followed = effects(snapshot, f"SELECT memory_id FROM {memories}")
        parts.append(_EFFECTS.format(effects=followed))
    if later:
        parts.append(f"FROM {_revoked_since(snapshot, memories, later)}")
    union = " UNION ALL BY NAME ".join(f"({part})" for part in parts)
    return snapshot.view(f"SELECT * EXCLUDE (stored_sha256) FROM ({union})", "timeline")


def _revoked_since(snapshot: Snapshot, memories: str, later: Snapshot) -> Relation:
    states = later.frame("SELECT memory_id, state, revoked_at FROM memories")
    deletions = later.frame(
        "SELECT memory_id, written_at, operation, decision FROM writes "
        "WHERE lower(operation) = 'delete'"
    )
    query = _SINCE.format(
        memories=memories,
        later_memories=snapshot.keep(states, "later_memories"),
        later_writes=snapshot.keep(deletions, "later_writes"),
    )
    table = later.manifest.tables["memories"]
    return snapshot.keep(
        query,
        "revoked_since",
        taken=snapshot.manifest.started_at,
        retaken=later.manifest.started_at,
        has_gaps=table.seen > table.rows or any(each.loadable for each in later.manifest.unread),
    )
