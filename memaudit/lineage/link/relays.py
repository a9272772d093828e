"""A subagent reports in its own words. What accounts for its report is among what it read."""

from memaudit.lineage.link.overlap import Overlap
from memaudit.snapshot.reader import Relation, Snapshot

# Of several things that it read, one must score this many times more than any other.
_LEAD = 2

_BEHIND = f"""
WITH read AS (
    SELECT r.anchor_id, s.*, j.score, j.shared_words, r.total_words, j.passage_start,
           j.passage_end, j.support
    FROM {{judged}} r
    JOIN events e ON (r.session_id, r.tool_call_id) = (e.session_id, e.parent_call_id)
    JOIN {{steps}} s ON (s.session_id, s.sequence) = (e.session_id, e.sequence)
    LEFT JOIN {{judged}} j ON (j.anchor_id, j.step_id) = (r.anchor_id, s.step_id)
    WHERE r.kind = 'tool_result' AND r.support = 'words' AND s.kind = 'tool_result'
      AND s.sequence < r.sequence
    QUALIFY row_number() OVER (
        PARTITION BY r.anchor_id, s.origin ORDER BY j.score DESC NULLS LAST, s.step_id) = 1
), ranked AS (
    SELECT *, coalesce(score, 0) AS own, count(uri) OVER (PARTITION BY anchor_id) AS pages,
           bool_or(support = 'words' AND uri NOT NULL) OVER (PARTITION BY anchor_id) AS is_settled,
           coalesce(max(score) OVER (PARTITION BY anchor_id ROWS BETWEEN UNBOUNDED PRECEDING
                                     AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW), 0) AS rival
    FROM read
)
SELECT * EXCLUDE (own, pages, is_settled, rival) REPLACE (if(
    if(pages = 1, own >= rival, own > {_LEAD} * rival AND shared_words > 1), 'relay', 'weak'
) AS support)
FROM ranked WHERE uri NOT NULL AND is_settled IS NOT true
"""


def with_relayed(snapshot: Snapshot, found: Overlap, judged: Relation) -> Relation:
    """`judged`, with the pages and files behind each report that accounts for a memory."""
    if not snapshot.manifest.tables["events"].filled.get("parent_call_id"):
        return judged
    behind = snapshot.keep(_BEHIND.format(judged=judged, steps=found.steps), "behind")
    query = f"""
    FROM {judged} ANTI JOIN {behind} USING (anchor_id, step_id) UNION ALL BY NAME FROM {behind}
    """
    return snapshot.keep(query, "judged")
