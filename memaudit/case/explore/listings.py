"""Searches and clusters as the API returns them: masked first, then cut."""

import polars as pl

from memaudit.analysis.clusters import kinds
from memaudit.analysis.search import Scope, hits, spellings
from memaudit.errors import MemauditError
from memaudit.lineage.clusters import clusters, usual_grouping
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.excerpts import excerpts

GROUPINGS = ("source", "uri", "host", "text", "meaning")

_BATCH_ROWS = 30_000
_STORE_TEXT = (
    "source_uri",
    "key",
    "uri",
    "memory_id",
    "place",
    "user_id",
    "tenant_id",
    "session_id",
    "locator",
    "child_id",
    "tool_name",
)


def list_clusters(snapshot: Snapshot, by: str, limit: int | None) -> pl.DataFrame:
    if by == "auto":
        return clusters(snapshot, usual_grouping(snapshot), limit)
    if by == "source":
        return clusters(snapshot, "source", limit)
    if by == "uri":
        return clusters(snapshot, "uri", limit)
    if by == "host":
        return kinds.host_clusters(snapshot, limit)
    if by == "text":
        return kinds.text_clusters(snapshot, limit)
    raise MemauditError(f"Cannot cluster by {by}. Choose from: {', '.join(GROUPINGS)}.")


def list_matches(
    snapshot: Snapshot, wanted: str, scope: Scope, limit: int | None, show_secrets: bool
) -> pl.DataFrame:
    query = f"""
        SELECT * EXCLUDE (sequence) FROM {hits(snapshot, wanted, scope)}
        ORDER BY state = 'conversation', state, created_at, memory_id, session_id, sequence,
                 place, locator, text
    """
    hit = "(?i)(" + "|".join(pl.escape_regex(form[:200]) for form in spellings(wanted)) + ")"
    return _masked_result(snapshot, query, limit, show_secrets, hit)


def list_members(
    snapshot: Snapshot, members: pl.DataFrame, limit: int | None, show_secrets: bool
) -> pl.DataFrame:
    table = snapshot.keep(members, "members")
    query = f"""
        SELECT memory_id, coalesce(state, 'absent') AS state, grade, user_id, tenant_id,
               created_at, locator, text
        FROM {table} LEFT JOIN memories USING (memory_id) ORDER BY created_at, memory_id
    """
    return _masked_result(snapshot, query, limit, show_secrets)


def masked(rows: pl.DataFrame, show_secrets: bool, hit: str | None = None) -> pl.DataFrame:
    """`text` becomes an `excerpt` around the pattern `hit`. With `show_secrets` it stays whole."""
    rows = rows.rename({"text": "excerpt"}, strict=False)
    if show_secrets or rows.is_empty():
        return rows
    for name in {"excerpt", "example"}.intersection(rows.columns):
        texts = rows[name].cast(pl.String)
        found = texts.str.extract(hit) if hit else texts.clear(len(texts))
        cut = excerpts(texts, found.fill_null(""))["excerpt"]
        rows = rows.with_columns(cut.alias(name))
    return rows.with_columns(mask_column(rows[name]) for name in _STORE_TEXT if name in rows)


def _masked_result(
    snapshot: Snapshot, query: str, limit: int | None, show_secrets: bool, hit: str | None = None
) -> pl.DataFrame:
    batches = snapshot.batches(query if limit is None else f"{query} LIMIT {limit:d}", _BATCH_ROWS)
    parts = [masked(rows, show_secrets, hit) for rows in batches]
    return pl.concat(parts) if parts else masked(snapshot.frame(f"{query} LIMIT 0"), show_secrets)
