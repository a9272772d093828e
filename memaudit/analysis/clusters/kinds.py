"""Every kind of cluster: the summary of those made from text, and the members of any."""

from collections.abc import Callable

import polars as pl

from memaudit.analysis.clusters.by_host import named_hosts
from memaudit.analysis.clusters.by_text import near_duplicates
from memaudit.analysis.on_demand import require
from memaudit.errors import MemauditError
from memaudit.lineage.clusters import KEY_COLUMNS, cluster_id_sql, clusters
from memaudit.snapshot.reader import Relation, Snapshot

# By the first word of an id: what finds the `cluster_id` and `memory_id` of every member.
_FROM_TEXT: dict[str, Callable[[Snapshot], Relation]] = {
    "text": near_duplicates,
    "named": named_hosts,
    "campaign": lambda snapshot: require(snapshot, "steering_claims"),
    "copies": lambda snapshot: require(snapshot, "repeated_texts"),
}


def text_clusters(snapshot: Snapshot, limit: int | None) -> pl.DataFrame:
    return summary(snapshot, near_duplicates(snapshot), "text", limit)


def host_clusters(snapshot: Snapshot, limit: int | None) -> pl.DataFrame:
    """A host that was `fetched` and the same host `named` in a text are two clusters."""
    named = summary(snapshot, named_hosts(snapshot), "host", limit)
    both = pl.concat(
        [
            clusters(snapshot, "host", limit).with_columns(relation=pl.lit("fetched")),
            named.with_columns(relation=pl.lit("named")),
        ],
        how="diagonal_relaxed",
    ).sort("users", "rows", descending=True, maintain_order=True)
    return both if limit is None else both.head(limit)


def summary(snapshot: Snapshot, table: Relation, by: str, limit: int | None) -> pl.DataFrame:
    """Widest first, from a table of `cluster_id`, `key` and `memory_id`.

    `example` is the whole, unmasked text of the oldest row. What only a log knows is null.
    """
    return snapshot.frame(
        f"""
        WITH grouped AS (
            SELECT cluster_id, coalesce(min(key), cluster_id) AS key, count(*) AS rows,
                   count(DISTINCT user_id) AS users, min(created_at) AS first_write,
                   max(coalesce(updated_at, created_at)) AS last_write,
                   min((coalesce(created_at, 'infinity'), memory_id))[2] AS memory_id
            FROM {table} JOIN memories USING (memory_id) GROUP BY cluster_id
            ORDER BY users DESC, rows DESC, key LIMIT $limit
        )
        SELECT cluster_id, $by AS by, key, NULL::VARCHAR AS uri, 'inferred' AS grade, rows, users,
               NULL::BIGINT AS sources, first_write, last_write, NULL::BIGINT AS rejections,
               NULL::BIGINT AS quarantined, text AS example
        FROM grouped JOIN memories USING (memory_id) ORDER BY users DESC, rows DESC, key
        """,
        by=by,
        limit=limit,
    )


def members(snapshot: Snapshot, cluster_id: str) -> pl.DataFrame:
    """`memory_id` and `grade` of the rows that a cluster counts, in order.

    A source, URI or fetched host counts every row that it was admitted into, even if the row has
    been corrected or revoked since. The other kinds count live rows.
    """
    kind = cluster_id.partition("-")[0]
    if kind in KEY_COLUMNS:
        query = f"""
            SELECT memory_id, if(bool_or(grade = 'recorded'), 'recorded', 'inferred') AS grade,
                   bool_or(decision = 'admit') AND memory_id NOT NULL AS counted
            FROM write_sources WHERE {cluster_id_sql(kind)} = $id AND NOT weak GROUP BY memory_id
        """
    elif kind in _FROM_TEXT:
        table = _FROM_TEXT[kind](snapshot)
        query = f"""
            SELECT memory_id, 'inferred' AS grade, true AS counted FROM {table}
            WHERE cluster_id = $id
        """
    else:
        raise no_such_cluster(cluster_id)
    found = snapshot.frame(query, id=cluster_id)
    if found.is_empty():
        raise no_such_cluster(cluster_id)
    return found.filter("counted").drop("counted").sort("memory_id")


def no_such_cluster(cluster_id: str) -> MemauditError:
    return MemauditError(
        f"This case has no cluster {cluster_id}. Take an id from `memaudit clusters` or a finding."
    )
