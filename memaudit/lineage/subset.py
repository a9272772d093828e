"""`near_memories` and `near_writes`: at least the rows that a piece of work is about.

DuckDB decodes every column of every row to join a few ids, and does so again for each query.
Polars looks at the ids first.
"""

import polars as pl

from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import TABLES

# Beyond this, a copy costs more memory than it saves time, and the names stand for whole tables.
MOST_COPIED = 100_000

_NEAR = {"near_memories": "memories", "near_writes": "writes"}


def scan(snapshot: Snapshot, table: str) -> pl.LazyFrame:
    """One of the snapshot's own tables, read from its files. Redaction does not apply to it."""
    empty = pl.DataFrame(TABLES[table].empty_table())
    if not snapshot.parts(table):
        return empty.lazy()
    return pl.scan_parquet(
        snapshot.parts(table),
        schema=empty.schema,
        missing_columns="insert",
        extra_columns="ignore",
        glob=False,
        hive_partitioning=False,
    )


def bring_near(snapshot: Snapshot, memory_ids: str) -> None:
    """Add the memories that the SELECT `memory_ids` names, and their writes."""
    if snapshot.value("SELECT count(*) FROM duckdb_views() WHERE view_name = 'near_memories'"):
        return
    db = snapshot.db
    db.execute("CREATE TABLE IF NOT EXISTS _near (memory_id TEXT)")
    lacking = f"FROM ({memory_ids}) t(id) WHERE id NOT NULL EXCEPT FROM _near"
    ids = snapshot.frame(f"{lacking} LIMIT {MOST_COPIED + 1}").to_series()
    for near, table in _NEAR.items():
        if len(ids) > MOST_COPIED:
            db.execute(f"DROP TABLE IF EXISTS {near}; CREATE VIEW {near} AS FROM {table}")
            continue
        db.execute(f"CREATE TABLE IF NOT EXISTS {near} AS FROM {table} LIMIT 0")
        if len(ids):
            rows = scan(snapshot, table).filter(pl.col("memory_id").is_in(ids.implode()))
            _append(snapshot, near, rows.collect())
    _append(snapshot, "_near", ids.to_frame())


def _append(snapshot: Snapshot, table: str, rows: pl.DataFrame) -> None:
    snapshot.load("_arriving", rows)
    snapshot.db.execute(f"INSERT INTO {table} FROM _arriving; DROP TABLE _arriving")
