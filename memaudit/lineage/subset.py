"""A working copy of some memories and their writes, for work that queries them many times.

DuckDB decodes every column of every row to join a few ids, and does so again for each query.
Polars looks at the ids first.
"""

import polars as pl

from memaudit.lineage.current_write import histories_of
from memaudit.snapshot.reader import Relation, Snapshot

# Beyond this, a copy costs more memory than it saves time, and the whole tables are used.
MOST_COPIED = 100_000

_HISTORY_COLUMNS = """
memory_id, basis, position, sequence, written_at, decision, origin, session_id, candidate_sha256,
stored_sha256
"""


class Subset:
    """`memories` and `writes` hold at least the rows of every id asked for, and possibly all."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.memories = snapshot.keep("FROM memories LIMIT 0", "subset_memories")
        self.writes = snapshot.keep("FROM writes LIMIT 0", "subset_writes")
        self._ids = snapshot.keep("SELECT memory_id FROM memories LIMIT 0", "subset_ids")
        self._is_whole = False

    def extend(self, memory_ids: str) -> None:
        """Add the memories that the SELECT `memory_ids` names, and their writes."""
        if self._is_whole:
            return
        snapshot = self._snapshot
        missing = f"FROM ({memory_ids}) t(memory_id) WHERE memory_id NOT NULL"
        ids = snapshot.frame(f"{missing} EXCEPT FROM {self._ids} LIMIT {MOST_COPIED + 1}")
        if ids.is_empty():
            return
        self._is_whole = len(ids) > MOST_COPIED
        wanted = pl.col("memory_id").is_in(ids["memory_id"].implode())
        for copy, table in ((self.memories, "memories"), (self.writes, "writes")):
            if self._is_whole:
                snapshot.db.execute(f"DROP TABLE {copy}; CREATE VIEW {copy} AS FROM {table}")
            else:
                snapshot.append(copy, snapshot.scan(table).filter(wanted).collect())
        snapshot.append(self._ids, ids)

    def histories(self, memory_ids: str) -> Relation:
        """As `load_histories`, with only the columns that say which write is current."""
        self.extend(memory_ids)
        writes = f"(SELECT {_HISTORY_COLUMNS} FROM {self.writes})"
        return self._snapshot.keep(histories_of(memory_ids, writes, self.memories), "histories")


def load_subset(snapshot: Snapshot, memory_ids: str) -> Subset:
    subset = Subset(snapshot)
    subset.extend(memory_ids)
    return subset


_NEAR = {"near_memories": "memories", "near_writes": "writes"}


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
            rows = snapshot.scan(table).filter(pl.col("memory_id").is_in(ids.implode()))
            _append(snapshot, near, rows.collect())
    _append(snapshot, "_near", ids.to_frame())


def _append(snapshot: Snapshot, table: str, rows: pl.DataFrame) -> None:
    snapshot.load("_arriving", rows)
    snapshot.db.execute(f"INSERT INTO {table} FROM _arriving; DROP TABLE _arriving")
