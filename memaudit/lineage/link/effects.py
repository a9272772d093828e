"""What came of a memory: the replies, tool calls and memories that followed its loads."""

import polars as pl

from memaudit.lineage.link import words
from memaudit.snapshot.reader import Relation, Snapshot

_ENOUGH_EVIDENCE = 3
_SAMPLED_CONVERSATIONS = 1_000
_PRIOR_ACTS = 50
_TEXTS_A_BATCH = 4_096
_SENTENCE_CHARACTERS = 200
_ACT = "kind IN ('assistant', 'tool_call')"

# A log of recalls has a time but no step.
_LOADS = """
SELECT memory_id, r.session_id, min(coalesce(r.sequence, e.sequence, 0)) AS since
FROM (FROM recalls WHERE memory_id IN ({memory_ids})) r
ASOF LEFT JOIN events e ON r.session_id = e.session_id AND r.recalled_at > e."at"
WHERE r.session_id IN (SELECT session_id FROM events) GROUP BY ALL
"""
# The conversations that loaded them, and a sample of others to show what the agent says anyway.
_STEPS = f"""
WITH sample AS (
    SELECT DISTINCT session_id FROM events ORDER BY md5(session_id) LIMIT {_SAMPLED_CONVERSATIONS}
)
SELECT session_id, sequence, turn_index, "at", kind, tool_name, body_sha256,
       hash(body_sha256) AS text_id
FROM events
WHERE ({_ACT} AND session_id IN (FROM sample)) OR (
    session_id IN (SELECT session_id FROM {{loads}})
    AND ({_ACT} OR kind = 'user' OR (uri NOT NULL AND NOT is_echo)))
"""
_TEXTS = """
SELECT hash(source_sha256) AS text_id, decode(body, 'replace') AS text FROM payloads
WHERE source_sha256 IN (SELECT body_sha256 FROM {steps})
UNION ALL
SELECT hash(memory_id), text FROM memories WHERE text NOT NULL AND memory_id IN (
    SELECT memory_id FROM recalls WHERE session_id IN (SELECT session_id FROM {steps}))
"""
_ACTS = f"""
WITH said AS (FROM {{steps}} JOIN {{stems}} USING (text_id)),
prompted AS (
    SELECT session_id, stem FROM recalls JOIN {{stems}} ON text_id = hash(memory_id)
), habits AS (
    SELECT stem, count(*) AS uses FROM said ANTI JOIN prompted USING (session_id, stem)
    WHERE {_ACT} GROUP BY stem
), weights AS (
    -- Everyday words come together by themselves, so they count half.
    SELECT text_id, stem, count(*) OVER (PARTITION BY text_id) AS total_words,
           if(prior >= {words.EVERYDAY}, 0.5, 1) * -ln(greatest(prior,
               (coalesce(uses, 0) + {_PRIOR_ACTS} * prior)
               / ((SELECT count(*) FROM {{steps}} WHERE {_ACT}) + {_PRIOR_ACTS}))) AS weight
    FROM {{wanted}} LEFT JOIN habits USING (stem)
), told AS (
    SELECT session_id, stem, min(sequence) AS first FROM said WHERE NOT {_ACT} GROUP BY ALL
), acts AS (SELECT session_id, count(*) AS acts FROM {{steps}} WHERE {_ACT} GROUP BY ALL)
SELECT memory_id, session_id, sequence, turn_index, "at", kind, tool_name, body_sha256,
       round(sum(weight), 6) AS score
FROM {{loads}} JOIN weights w ON w.text_id = hash(memory_id) JOIN said USING (session_id, stem)
JOIN acts USING (session_id) LEFT JOIN told USING (session_id, stem)
WHERE {_ACT} AND sequence > since AND (first < sequence) IS NOT true
GROUP BY ALL
HAVING sum(weight) - log_choose(greatest(count(*), least(max(total_words), 100)), count(*)) / 2
       - ln(max(acts)) - count(*) * ln(greatest(1, max(said.size) / {_SENTENCE_CHARACTERS})) / 2
       >= {_ENOUGH_EVIDENCE}
"""
# A memory of what the agent then said need not have a word of the one that made it say so.
_WITH_MEMORIES = """
WITH written AS (
    SELECT memory_id AS child_id, session_id, sequence,
           list(parent_id) FILTER (support <> 'weak') AS parents
    FROM links GROUP BY memory_id, basis, position, session_id, sequence
)
SELECT * EXCLUDE (turn_index) FROM {acts}
WHERE kind = 'assistant'
   OR (session_id, sequence) NOT IN (SELECT (session_id, sequence) FROM written)
UNION ALL BY NAME
SELECT DISTINCT memory_id, session_id, sequence, "at", 'memory' AS kind, child_id
FROM {loads} JOIN written USING (session_id) JOIN events USING (session_id, sequence)
WHERE sequence > since AND child_id <> memory_id AND coalesce(
    list_contains(parents, memory_id),
    (memory_id, session_id, turn_index) IN (SELECT (memory_id, session_id, turn_index) FROM {acts}))
"""


def effects(snapshot: Snapshot, memory_ids: str) -> Relation:
    """For the memories that the SELECT `memory_ids` names, a row for each thing that followed.

    Each has `memory_id`, `session_id`, `sequence`, `at` and `kind`. An `assistant` reply or a
    `tool_call` has `tool_name`, `body_sha256` and `score`; a `memory` has its `child_id`.
    """
    names = {"loads": snapshot.keep(_LOADS.format(memory_ids=memory_ids), "loads")}
    loaded = snapshot.frame(
        "SELECT hash(memory_id) AS text_id, text FROM memories "
        f"WHERE text NOT NULL AND memory_id IN (SELECT memory_id FROM {names['loads']})"
    )
    stem = pl.col("stem")
    wanted = words.stems(loaded).with_columns(prior=words.prior(stem))
    names["wanted"] = snapshot.keep(wanted, "wanted")
    names["steps"] = snapshot.keep(_STEPS.format(**names), "steps")
    names["stems"] = snapshot.create("text_id UBIGINT, stem TEXT, size BIGINT", "stems")
    for texts in snapshot.batches(_TEXTS.format(**names), _TEXTS_A_BATCH) if len(wanted) else ():
        sizes = texts.select("text_id", size=pl.col("text").str.len_chars()).unique("text_id")
        found = words.stems(texts).join(wanted, on="stem", how="semi")
        snapshot.append(names["stems"], found.join(sizes, on="text_id"))
    names["acts"] = snapshot.keep(_ACTS.format(**names), "acts")
    return snapshot.keep(_WITH_MEMORIES.format(**names), "effects")
