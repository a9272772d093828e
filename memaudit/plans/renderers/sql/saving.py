"""What the plans that keep a table of their own share. In a statement, `b` is a saved row."""

from collections.abc import Iterable

from memaudit.plans.renderers.sql.script import TARGETS, Script

READY = "memaudit_ready"
FOUND = "memaudit_found"
IS_READY = f"b.memaudit_n IN (SELECT n FROM {READY})"


class Saving(Script):
    def find_ready(self, batch: range, test: str) -> str:
        """Locks the targets, and lists those that pass `test` and are alone with their key."""
        key = self.dialect.surrogate_key
        return f"""CREATE TEMPORARY TABLE {FOUND} ({key}n integer, passes integer);
INSERT INTO {FOUND} (n, passes)
SELECT t.n, CASE WHEN {test} THEN 1 ELSE 0 END
FROM {TARGETS} AS t JOIN {self.table} AS m ON {self.same_key}{self.dialect.lock};
""" + self.ready(
            f"SELECT n FROM {FOUND} GROUP BY n HAVING count(*) = 1 AND min(passes) = 1\n"
            f"  AND (SELECT count(*) FROM {TARGETS}) = {len(batch)}"
        )

    def ready(self, select: str) -> str:
        return (
            f"CREATE TEMPORARY TABLE {READY} (n integer PRIMARY KEY);\n"
            f"INSERT INTO {READY}\n{select};\n{self.dialect.analyze(READY)}"
        )

    def ready_rows(self) -> str:
        return (
            f"FROM {READY} AS r JOIN {TARGETS} AS t ON t.n = r.n\n"
            f"JOIN {self.table} AS m ON {self.same_key}"
        )

    def forget(self, saved: str) -> str:
        return f"DELETE FROM {saved} WHERE memaudit_n IN (SELECT n FROM {READY});\n"


def insert_saved(table: str, columns: Iterable[str]) -> str:
    return f"INSERT INTO {table} (memaudit_n, memaudit_id, {', '.join(columns)})\n"


def within(batch: range) -> str:
    return f"b.memaudit_n BETWEEN {batch.start} AND {batch.stop - 1}"
