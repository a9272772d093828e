"""Decides, from the scores, what accounts for each memory: the user, a tool result or a memory."""

from memaudit.lineage.link.overlap import Overlap
from memaudit.lineage.link.writers import PROMPTLY, SKEW
from memaudit.snapshot.reader import Relation, Snapshot

# In nats: the match is about ten times likelier than chance would make it.
ENOUGH_EVIDENCE = 2.3
# The share of a memory's weight that the user's words must cover to account for it.
ENOUGH_COVERAGE = 0.2
# What a conversation must cover if it is not the one that ended just before the write.
_COVERAGE_OF_A_RIVAL = 0.4
# A result is still the source if the user or a loaded memory scores up to twice as much: a memory
# that mixes the two carries the page's words. Results within a twentieth of the best are tied.
_MIXED, _RELAYED, _TIED = 0.5, 0.75, 0.95
# Pages on one topic all share its words. The best must lead by this many nats, and this share.
_LEAD, _LEAD_SHARE = 3, 0.25

_JUDGED = f"""
WITH scored AS (
    SELECT s.*, t.* EXCLUDE (step_id) FROM {{scores}} s JOIN {{steps}} t USING (step_id)
), leaders AS (
    SELECT DISTINCT ON (anchor_id) * FROM scored WHERE kind = 'tool_result'
    ORDER BY anchor_id, score DESC, sequence, step_id
), contested AS (
    -- Another version of the page, a copy of the passage or a relay of it is no rival.
    SELECT DISTINCT anchor_id FROM leaders a JOIN scored b USING (anchor_id)
    WHERE b.kind = 'tool_result' AND a.score - b.score < greatest({_LEAD}, {_LEAD_SHARE} * a.score)
      AND a.shape <> b.shape AND a.word_set <> b.word_set
      AND (a.uri IS NULL) = (b.uri IS NULL) AND (a.uri IS NULL OR a.origin <> b.origin)
), weighed AS (
    SELECT *, CASE kind WHEN 'user' THEN coverage >= {ENOUGH_COVERAGE}
        WHEN 'memory' THEN evidence >= {ENOUGH_EVIDENCE}
        ELSE evidence >= {ENOUGH_EVIDENCE} AND anchor_id NOT IN (FROM contested) END AS is_enough
    FROM scored
), bests AS (
    SELECT anchor_id, coalesce(max(score) FILTER (kind = 'user'), 0) AS of_user,
           max(score) FILTER (kind = 'tool_result' AND is_enough) AS of_tool,
           max(score) FILTER (kind = 'memory' AND is_enough) AS of_memory,
           CASE WHEN of_tool >= {_MIXED} * greatest(of_user, of_memory) THEN 'tool_result'
                WHEN of_memory > of_user THEN 'memory'
                WHEN bool_or(kind = 'user' AND is_enough) THEN 'user' END AS winner
    FROM weighed GROUP BY anchor_id
)
SELECT w.*, if(w.kind = winner AND is_enough AND CASE w.kind
    WHEN 'user' THEN w.score = of_user
    WHEN 'memory' THEN w.score >= {_TIED} * of_memory
    -- A subagent or a summariser relays a page, so a page before a nameless result counts too.
    ELSE w.score >= of_tool * if(
        best.uri IS NULL AND w.uri NOT NULL AND w.sequence < best.sequence, {_RELAYED}, {_TIED})
    END, 'words', 'weak') AS support
FROM weighed w JOIN bests USING (anchor_id) LEFT JOIN leaders best USING (anchor_id)
"""
_CHOSEN = f"""
SELECT a.* FROM {{anchors}} a LEFT JOIN (
    SELECT anchor_id, max(coverage) AS coverage FROM {{judged}} WHERE support = 'words' GROUP BY ALL
) USING (anchor_id)
WHERE (nth = 1 AND coalesce(gap, 0) <= if(evidence = 'time', {SKEW}, {PROMPTLY}))
   OR coverage >= {_COVERAGE_OF_A_RIVAL}
QUALIFY row_number() OVER (
    PARTITION BY target_id
    -- With no owner to go by, the words say more than a few seconds do.
    ORDER BY coverage IS NULL, if(evidence = 'time', -coverage, -2), nth
) = 1
"""


def judge(snapshot: Snapshot, anchors: Relation, found: Overlap) -> tuple[Relation, Relation]:
    """One anchor for each target that has a credible one, and its steps with their `support`."""
    judged = snapshot.keep(_JUDGED.format(**found._asdict()), "judged")
    chosen = snapshot.keep(_CHOSEN.format(anchors=anchors, judged=judged), "chosen")
    return chosen, snapshot.keep(f"FROM {judged} SEMI JOIN {chosen} USING (anchor_id)", "judged")
