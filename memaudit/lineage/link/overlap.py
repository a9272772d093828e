"""Scores the passages before each write by the rare words that they share with its text.

A word weighs the log of how unlikely it is in a sentence. A passage's `evidence` is the sum, less
the log of the number of chances that so good a match had, as with an E-value in sequence search.
"""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from memaudit.lineage.link import words
from memaudit.snapshot.reader import Relation, Snapshot

EVENTS_BACK = 2_000
_TEXTS_A_BATCH = 2_048
# The lexicon's guess counts as much as this many sentences of the case.
_PRIOR_SENTENCES = 300
# A passage is a sentence, and at a discount those around it.
_AROUND, _DISCOUNT = 3, 0.8
_SENTENCE_CHARACTERS = 200


class Overlap(NamedTuple):
    steps: Relation  # What the conversations had seen: user turns, tool results, loaded memories.
    sentences: Relation  # Of each step's text. Those that differ only in digits share a `shape`.
    sentence_stems: Relation
    target_stems: Relation  # With each stem's `rarity`.
    scores: Relation  # The best passage of each step before each anchor.


_STEPS = """
WITH wanted AS (SELECT session_id, max(sequence) AS last FROM {anchors} GROUP BY session_id),
echoes AS (
    SELECT session_id, sequence FROM {loads}
    UNION
    SELECT r.session_id, r.sequence FROM {anchors} JOIN events c USING (session_id, sequence)
    JOIN events r ON (r.session_id, r.tool_call_id) = (c.session_id, c.tool_call_id)
    WHERE c.kind = 'tool_call' AND c.tool_call_id NOT NULL AND r.uri IS NULL
), loaded AS (
    SELECT session_id, memory_id, min(sequence) AS sequence FROM (
        SELECT session_id, memory_id, sequence FROM {loads}
        UNION ALL
        SELECT r.session_id, memory_id, coalesce(e.sequence, 0) FROM recalls r
        ASOF LEFT JOIN events e ON r.session_id = e.session_id AND r.recalled_at >= e."at"
    ) GROUP BY ALL
)
SELECT row_number() OVER (ORDER BY session_id, sequence, parent_id) AS step_id, *,
       hash(sha256) AS text_id
FROM (
    SELECT session_id, sequence, if(kind = 'user', kind, 'tool_result') AS kind,
           body_sha256 AS sha256, uri, tool_name, tool_call_id,
           coalesce(page_of(uri), tool_name, '') AS origin
    FROM events WHERE kind = 'user' OR (kind = 'state' AND uri NOT NULL) OR (
        kind = 'tool_result' AND NOT is_echo AND (session_id, sequence) NOT IN (
            SELECT (session_id, sequence) FROM echoes))
    UNION ALL BY NAME
    SELECT l.* EXCLUDE (memory_id), 'memory' AS kind, content_sha256 AS sha256,
           memory_id AS parent_id
    FROM loaded l JOIN memories USING (memory_id) WHERE text NOT NULL
) s SEMI JOIN wanted w ON s.session_id = w.session_id AND s.sequence <= w.last
"""
_STEP_TEXTS = """
SELECT hash(source_sha256) AS text_id, decode(body, 'replace') AS text FROM payloads
WHERE source_sha256 IN (SELECT sha256 FROM {steps})
UNION ALL
SELECT DISTINCT hash(content_sha256), text FROM memories
WHERE content_sha256 IN (SELECT sha256 FROM {steps} WHERE kind = 'memory')
"""
# An edit of which only a fragment is known has no hash. The call has the fragment.
_TARGET_TEXTS = """
WITH wanted AS (FROM {targets} SEMI JOIN {anchors} USING (target_id))
SELECT DISTINCT ON (target_id) target_id AS text_id, text FROM (
    SELECT target_id, text FROM wanted JOIN memories ON sha256 = content_sha256
    UNION ALL
    SELECT target_id, text FROM wanted JOIN residue ON sha256 = content_sha256
    UNION ALL
    SELECT target_id, decode(body, 'replace')
    FROM (SELECT target_id FROM wanted WHERE sha256 IS NULL)
    JOIN (FROM {anchors} WHERE evidence = 'call') USING (target_id)
    JOIN events USING (session_id, sequence) JOIN payloads ON body_sha256 = source_sha256
)
"""
_RARITY = f"""
WITH shapes AS (SELECT DISTINCT sentence_id, shape FROM {{sentences}}
                WHERE text_id IN (SELECT text_id FROM {{steps}} WHERE kind <> 'memory')),
counts AS (
    SELECT stem, count(DISTINCT shape) AS n FROM {{sentence_stems}} JOIN shapes USING (sentence_id)
    GROUP BY stem
)
SELECT target_id, stem, least(10, -ln(
    (coalesce(n - 1, 0) + {_PRIOR_SENTENCES} * prior)
    / ((SELECT count(DISTINCT shape) FROM shapes) + {_PRIOR_SENTENCES})
)) AS rarity
FROM {{stems}} LEFT JOIN counts USING (stem)
"""
_HITS = f"""
WITH sought AS (
    SELECT anchor_id, session_id, sequence, memory_id, stem, rarity
    FROM {{anchors}} JOIN {{target_stems}} USING (target_id)
    JOIN (SELECT target_id, memory_id FROM {{targets}}) USING (target_id)
), seen AS (
    -- In lists, or DuckDB would pair each anchor with the sentences of every other session first.
    SELECT session_id, sequence, step_id, kind, parent_id, nth, unnest(stems) AS stem
    FROM {{steps}} JOIN {{sentences}} USING (text_id) JOIN (
        SELECT sentence_id, list(stem) AS stems FROM {{sentence_stems}} GROUP BY sentence_id
    ) USING (sentence_id)
)
SELECT anchor_id, step_id, kind, nth, stem, rarity
FROM sought a JOIN seen s USING (session_id, stem)
WHERE s.sequence BETWEEN a.sequence - {EVENTS_BACK} AND a.sequence
  AND parent_id IS DISTINCT FROM memory_id
"""
# An extractor has words of its own, which it writes whether or not it has read them. Such a word
# counts only as far as reading it makes it likelier.
_HABITS = """
WITH uses AS (
    SELECT stem, session_id, bool_or(kind = 'tool_result') AS was_read,
           count(kind) = 0 AS unprompted
    FROM (FROM {anchors} WHERE nth = 1) JOIN {target_stems} USING (target_id)
    LEFT JOIN (SELECT DISTINCT anchor_id, stem, kind FROM {hits}) USING (anchor_id, stem)
    GROUP BY stem, session_id
), habits AS (
    SELECT stem, count_if(was_read) AS after_reading, count_if(unprompted) AS unprompted
    FROM uses GROUP BY stem HAVING count_if(unprompted) >= 2 AND after_reading > 0
), readers AS (
    SELECT stem, count(DISTINCT session_id) AS readers
    FROM (FROM {sentence_stems} SEMI JOIN habits USING (stem)) JOIN {sentences} USING (sentence_id)
    JOIN (FROM {steps} WHERE kind = 'tool_result') USING (text_id) GROUP BY stem
), sessions AS (SELECT count(DISTINCT session_id) AS sessions FROM {anchors})
SELECT stem, unprompted, greatest(0, ln(after_reading / (readers + 1))
       - ln(unprompted / greatest(unprompted, sessions - readers))) AS lift
FROM habits JOIN readers USING (stem), sessions
"""
_SCORES = f"""
WITH credited AS (
    -- What the user said is the user's, whatever else was open.
    SELECT anchor_id, step_id, nth, stem, if(kind = 'user', rarity, least(rarity, lift)) AS weight
    FROM {{hits}} h LEFT JOIN {{habits}} USING (stem)
    ANTI JOIN (SELECT DISTINCT anchor_id, stem FROM {{hits}} WHERE kind = 'user') said
      ON h.anchor_id = said.anchor_id AND h.stem = said.stem AND h.kind <> 'user'
), centres AS (
    SELECT anchor_id, step_id, arg_max(nth, (score, -nth)) AS centre FROM (
        SELECT anchor_id, step_id, nth, round(sum(weight), 6) AS score FROM credited GROUP BY ALL
    ) GROUP BY ALL
), shared AS (
    SELECT anchor_id, step_id, centre, stem, arg_min(nth, (abs(nth - centre), nth)) AS nth,
           max(weight * if(nth = centre, 1, {_DISCOUNT})) AS weight
    FROM credited JOIN centres USING (anchor_id, step_id)
    WHERE abs(nth - centre) <= {_AROUND} GROUP BY anchor_id, step_id, centre, stem
), passages AS (
    SELECT anchor_id, step_id, centre, min(nth) AS first, max(nth) AS last,
           count(*) AS shared_words,
           round(sum(weight), 6) AS score, arg_max(stem, (weight, stem)) AS key_stem,
           bit_xor(stem) AS word_set
    FROM shared GROUP BY anchor_id, step_id, centre
), sizes AS (
    SELECT text_id, sum(greatest(1, ("end" - start) / {_SENTENCE_CHARACTERS})) AS size
    FROM {{sentences}} GROUP BY text_id
), seen AS (
    SELECT session_id, sequence,
           sum(sum(size)) OVER (PARTITION BY session_id ORDER BY sequence) AS size
    FROM {{steps}} JOIN sizes USING (text_id) WHERE kind <> 'user' GROUP BY session_id, sequence
), totals AS (
    SELECT anchor_id, total_words, total_weight, coalesce(size, 1) AS chances
    FROM (FROM {{anchors}} JOIN (
        SELECT target_id, count(*) AS total_words, sum(rarity) AS total_weight
        FROM {{target_stems}} GROUP BY target_id
    ) USING (target_id)) a ASOF LEFT JOIN seen s
    ON a.session_id = s.session_id AND a.sequence >= s.sequence
)
SELECT p.anchor_id, p.step_id, score, shared_words, total_words, key_stem, word_set, mid.shape,
       coalesce(unprompted, 0) AS key_unprompted, a.start AS passage_start, z."end" AS passage_end,
       round(score / total_weight, 6) AS coverage,
       round(score - ln(chances)
             - log_choose(greatest(shared_words, least(total_words, 100)), shared_words)
             - (shared_words - 1)
               * ln(greatest(1, (mid."end" - mid.start) / {_SENTENCE_CHARACTERS})), 6) AS evidence
FROM passages p JOIN totals USING (anchor_id) JOIN {{steps}} s USING (step_id)
JOIN {{sentences}} a ON a.text_id = s.text_id AND a.nth = first
JOIN {{sentences}} mid ON mid.text_id = s.text_id AND mid.nth = centre
JOIN {{sentences}} z ON z.text_id = s.text_id AND z.nth = last
LEFT JOIN {{habits}} h ON h.stem = key_stem
"""


def overlap(snapshot: Snapshot, targets: Relation, anchors: Relation, loads: Relation) -> Overlap:
    names = {"targets": targets, "anchors": anchors, "loads": loads}
    names["steps"] = snapshot.keep(_STEPS.format(**names), "steps")
    names["stems"] = _target_stems(snapshot, _TARGET_TEXTS.format(**names))
    names["sentences"], names["sentence_stems"] = _index(
        snapshot, _STEP_TEXTS.format(**names), names["stems"]
    )
    for name, query in [
        ("target_stems", _RARITY),
        ("hits", _HITS),
        ("habits", _HABITS),
        ("scores", _SCORES),
    ]:
        names[name] = snapshot.keep(query.format(**names), name)
    snapshot.drop(names["hits"])
    return Overlap(*(names[field] for field in Overlap._fields))


def _target_stems(snapshot: Snapshot, texts: str) -> Relation:
    found = snapshot.create("target_id BIGINT, stem UBIGINT, prior DOUBLE", "stems")
    for rows in snapshot.batches(texts, 16 * _TEXTS_A_BATCH):
        stem = pl.col("stem")
        stems = words.stems(rows).select(stem.hash(), target_id="text_id", prior=words.prior(stem))
        snapshot.append(found, stems)
    return found


def _index(snapshot: Snapshot, texts: str, vocabulary: Relation) -> tuple[Relation, Relation]:
    """The sentences of the texts, and those of their stems that some target has too."""
    wanted = snapshot.frame(f"SELECT DISTINCT stem FROM {vocabulary}")
    sentences = snapshot.create(
        'text_id UBIGINT, nth INT, start INT, "end" INT, sentence_id UBIGINT, shape UBIGINT',
        "sentences",
    )
    stems = snapshot.create("sentence_id UBIGINT, stem UBIGINT", "sentence_stems")
    # A page's sentences are in every version of it.
    seen = pl.DataFrame(schema={"text_id": pl.UInt64})
    for cut in words.each_batch(_sentences_of, _distinct(snapshot.batches(texts, _TEXTS_A_BATCH))):
        snapshot.append(sentences, cut.drop("text"))
        new = cut.select("text", text_id="sentence_id").unique("text_id")
        new = new.join(seen, on="text_id", how="anti")
        seen = pl.concat([seen, new.select("text_id")])
        found = words.stems(new).select(pl.col("stem").hash(), sentence_id="text_id")
        snapshot.append(stems, found.join(wanted, on="stem", how="semi"))
    return sentences, stems


def _distinct(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A text may be in two tables."""
    seen = pl.DataFrame(schema={"text_id": pl.UInt64})
    for rows in batches:
        new = rows.unique("text_id").join(seen, on="text_id", how="anti")
        seen = pl.concat([seen, new.select("text_id")])
        yield new


def _sentences_of(texts: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    shape = text.str.replace_all("[0-9]+", "").hash()
    return words.sentences(texts).with_columns(sentence_id=text.hash(), shape=shape)
