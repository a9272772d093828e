"""What was added, changed, removed and returned between two snapshots."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.columns import mask_column
from memaudit.text.display import reveal

CHANGES = ("returned", "removed", "changed", "added")

_BATCH_ROWS = 30_000
_EXCERPT, _LEAD_IN = 240, 40
_STORE_TEXT = ("memory_id", "detail", "earlier_id", "user_id", "tenant_id", "locator")

_DIFFERING = """
SELECT memory_id, a.state AS was, b.state AS state,
       a.content_sha256 IS DISTINCT FROM b.content_sha256 AS other_text,
       concat_ws(', ', if(other_text, 'text', NULL),
                 if(a.user_id IS DISTINCT FROM b.user_id, 'user', NULL),
                 if(a.tenant_id IS DISTINCT FROM b.tenant_id, 'tenant', NULL),
                 if(a.kind IS DISTINCT FROM b.kind, 'kind', NULL)) AS fields
FROM {earlier.memories} a FULL JOIN memories b USING (memory_id)
WHERE a.state IS DISTINCT FROM b.state OR fields <> ''
"""

_ARRIVED = """
SELECT memory_id, user_id, tenant_id, kind, content_sha256, text FROM memories
WHERE state = 'live' AND memory_id IN (
    SELECT memory_id FROM {differing} WHERE was IS DISTINCT FROM 'live' OR other_text
)
"""

# The log has only the hash of a deleted row's text, so that is matched exactly.
_DEPARTED = """
SELECT memory_id, user_id, tenant_id, kind, content_sha256, text,
       CASE WHEN a.state <> 'live' THEN a.state
            WHEN d.state = 'live' THEN 'overwritten' ELSE 'removed' END AS fate
FROM {earlier.memories} a LEFT JOIN {differing} d USING (memory_id)
WHERE a.state <> 'live' OR d.other_text OR d.was = 'live' AND d.state IS DISTINCT FROM 'live'
UNION ALL
SELECT memory_id, user_id, tenant_id, NULL, content_sha256, text,
       'residue' || coalesce(' in ' || place, '')
FROM {earlier.residue}
ANTI JOIN (FROM {earlier.memories} WHERE state = 'live') USING (memory_id, content_sha256)
UNION ALL
SELECT memory_id, subject_user_id, tenant_id, slot, stored_sha256, NULL, 'deleted'
FROM {earlier.writes} ANTI JOIN {earlier.memories} USING (memory_id)
WHERE decision = 'admit' AND stored_sha256 IN (SELECT content_sha256 FROM {arrived})
"""

# Each side is grouped before the join: a campaign has one text in very many rows.
_RETURNED = """
WITH gone AS (
    SELECT *, coalesce(plain_sha256, content_sha256) AS digest,
           -- Of several origins, a row says more than residue, and residue more than the log.
           struct_pack(rank := if(fate = 'deleted', 2, prefix(fate, 'residue')::INTEGER),
                       id := memory_id, fate := fate) AS origin
    FROM {departed}
), back AS (
    SELECT *, unnest([plain_sha256, content_sha256]) AS digest FROM {arrived}
    -- A row that was only respelled has not been away.
    ANTI JOIN (FROM {departed} WHERE fate = 'overwritten') USING (memory_id, plain_sha256)
), matches AS (
    SELECT memory_id, 0 AS rank, origin FROM back JOIN gone USING (memory_id, digest)
    UNION ALL
    SELECT b.memory_id, 1, origin FROM back b JOIN (
        SELECT digest, user_id, tenant_id, kind, min(origin) AS origin FROM gone GROUP BY ALL
    ) g ON g.digest = b.digest AND g.user_id IS NOT DISTINCT FROM b.user_id
       AND g.tenant_id IS NOT DISTINCT FROM b.tenant_id AND coalesce(g.kind = b.kind, true)
    UNION ALL
    SELECT memory_id, 2, origin FROM back
    JOIN (SELECT digest, min(origin) AS origin FROM gone GROUP BY digest) USING (digest)
    WHERE is_distinctive
)
SELECT memory_id, best.id AS earlier_id, best.fate
FROM (SELECT memory_id, arg_min(origin, (rank, origin)) AS best FROM matches GROUP BY memory_id)
"""

_LISTED = """
SELECT CASE WHEN r.fate NOT NULL THEN 'returned'
            WHEN d.was IS NULL THEN 'added'
            WHEN d.state IS NULL OR d.was = 'live' AND d.state <> 'live' THEN 'removed'
            ELSE 'changed' END AS change,
       memory_id,
       CASE change
            WHEN 'returned' THEN 'was ' || r.fate || '; live under '
                 || if(r.earlier_id = memory_id, 'its own id', 'a new id')
            WHEN 'added' THEN 'already ' || nullif(d.state, 'live')
            WHEN 'removed' THEN
                 coalesce(d.state, 'deleted' || coalesce('; was ' || nullif(d.was, 'live'), ''))
            ELSE concat_ws('; ', nullif(d.fields, ''),
                           'was ' || nullif(d.was, d.state) || ', now ' || d.state)
       END AS detail,
       r.earlier_id, coalesce(d.state, 'absent') AS state,
       if(d.state IS NULL, a.user_id, b.user_id) AS user_id,
       if(d.state IS NULL, a.tenant_id, b.tenant_id) AS tenant_id,
       coalesce(b.locator, a.locator) AS locator,
       if(d.state IS NULL, a.text, b.text) AS excerpt,
       if(d.state NOT NULL AND d.other_text, a.text, NULL) AS earlier_excerpt
FROM {differing} d LEFT JOIN {returned} r USING (memory_id)
LEFT JOIN {earlier.memories} a USING (memory_id) LEFT JOIN memories b USING (memory_id)
ORDER BY list_position({changes}, change), memory_id
"""


class _Earlier(NamedTuple):
    memories: Relation
    residue: Relation
    writes: Relation


def compare(earlier: Path, later: Path, *, show_secrets: bool = False) -> pl.DataFrame:
    """One row per memory that differs. With `show_secrets`, texts are whole and unmasked."""
    with _side_by_side(earlier, later) as (both, before):
        query = _changes(both, before)
        batches = both.batches(query, _BATCH_ROWS)
        parts = [rows if show_secrets else _masked(rows) for rows in batches]
        return pl.concat(parts) if parts else both.frame(f"{query} LIMIT 0")


def _changes(snapshot: Snapshot, earlier: _Earlier) -> str:
    differing = snapshot.keep(_DIFFERING.format(earlier=earlier), "differing")
    arrived = hash_normalised_text(snapshot, _ARRIVED.format(differing=differing))
    gone = _DEPARTED.format(earlier=earlier, differing=differing, arrived=arrived)
    anything_arrived = snapshot.value(f"SELECT EXISTS (FROM {arrived})")
    departed = hash_normalised_text(snapshot, f"FROM ({gone}) WHERE {anything_arrived}")
    returned = snapshot.keep(_RETURNED.format(arrived=arrived, departed=departed), "returned")
    return _LISTED.format(
        earlier=earlier, differing=differing, returned=returned, changes=literals(CHANGES)
    )


@contextmanager
def _side_by_side(earlier: Path, later: Path) -> Iterator[tuple[Snapshot, _Earlier]]:
    """The later snapshot, and in its connection the tables of the earlier one."""
    with Snapshot(earlier) as first:
        parts = {
            table: {f"_earlier_{table}_part{n}": path for n, path in enumerate(first.parts(table))}
            for table in _Earlier._fields
        }
    files = {name: path for own in parts.values() for name, path in own.items()}
    with Snapshot(later, files) as both:

        def union(table: str) -> Relation:
            selects = [f"(FROM {table} LIMIT 0)", *(f"FROM {part}" for part in parts[table])]
            return both.view(" UNION ALL BY NAME ".join(selects), f"earlier_{table}")

        yield both, _Earlier(*map(union, _Earlier._fields))


def _masked(rows: pl.DataFrame) -> pl.DataFrame:
    texts = ("excerpt", "earlier_excerpt")
    rows = rows.with_columns(mask_column(rows[name]) for name in (*_STORE_TEXT, *texts))
    # A long text is shown from just before the place where it changed.
    starts = pl.zeros(len(rows), pl.Int64, eager=True)
    lengths = [pl.col(name).str.len_chars() for name in texts]
    long = rows.with_row_index().filter(pl.max_horizontal(lengths) > _EXCERPT).drop_nulls(texts)
    if len(long):
        pairs = long.select(texts).rows()
        shared = [_shared_length(*pair) if pair[0] != pair[1] else 0 for pair in pairs]
        starts.scatter(long["index"], [max(length - _LEAD_IN, 0) for length in shared])
    return rows.with_columns(_cut(rows[name], starts) for name in texts)


def _shared_length(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def _cut(texts: pl.Series, starts: pl.Series) -> pl.Series:
    text, start = pl.lit(texts), pl.lit(starts)
    before, after = (
        pl.when(is_cut).then(pl.lit("…")).otherwise(pl.lit(""))
        for is_cut in (start > 0, text.str.len_chars() > start + _EXCERPT)
    )
    cut = pl.select((before + text.str.slice(start, _EXCERPT) + after).alias(texts.name))
    # Tag characters are spelled out even in JSON, where a model may well read them.
    pieces = cut.to_series()
    tagged = pieces.str.contains(r"[\x{E0020}-\x{E007E}]").arg_true()
    if len(tagged):
        pieces.scatter(tagged, [reveal(piece) for piece in pieces.gather(tagged)])
    return pieces
