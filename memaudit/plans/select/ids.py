"""Memory ids that the user names, on the command line or in a file."""

from collections.abc import Sequence

import polars as pl

from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Snapshot


def existing(snapshot: Snapshot, ids: Sequence[str]) -> pl.DataFrame:
    """Their `memory_id`s. A store's own id will do where it names a single row."""
    given = snapshot.keep(pl.DataFrame({"given": ids}, {"given": pl.String}).unique(), "given")
    found = snapshot.frame(
        f"""
        SELECT given, coalesce(exact.memory_id, native.memory_id) AS memory_id, native.rows
        FROM {given}
        LEFT JOIN memories exact ON exact.memory_id = given
        LEFT JOIN (
            SELECT native_id, min(memory_id) AS memory_id, count(*) AS rows FROM memories
            WHERE native_id <> memory_id AND native_id IN (FROM {given}) GROUP BY native_id
        ) native ON native.native_id = given AND exact.memory_id IS NULL
        ORDER BY given
        """
    )
    for wrong, cause in (
        (found.filter(pl.col("memory_id").is_null()), "No memory has the id"),
        (found.filter(pl.col("rows") > 1), "Several memories have the id"),
    ):
        if len(wrong):
            more = f" (and {len(wrong) - 1:,} more like it)" if len(wrong) > 1 else ""
            first = wrong["given"][0]
            hint = " In a table, name their column memory_id." if set(first) & set(",;\t") else ""
            raise MemauditError(f"{cause} {first}{more}. Give ids as `search` prints them.{hint}")
    return found.select("memory_id")
