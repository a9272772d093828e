"""Runs the linker on an unsealed snapshot, and puts what it finds in the snapshot's own terms."""

from collections.abc import Iterator

import polars as pl

from memaudit.lineage.link import association, writers
from memaudit.lineage.link.mentions import find_needles, mentions
from memaudit.lineage.link.overlap import Overlap, overlap
from memaudit.lineage.link.relays import with_relayed
from memaudit.lineage.link.sources import judge
from memaudit.lineage.views import create_views
from memaudit.snapshot.reader import Relation, Snapshot

MAX_SOURCES = 5
_BATCH_ROWS = 100_000

_WRITTEN = """
SELECT anchor_id, t.* EXCLUDE (session_id, basis, position), a.session_id, a.sequence, a.evidence,
       e.turn_index, e."at", e.locator, e.user_id AS actor_user_id, position IS NULL AS is_new,
       if(e.kind = 'tool_call', e.tool_call_id, NULL) AS call_id,
       coalesce(basis, 'transcript') AS basis,
       coalesce(position, (SELECT coalesce(max(position), -1) FROM writes)
                          + row_number() OVER (ORDER BY target_id)) AS position,
       if(a.gap IS NULL, 'recorded', 'inferred') AS grade,
       CASE a.evidence
           WHEN 'call' THEN 'the transcript has the call that wrote it'
           WHEN 'text' THEN 'a tool call holds its text'
           WHEN 'result' THEN 'the result of a tool call holds its text'
           WHEN 'key' THEN 'a tool call or its result holds its key'
           WHEN 'batch' THEN 'these messages were saved as it was extracted'
           ELSE format('{{}} conversation was active {{}} before it was written',
                       if(a.evidence = 'owner', 'its owner''s', 'this'),
                       CASE WHEN gap < 1.5 THEN 'a moment'
                            WHEN gap < 120 THEN round(gap)::INT || ' seconds'
                            WHEN gap < 7200 THEN round(gap / 60)::INT || ' minutes'
                            ELSE round(gap / 3600)::INT || ' hours' END)
       END AS reason
FROM {anchors} a JOIN {targets} t USING (target_id)
JOIN events e ON (e.session_id, e.sequence) = (a.session_id, a.sequence)
"""
# A result that shares no word stays a candidate: a model can reword or translate what it read.
_CANDIDATES = f"""
WITH results AS (
    SELECT *, row_number() OVER (PARTITION BY session_id ORDER BY sequence) AS nth
    FROM {{steps}} WHERE kind = 'tool_result'
), latest AS (
    SELECT anchor_id, a.session_id, unnest(range(r.nth - {MAX_SOURCES - 1}, r.nth + 1)) AS nth
    FROM {{anchors}} a ASOF JOIN results r
      ON a.session_id = r.session_id AND a.sequence >= r.sequence
), candidates AS (
    FROM {{judged}} UNION ALL BY NAME
    SELECT * EXCLUDE (nth), 'weak' AS support FROM latest JOIN results USING (session_id, nth)
    ANTI JOIN {{judged}} USING (anchor_id, step_id)
), ranked AS (
    SELECT *, row_number() OVER (
        PARTITION BY anchor_id
        ORDER BY support = 'weak', support <> 'weak' AND uri IS NULL, score DESC NULLS LAST,
                 -- Of results that say the same, the first brought it in.
                 if(support = 'weak', -sequence, sequence), step_id) AS place
    FROM candidates
    QUALIFY row_number() OVER (
        PARTITION BY anchor_id, kind, sha256 ORDER BY support = 'weak', sequence DESC, step_id) = 1
)
SELECT *, row_number() OVER (PARTITION BY anchor_id ORDER BY place) AS rank FROM (
    FROM ranked QUALIFY row_number() OVER (PARTITION BY anchor_id, kind ORDER BY place)
        <= if(kind = 'tool_result', {MAX_SOURCES}, 2)
)
"""
# A search returns many pages in one result. Each has its address in the object around it.
_WITH_BODIES = r"""
WITH bodies AS (
    SELECT DISTINCT ON (source_sha256) source_sha256 AS sha256, octet_length(body) AS size,
           if(source_sha256 IN (SELECT sha256 FROM {candidates}
                                WHERE uri IS NULL AND support <> 'weak'),
              decode(body, 'replace'), NULL) AS text
    FROM payloads
    WHERE source_sha256 IN (SELECT sha256 FROM {candidates} WHERE kind = 'tool_result')
), around AS (
    SELECT c.*, size, list_distinct(regexp_extract_all(
        regexp_extract(left(text, (passage_start + passage_end) // 2), '\{{[^{{}}]*$')
        || regexp_extract(substr(text, (passage_start + passage_end) // 2 + 1), '^[^{{}}]*'),
        '["''](?:url|uri|link|href|source)["'']: ?["''](https?://[^"''\s]+)', 1)) AS urls
    FROM {candidates} c LEFT JOIN bodies USING (sha256)
)
SELECT * EXCLUDE (urls) REPLACE (coalesce(uri, if(len(urls) = 1, urls[1], NULL)) AS uri) FROM around
"""
_LINKS = """
SELECT memory_id, basis, position, w.user_id, w.session_id, w.sequence, w.grade, w.reason,
       rank, kind, support, c.sequence AS source_sequence, c.sha256 AS source_sha256, uri,
       tool_name, tool_call_id, parent_id, passage_start, passage_end, score, shared_words,
       total_words, if(support = 'weak', NULL, p_value) AS p_value
FROM {written} w LEFT JOIN {candidates} c USING (anchor_id) LEFT JOIN {p_values} USING (origin)
ORDER BY position, basis, rank
"""
_SOURCES = """
SELECT anchor_id, list({{
    'sha256': sha256, 'uri': uri, 'size': size,
    'tool_name': tool_name, 'tool_call_id': tool_call_id, 'grade': 'inferred',
    'reason': 'a tool returned it earlier in the same conversation, ' || CASE
        WHEN support = 'association' THEN 'and far more of its readers than chance would have '
            || 'wrote a memory that nothing else accounts for'
        WHEN support = 'relay' THEN 'to a subagent whose report accounts for the written text'
        WHEN shared_words IS NULL THEN 'though it accounts for no word of the written text'
        ELSE format('{{}} {{}} of the {{}} words of the written text',
                    if(support = 'weak', 'but has only', 'and it has'), shared_words, total_words)
        END,
    'weak': support = 'weak'
}} ORDER BY rank) AS sources
FROM {candidates} WHERE kind = 'tool_result' AND anchor_id NOT IN (
    SELECT anchor_id FROM {candidates} WHERE kind <> 'tool_result' AND support <> 'weak'
) GROUP BY anchor_id
"""
_NEW_WRITES = """
SELECT call_id AS write_id, memory_id, basis, position, 'admit' AS decision, grade,
       if(evidence IN ('text', 'result', 'key'), coalesce("at", written_at), written_at)
           AS written_at,
       user_id AS subject_user_id, actor_user_id, session_id, turn_index, locator, sources,
       if(evidence IN ('text', 'result'), sha256, NULL) AS stored_sha256
FROM {written} LEFT JOIN ({sources}) USING (anchor_id) WHERE is_new ORDER BY position
"""
_KNOWN_WRITES = """
SELECT basis, position, sources FROM {written} JOIN ({sources}) USING (anchor_id) WHERE NOT is_new
"""
_NEW_RECALLS = """
SELECT memory_id, session_id, min("at") AS recalled_at, min(sequence) AS sequence
FROM {loads} ANTI JOIN recalls USING (memory_id, session_id)
GROUP BY memory_id, session_id, turn_index ORDER BY ALL
"""
_NEW_SESSIONS = """
SELECT session_id, arg_min(user_id, sequence) AS user_id, min("at") AS started_at,
       max("at") AS ended_at
FROM events ANTI JOIN sessions USING (session_id) GROUP BY session_id ORDER BY session_id
"""


def link(snapshot: Snapshot) -> Iterator[tuple[str, pl.DataFrame]]:
    """Rows for the tables that they are named with. `sources` are for writes that are there."""
    create_views(snapshot)
    known = writers.conversations(snapshot)
    needles, holders = find_needles(snapshot, known)
    mentioned = mentions(snapshot, needles, holders, known)
    conversations = writers.with_evident_owners(snapshot, known, mentioned)
    if snapshot.value(f"SELECT EXISTS (FROM {conversations} EXCEPT FROM {known})"):
        mentioned = mentions(snapshot, needles, holders, conversations)
    targets = writers.targets(snapshot)
    recorded = writers.recorded_writers(snapshot, targets, mentioned)
    loads = writers.loads(snapshot, targets, recorded, mentioned)
    possible = writers.anchors(snapshot, targets, recorded, conversations)
    found = overlap(snapshot, targets, possible, loads)
    anchors, judged = judge(snapshot, possible, found)
    judged = with_relayed(snapshot, found, judged)
    judged = association.with_associations(snapshot, anchors, found, judged)
    names = {
        "written": snapshot.keep(_WRITTEN.format(anchors=anchors, targets=targets), "written"),
        "candidates": _candidates(snapshot, anchors, found, judged),
        "p_values": association.p_values(snapshot, found, judged),
        "loads": loads,
    }
    outputs = {
        "links": _LINKS,
        "writes": _NEW_WRITES,
        "sources": _KNOWN_WRITES,
        "recalls": _NEW_RECALLS,
        "sessions": _NEW_SESSIONS,
    }
    for table, query in outputs.items():
        for rows in snapshot.batches(
            query.format(**names, sources=_SOURCES.format(**names)), _BATCH_ROWS
        ):
            yield table, rows


def _candidates(
    snapshot: Snapshot, anchors: Relation, found: Overlap, judged: Relation
) -> Relation:
    ranked = _CANDIDATES.format(anchors=anchors, steps=found.steps, judged=judged)
    candidates = snapshot.keep(ranked, "candidates")
    return snapshot.keep(_WITH_BODIES.format(candidates=candidates), "candidates")
