"""Copies of a plan's targets that are no live rows, and that the agent can still get back.

A connector marks such records with `retrieved_by`. A plan knows its targets' text, and `recheck`
does not, so both go by *marks*: hashes by which a record is tied to a target.
"""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.normalise import normalise_column

RETRIEVABLE = """
SELECT *, sha256(to_json([place, user_id, epoch_us(written_at)::TEXT, content_sha256, memory_id,
                          extra])::TEXT) AS record
FROM (
    SELECT memory_id, coalesce(place, 'residue') AS place, retrieved_by, user_id, written_at,
           locator, extra, content_sha256, text, led_to
    FROM residue WHERE retrieved_by NOT NULL
    UNION ALL BY NAME
    SELECT memory_id, concat(container, ' (', state, ' rows)') AS place, retrieved_by, user_id,
           locator, content_sha256, text
    FROM memories WHERE retrieved_by NOT NULL AND state <> 'live'
)"""

_BATCH_ROWS = 30_000
# An index holds a text in overlapping pieces, and with the list markers of its file.
_LINES = r"[ltrim(line, '-*+0123456789.) ' || chr(9)) FOR line IN string_split(text, chr(10))]"
_LONGEST_LINES = f"""
SELECT memory_id, list_max([{{size: length(line), line: line}} FOR line IN {_LINES}]).line AS text
FROM {{targets}} WHERE regexp_matches(text, '\\n|^[-*+0-9.) \\t]')
"""


class Copies(NamedTuple):
    rows: Relation  # Those of RETRIEVABLE, each with the target that it is a copy of, `text_of`.
    marks: Relation  # `memory_id` and `mark`, for the plan's baseline.


def copies_to_plan(snapshot: Snapshot, targets: Relation, users: Sequence[str]) -> Copies:
    """`targets` has the columns of `memories`. `users` are those that the plan is confined to."""
    lines = hash_normalised_text(snapshot, _LONGEST_LINES.replace("{targets}", targets))
    query = f"SELECT memory_id, plain_sha256 AS mark FROM {lines} WHERE is_distinctive"
    marks = snapshot.keep(query, "marks")
    if not has_retrievable(snapshot):
        return Copies(_no_copies(snapshot), marks)
    snapshot.append(
        marks,
        f"""
        SELECT min(memory_id) AS memory_id, source.sha256 AS mark FROM (
            SELECT memory_id, unnest(sources) AS source
            FROM writes SEMI JOIN {targets} USING (memory_id)
        ) WHERE source.sha256 NOT NULL AND source.weak IS NOT true GROUP BY mark
        -- Only now: once these are removed, a connector may take the next records for them.
        UNION ALL SELECT memory_id, record FROM (
            SELECT unnest(led_to) AS memory_id, record FROM ({RETRIEVABLE})
        ) SEMI JOIN {targets} USING (memory_id)
        """,
    )
    hashed = hash_normalised_text(snapshot, f"SELECT memory_id, user_id, text FROM {targets}")
    texts = snapshot.frame(
        f"SELECT memory_id AS text_of, text FROM {targets} "
        f"SEMI JOIN (FROM {hashed} WHERE is_distinctive) USING (memory_id)"
    )
    rows = find_copies(snapshot, hashed, marks, texts, users)
    snapshot.append(
        marks, f"SELECT text_of AS memory_id, record AS mark FROM {rows} EXCEPT FROM {marks}"
    )
    return Copies(rows, marks)


def has_retrievable(snapshot: Snapshot) -> bool:
    return any(snapshot.manifest.supplies(each, "retrieved_by") for each in ("residue", "memories"))


def find_copies(
    snapshot: Snapshot,
    targets: Relation,
    marks: Relation,
    texts: pl.DataFrame,
    users: Sequence[str],
) -> Relation:
    """`targets` has `memory_id`, `user_id` and `plain_sha256`; `texts`, as `find_quotations` says.

    What belongs to a live row that the plan leaves alone, or to that row's owner, is no copy.
    """
    if not has_retrievable(snapshot):
        return _no_copies(snapshot)
    records = snapshot.keep(RETRIEVABLE, "retrievable")
    whole = hash_normalised_text(snapshot, f"SELECT record, user_id, text FROM {records}")
    lines = hash_normalised_text(
        snapshot, f"SELECT record, unnest({_LINES}) AS text FROM {records}"
    )
    quotations = find_quotations(snapshot, f"SELECT content_sha256, text FROM {records}", texts)
    kept = hash_normalised_text(
        snapshot,
        f"""SELECT memory_id, user_id, text FROM memories ANTI JOIN {targets} USING (memory_id)
            WHERE state = 'live' AND user_id IN (SELECT user_id FROM {records})""",
    )
    is_in_scope = (
        f"user_id IS NULL OR list_contains({literals(users)}, user_id)" if users else "true"
    )
    query = f"""
        WITH own AS (
            SELECT record, memory_id FROM {records} SEMI JOIN {targets} USING (memory_id)
            UNION ALL SELECT record, m.memory_id FROM {records} JOIN {marks} m ON mark = record
        ), alike AS (
            SELECT record, t.memory_id FROM {whole} w JOIN {targets} t USING (plain_sha256)
            WHERE w.is_distinctive OR w.user_id = t.user_id
            UNION SELECT record, memory_id FROM {lines} JOIN (
                SELECT memory_id, plain_sha256 FROM {targets} UNION ALL FROM {marks}
            ) USING (plain_sha256) WHERE is_distinctive
            UNION SELECT record, text_of FROM {records} JOIN {quotations} USING (content_sha256)
            UNION SELECT record, m.memory_id FROM {records} JOIN {marks} m ON mark = content_sha256
        ), spared AS (
            SELECT k.user_id, t.memory_id FROM {kept} k JOIN {targets} t USING (plain_sha256)
            WHERE k.user_id IS DISTINCT FROM t.user_id
        ), tied AS (
            FROM own UNION ALL SELECT record, memory_id FROM (
                SELECT record, r.user_id, alike.memory_id FROM alike JOIN {records} r USING (record)
                ANTI JOIN (FROM memories WHERE state = 'live') live
                ON live.memory_id = r.memory_id AND live.content_sha256 = r.content_sha256
            ) ANTI JOIN spared USING (user_id, memory_id) WHERE {is_in_scope}
        )
        FROM {records} JOIN (SELECT record, min(memory_id) AS text_of FROM tied GROUP BY record)
        USING (record)
        """
    return snapshot.keep(query, "retrievable_copies")


def find_quotations(snapshot: Snapshot, records: str, texts: pl.DataFrame) -> Relation:
    """The `content_sha256` of each of `records` whose `text` quotes the target `text_of`.

    `texts` has the `text` of each `text_of` that is to be sought.
    """
    quotations = snapshot.create("content_sha256 TEXT, text_of TEXT", "quotations")
    wanted = texts.select("text_of", quoted=normalise_column(texts["text"])).drop_nulls()
    if wanted.is_empty():
        return quotations
    wanted = wanted.group_by("quoted").agg(pl.col("text_of").min())
    for rows in snapshot.batches(records, _BATCH_ROWS):
        found = pl.lit(normalise_column(rows["text"])).str.extract_many(wanted["quoted"].to_list())
        quoting = rows.select("content_sha256", quoted=found.list.first())
        snapshot.append(quotations, quoting.join(wanted, "quoted").drop("quoted"))
    return quotations


def _no_copies(snapshot: Snapshot) -> Relation:
    return snapshot.view(f"SELECT *, NULL::TEXT AS text_of FROM ({RETRIEVABLE}) LIMIT 0", "none")
