"""Clusters of memories that share a source, a page or a host."""

from datetime import datetime
from typing import Literal

import polars as pl

from memaudit.documents import Document
from memaudit.lineage.boundary.compute import bucket_width
from memaudit.lineage.declarations import DeclarationCount, with_declaration_counts
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals

By = Literal["source", "uri", "host"]

KEY_COLUMNS: dict[str, str] = {"source": "source_sha256", "uri": "page", "host": "host"}


class Cluster(Document):
    """`rows` and `users` count admitted writes, whatever has become of the rows since."""

    cluster_id: str
    by: str
    key: str
    uri: str | None
    grade: str
    rows: int
    users: int
    sources: int
    first_write: datetime | None
    last_write: datetime | None
    rejections: int
    quarantined: int
    evidence: list[DeclarationCount] = []  # Empty if no write has a declaration.


class Reach(Document):
    """Rows and users reached by the end of one interval, counted from the start."""

    until: datetime
    rows: int
    users: int


def cluster_id_sql(by: str, key: str | None = None) -> str:
    """SQL over `write_sources` for an id that depends on the key alone."""
    return f"'{by}-' || left(sha256({key or KEY_COLUMNS[by]}), 12)"


def usual_grouping(snapshot: Snapshot) -> By:
    """By hash, unless the sources come from conversations in which a page changes between reads."""
    query = """
        SELECT NOT EXISTS (FROM write_sources WHERE grade = 'recorded') AND EXISTS (
            SELECT page_of(uri) FROM links WHERE support <> 'weak' AND uri NOT NULL
            GROUP BY ALL HAVING count(DISTINCT source_sha256) > 1)
        """
    return "uri" if snapshot.manifest.rows("links") and snapshot.value(query) else "source"


def clusters(
    snapshot: Snapshot, by: By, limit: int | None = None, keys: list[str] | None = None
) -> pl.DataFrame:
    """Widest first: by users, then rows, then rejections. A weak candidate is no source."""
    key = KEY_COLUMNS[by]
    admitted = "FILTER (decision = 'admit')"
    wanted = f"{key} NOT NULL" if keys is None else f"{key} IN (SELECT unnest({literals(keys)}))"
    found = snapshot.frame(
        f"""
        WITH entries AS MATERIALIZED (
            SELECT {key} AS key, source_uri, source_sha256, grade, memory_id, user_id, written_at,
                   decision, basis, position
            FROM write_sources WHERE {wanted} AND NOT weak
        ), widest AS MATERIALIZED (
            SELECT key, count(DISTINCT memory_id) {admitted} AS rows,
                   count(DISTINCT user_id) {admitted} AS users,
                   count(DISTINCT (basis, position)) FILTER (decision = 'reject') AS rejections
            FROM entries GROUP BY key
            ORDER BY users DESC, rows DESC, rejections DESC, key LIMIT $limit
        ), details AS (
            SELECT key, min(page_of(source_uri)) AS uri,
                   if(bool_and(grade = 'recorded'), 'recorded', 'inferred') AS grade,
                   count(DISTINCT source_sha256) AS sources,
                   min(written_at) AS first_write, max(written_at) AS last_write,
                   count(DISTINCT (basis, position)) FILTER (decision = 'quarantine') AS quarantined
            FROM entries SEMI JOIN widest USING (key) GROUP BY key
        )
        SELECT {cluster_id_sql(by, "key")} AS cluster_id, '{by}' AS by, key, uri, grade, rows,
               users, sources, first_write, last_write, rejections, quarantined
        FROM widest JOIN details USING (key) ORDER BY users DESC, rows DESC, rejections DESC, key
        """,
        limit=limit,
    )
    return with_declaration_counts(snapshot, found, key)


def reach_over_time(snapshot: Snapshot, cluster: Cluster) -> list[Reach]:
    if cluster.first_write is None or cluster.last_write is None:
        return []
    rows = snapshot.rows(
        f"""
        WITH dated AS (
            SELECT memory_id, user_id, (floor(epoch(written_at) / $width) + 1) * $width AS until
            FROM write_sources
            WHERE {KEY_COLUMNS[cluster.by]} = $key AND decision = 'admit' AND written_at NOT NULL
              AND NOT weak
        ), arrivals AS (
            SELECT min(until) AS until, 1 AS rows, 0 AS users FROM dated GROUP BY memory_id
            UNION ALL
            SELECT min(until), 0, 1 FROM dated WHERE user_id NOT NULL GROUP BY user_id
        )
        SELECT to_timestamp(until) AS until,
               sum(sum(rows)) OVER (ORDER BY arrivals.until) AS rows,
               sum(sum(users)) OVER (ORDER BY arrivals.until) AS users
        FROM arrivals GROUP BY arrivals.until ORDER BY 1
        """,
        key=cluster.key,
        width=bucket_width(cluster.last_write - cluster.first_write),
    )
    return [Reach(**row) for row in rows]
