"""Finds a reported reply or tool call in the kept conversations, and what was loaded before it."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from memaudit.lineage.link import words
from memaudit.snapshot.reader import Snapshot

_OCCASIONS = 200
_TEXTS_A_BATCH = 30_000
# A complaint may quote a reply loosely, but must have most of its words from it.
_LOOSELY_QUOTED = 0.7
# Seconds. With a user and a time, that conversation is taken even if the words differ.
_AT_THE_TIME, _THAT_DAY = 1800, 24 * 3600

_ACTS = f"""
SELECT session_id, sequence, body_sha256, abs(epoch("at") - epoch($at::TIMESTAMPTZ)) AS distance
FROM events WHERE kind IN ('assistant', 'tool_call') AND (user_id = $user::TEXT) IS NOT false
  AND (distance <= {_THAT_DAY}) IS NOT false
"""
_QUESTION = """
SELECT arg_max(decode(body, 'replace'), e.sequence) FROM events e
JOIN payloads ON body_sha256 = source_sha256
WHERE kind = 'user' AND session_id = $session AND e.sequence < $sequence
"""
_LOADED = """
SELECT DISTINCT ON (memory_id) memory_id, r.session_id
FROM {occasions} o JOIN recalls r USING (session_id) JOIN events e ON (e.session_id, e.sequence)
     = (o.session_id, o.sequence)
WHERE coalesce(r.sequence < o.sequence, r.recalled_at <= e."at", true) AND memory_id NOT NULL
ORDER BY memory_id, distance, e."at", r.session_id
"""


class Occasion(NamedTuple):
    """`loaded` has `memory_id` and `session_id`. Several conversations may have said the same."""

    loaded: pl.DataFrame
    question: str | None


def find_occasion(
    snapshot: Snapshot, answer: str, user: str | None, at: datetime | None
) -> Occasion | None:
    acts = snapshot.keep(_ACTS, "acts", user=user, at=at)
    quoted = snapshot.keep(_bodies_with(snapshot, acts, answer), "quoted")
    nearest = "QUALIFY distance IS NOT DISTINCT FROM min(distance) OVER ()" if user else ""
    found = snapshot.frame(f"FROM {acts} SEMI JOIN {quoted} USING (body_sha256) {nearest}")
    if found.is_empty() and user:
        # Its last act, so that all which it loaded counts.
        found = snapshot.frame(
            f"FROM {acts} WHERE distance <= {_AT_THE_TIME} "
            "ORDER BY min(distance) OVER (PARTITION BY session_id), sequence DESC LIMIT 1"
        )
    if found.is_empty():
        return None
    found = found.sort("distance", "session_id", "sequence").head(_OCCASIONS)
    first = {"session": found["session_id"][0], "sequence": found["sequence"][0]}
    loaded = snapshot.frame(_LOADED.format(occasions=snapshot.keep(found, "occasions")))
    return Occasion(loaded, snapshot.value(_QUESTION, **first))


def _bodies_with(snapshot: Snapshot, acts: str, answer: str) -> pl.DataFrame:
    """The acts that have most of the answer's words, if that is enough to know it by."""
    wanted = words.stems_of(answer)
    shares = [pl.DataFrame(schema={"body_sha256": pl.String, "share": pl.Float64})]
    bodies = f"""
    SELECT source_sha256 AS text_id, decode(body, 'replace') AS text FROM payloads
    WHERE source_sha256 IN (SELECT body_sha256 FROM {acts})
    """
    for rows in snapshot.batches(bodies, _TEXTS_A_BATCH) if len(wanted) >= 3 else ():
        roughly = words.lowered(rows["text"]).str.extract_many(wanted, overlapping=True)
        likely = rows.filter(roughly.list.n_unique() >= _LOOSELY_QUOTED * len(wanted))
        shared = words.stems(likely).filter(pl.col("stem").is_in(wanted))
        shares.append(shared.group_by(body_sha256="text_id").agg(share=pl.len() / len(wanted)))
    share = pl.col("share")
    return pl.concat(shares).filter(share >= _LOOSELY_QUOTED, share == share.max())
