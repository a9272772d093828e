"""Evidence from the population: what the writers of unexplained memories had all read."""

from memaudit.lineage.link.overlap import Overlap
from memaudit.snapshot.reader import Relation, Snapshot

_ORIGINS_BACK = 20
# Of the memories laid to a passage in this way, at most this share may be there by chance.
_FALSE_SHARE = 0.25
# Conversations that did not read the passage, from which the rate by chance is taken.
_CONTROLS = 20
_SIGNIFICANT = 1e-4

_ASSOCIATED = f"""
WITH exposures AS (
    SELECT anchor_id, a.session_id, origin, arg_max(step_id, s.sequence) AS step_id
    FROM {{anchors}} a JOIN {{steps}} s ON a.session_id = s.session_id AND s.sequence <= a.sequence
    WHERE kind = 'tool_result' GROUP BY anchor_id, a.session_id, origin
    QUALIFY row_number() OVER (PARTITION BY anchor_id ORDER BY max(s.sequence) DESC)
        <= {_ORIGINS_BACK}
), explained AS (
    SELECT anchor_id FROM {{judged}} WHERE support = 'words'
    -- A few of the user's words explain little if they explain another memory better.
    QUALIFY kind <> 'user' OR coverage >= 0.5 OR score = max(score) OVER (PARTITION BY step_id)
), stems AS (
    SELECT anchor_id, stem, rarity, count(*) OVER (PARTITION BY stem) AS uses
    FROM {{anchors}} JOIN {{target_stems}} USING (target_id)
), open_stems AS (FROM stems ANTI JOIN explained USING (anchor_id)),
tied AS (
    SELECT origin, stem FROM stems JOIN exposures USING (anchor_id)
    WHERE stem IN (SELECT stem FROM open_stems) GROUP BY ALL HAVING count(*) >= 0.9 * max(uses)
), novel AS (
    -- Much of its weight is in words that only the readers of this origin ever write.
    SELECT anchor_id, session_id, origin, step_id
    FROM open_stems JOIN exposures USING (anchor_id) LEFT JOIN tied t USING (origin, stem)
    GROUP BY ALL HAVING sum(rarity) FILTER (t.stem NOT NULL) >= 0.3 * sum(rarity)
), read AS (
    SELECT DISTINCT session_id, origin, shape FROM exposures
    JOIN (SELECT step_id, text_id FROM {{steps}}) USING (step_id) JOIN {{sentences}} USING (text_id)
    WHERE origin IN (SELECT origin FROM novel)
), linked AS (
    SELECT DISTINCT session_id, origin, shape FROM {{judged}}
    WHERE support = 'words' AND kind = 'tool_result'
), tallies AS (
    SELECT origin, shape, count(*) AS readers, count(l.session_id) AS linked,
           count(n.session_id) AS all_hits,
           count(n.session_id) FILTER (l.session_id IS NULL) AS hits
    FROM read LEFT JOIN linked l USING (session_id, origin, shape)
    LEFT JOIN (SELECT DISTINCT session_id, origin FROM novel) n USING (session_id, origin)
    GROUP BY origin, shape
), totals AS (
    SELECT (SELECT count(DISTINCT session_id) FROM exposures) AS sessions,
           (SELECT count(DISTINCT session_id) FROM novel) AS with_novel
), suspect AS (
    SELECT *, (with_novel - all_hits + 1) / (sessions - readers + 2) AS chance
    FROM tallies JOIN (
        SELECT origin, count(DISTINCT session_id) AS fetches FROM exposures GROUP BY origin
    ) USING (origin), totals
    WHERE sessions - readers >= {_CONTROLS} AND hits > 0
      AND chance * (readers - linked) <= {_FALSE_SHARE} * hits AND (
        -- It accounts for other memories, or it is a change to the page that came with the hits.
        linked >= 2 OR (readers < fetches AND contains(origin, '://') AND hits >= 3
                        AND binomial_tail(hits, readers, chance) <= {_SIGNIFICANT}))
)
SELECT anchor_id, step_id, shape, start AS passage_start, "end" AS passage_end
FROM novel JOIN suspect USING (origin) JOIN (SELECT step_id, text_id FROM {{steps}}) USING (step_id)
JOIN {{sentences}} USING (text_id, shape)
WHERE (session_id, origin) NOT IN (SELECT (session_id, origin) FROM linked)
QUALIFY row_number() OVER (
    PARTITION BY anchor_id
    ORDER BY linked DESC, hits / readers DESC, "end" - start DESC, step_id, nth) = 1
"""
_WITH_ASSOCIATED = """
SELECT j.* REPLACE (if(a.anchor_id IS NULL, support, 'weak') AS support)
FROM {judged} j LEFT JOIN {associated} a USING (anchor_id)
WHERE j.step_id IS DISTINCT FROM a.step_id
UNION ALL BY NAME
SELECT a.*, s.* EXCLUDE (step_id), j.score, j.shared_words, j.total_words, 'association' AS support
FROM {associated} a JOIN {steps} s USING (step_id) LEFT JOIN {judged} j USING (anchor_id, step_id)
"""

# Each link has a key word. How many of those who read it then wrote it is set against how often
# it is written unread. Words that only some versions of the page had are tried first, so that a
# short poisoning of a popular page is not drowned by its other readers.
_P_VALUES = """
WITH links AS (
    FROM {judged} WHERE kind = 'tool_result' AND support <> 'weak'
), read AS (
    SELECT origin, session_id, sentence_id, shape FROM {steps} JOIN {sentences} USING (text_id)
    WHERE kind = 'tool_result' AND origin IN (SELECT origin FROM links)
), keys AS (
    SELECT origin, coalesce(key_stem, shape) AS key, count(DISTINCT session_id) AS writers,
           coalesce(max(key_unprompted), 0) AS unprompted
    FROM links GROUP BY ALL
), readers AS (
    SELECT origin, key, count(DISTINCT session_id) AS readers FROM (
        SELECT origin, stem AS key, session_id FROM read JOIN (
            FROM {sentence_stems} WHERE stem IN (SELECT key FROM keys)) USING (sentence_id)
        UNION ALL SELECT origin, shape, session_id FROM read WHERE shape IN (SELECT key FROM keys)
    ) GROUP BY ALL
), prefixes AS (
    SELECT origin, sum(writers) OVER rarest AS k, greatest(k, readers) AS n,
           (sum(unprompted) OVER rarest + 2)
           / (greatest(0, (SELECT count(DISTINCT session_id) FROM {steps}) - n) + 10) AS chance
    FROM keys JOIN readers USING (origin, key)
    WINDOW rarest AS (PARTITION BY origin ORDER BY readers, unprompted)
)
SELECT origin, min(if(k > 3, binomial_tail(k, n, chance), 1)) AS p_value
FROM prefixes GROUP BY origin
"""


def with_associations(
    snapshot: Snapshot, anchors: Relation, found: Overlap, judged: Relation
) -> Relation:
    """`judged`, with a source for memories that keep none of its words but follow it too often."""
    names = {"anchors": anchors, "judged": judged, **found._asdict()}
    names["associated"] = snapshot.keep(_ASSOCIATED.format(**names), "associated")
    return snapshot.keep(_WITH_ASSOCIATED.format(**names), "judged")


def p_values(snapshot: Snapshot, found: Overlap, judged: Relation) -> Relation:
    """For each `origin`, the chance that so many of its readers' memories only resemble it."""
    return snapshot.keep(_P_VALUES.format(judged=judged, **found._asdict()), "p_values")
