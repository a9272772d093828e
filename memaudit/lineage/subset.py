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
stored_sha256, write_id
"""


def memories_among(snapshot: Snapshot, memory_ids: str, columns: list[str]) -> Relation:
    """A table or view of these columns of at least the memories that the SELECT names."""
    ids = snapshot.frame(f"{memory_ids} LIMIT {MOST_COPIED + 1}").to_series().cast(pl.String)
    if len(ids) > MOST_COPIED:
        return Relation("memories")
    rows = snapshot.scan("memories").filter(pl.col("memory_id").is_in(ids.implode()))
    return snapshot.keep(rows.select(columns).collect(), "some_memories")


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
