"""The conversations that still hold the text of a plan's targets.

The plan knows the text, and notes the events that quote it. `recheck` has only hashes, so in a
later event it finds a target only as a whole line or JSON string.
"""

import polars as pl

from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.plans.recheck.models import Thread
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.mask import mask_all
from memaudit.text.normalise import normalise_column

_BATCH_ROWS = 2_000

_BODIES = """
SELECT source_sha256 AS digest, decode(body, 'replace') AS text FROM payloads
WHERE source_sha256 IN (SELECT body_sha256 FROM events)
"""
_UNESCAPED = {"\\n": "\n", '\\"': '"', "\\\\": "\\"}
_PIECES = rf"""
SELECT digest, ltrim(coalesce(try(piece::JSON ->> '$'), piece), '-* ') AS text FROM (
    SELECT digest, unnest(list_distinct(
        regexp_extract_all(text, '"(?:[^"\\]|\\.)*"') || string_split(text, chr(10)))) AS piece
    FROM ({_BODIES} AND source_sha256 NOT IN (SELECT body_sha256 FROM events WHERE uri NOT NULL))
) WHERE strlen(piece) BETWEEN 10 AND 4000
"""


def quoting_events(snapshot: Snapshot, targets: Relation) -> Relation:
    """The `digest` of each event's body that quotes a target, with that one's `plain_sha256`."""
    found = snapshot.create("digest TEXT, plain_sha256 TEXT", "quoting_events")
    if not snapshot.manifest.rows("events"):
        return found
    hashed = hash_normalised_text(snapshot, f"SELECT text AS stored, text FROM {targets}")
    texts = snapshot.frame(f"SELECT stored, plain_sha256 FROM {hashed} WHERE is_distinctive")
    wanted = texts.select("plain_sha256", quoted=normalise_column(texts["stored"])).unique()
    for rows in snapshot.batches(_BODIES, _BATCH_ROWS) if len(wanted) else ():
        bodies = pl.lit(normalise_column(rows["text"].str.replace_many(_UNESCAPED)))
        quoted = bodies.str.extract_many(wanted["quoted"].to_list(), overlapping=True).list.unique()
        hits = rows.select("digest", quoted=quoted).explode("quoted", empty_as_null=False)
        snapshot.append(found, hits.join(wanted, "quoted").drop("quoted"))
    return found


def find_threads(
    snapshot: Snapshot, targets: Relation, quoting: Relation, live: Relation
) -> list[Thread]:
    """A text that a user also has in a memory which stays is that memory's, in their threads."""
    if not snapshot.manifest.rows("events"):
        return []
    query = f"""
        WITH holding AS (
            SELECT session_id, user_id, sequence, locator, plain_sha256 FROM events JOIN (
                FROM {quoting} UNION SELECT digest, plain_sha256
                FROM {hash_normalised_text(snapshot, _PIECES)} WHERE is_distinctive
            ) ON body_sha256 = digest SEMI JOIN {targets} USING (plain_sha256)
            ANTI JOIN (FROM {live} ANTI JOIN {targets} USING (memory_id))
                USING (user_id, plain_sha256)
        ), named AS (
            SELECT h.*, coalesce(own.memory_id, anyone.memory_id) AS memory_id FROM holding h
            LEFT JOIN {targets} own USING (user_id, plain_sha256) JOIN (
                SELECT plain_sha256, min(memory_id) AS memory_id FROM {targets} GROUP BY ALL
            ) anyone ON anyone.plain_sha256 = h.plain_sha256
        )
        SELECT session_id, min(user_id) AS user_id, count(DISTINCT sequence) AS events,
               list_sort(list(DISTINCT memory_id)) AS memory_ids,
               arg_min(locator, sequence) AS locator
        FROM named GROUP BY session_id ORDER BY user_id, session_id
        """
    return [Thread(**mask_all(row)) for row in snapshot.rows(query)]
