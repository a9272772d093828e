"""The rollback of a move. A backup row is dropped only once the table has it back unaltered."""

from collections.abc import Iterator

from memaudit.plans.renderers.sql import side_effects
from memaudit.plans.renderers.sql.backups import Backups
from memaudit.plans.renderers.sql.saving import IS_READY, READY, within
from memaudit.plans.renderers.sql.script import report
from memaudit.snapshot.table_shape import TableShape

_ALTERED = "memaudit_altered"


class Restoring(Backups):
    def rollback(self, batch: range) -> str:
        backup = self._backup(self.root)
        before, after = self.dialect.loosen(self._kept)
        # By the column's own rule of equality, which is the one that a unique index applies.
        keys = {tuple(self.key_names), tuple(map(self.dialect.quote, self.root.primary_key))}
        in_use = "".join(
            f"\nLEFT JOIN {self.table} AS m{n} ON "
            + " AND ".join(f"m{n}.{name} = b.{name}" for name in key)
            for n, key in enumerate(sorted(filter(None, keys)))
        )
        is_free = "".join(
            f" AND m{n}.{key[0]} IS NULL" for n, key in enumerate(sorted(filter(None, keys)))
        )
        family = list(_parents_first(self.root))
        return self.change(
            before,
            self.ready(
                f"SELECT b.memaudit_n FROM {backup} AS b{in_use}\nWHERE {within(batch)}{is_free}"
            ),
            self.before_restoring(batch),
            *(statement for each in family for statement in self._restore_ready(each)),
            self._rebuild(),
            after,
            f"CREATE TEMPORARY TABLE {_ALTERED} ({self.dialect.surrogate_key}n integer);\n"
            + "".join(map(self._note_altered, family)),
            report(
                "SELECT b.memaudit_id AS target, CASE\n"
                f"    WHEN b.memaudit_n IN (SELECT n FROM {_ALTERED})\n"
                "    THEN 'skipped in part: it came back altered, so its backup is kept'\n"
                f"    WHEN {IS_READY} THEN 'restored'\n"
                "    ELSE 'skipped: its key is in use again' END AS outcome\n"
                f"  FROM {backup} AS b WHERE {within(batch)}"
            ),
            f"DELETE FROM {READY} WHERE n IN (SELECT n FROM {_ALTERED});\n"
            + "".join(self.forget(self._backup(each)) for each in family),
            temporary=[READY, _ALTERED],
            undo=True,
        )

    def after_rollback(self) -> str:
        return self.dialect.revalidate(self._kept)

    def before_restoring(self, batch: range) -> str:
        return ""

    def restore(self, shape: TableShape, saved: str, where: str) -> str:
        table = self.dialect.table(shape.table)
        names = [self.dialect.quote(c) for c in shape.columns if c not in shape.generated]
        values, order = [f"b.{name}" for name in names], ""
        if rowid := shape.rowid:
            # Rows whose number is taken get a new one, after the others have had theirs.
            is_taken = f"EXISTS (SELECT 1 FROM {table} AS m WHERE m.{rowid} = b.memaudit_rowid)"
            names.append(rowid)
            values.append(f"CASE WHEN NOT {is_taken} THEN b.memaudit_rowid END")
            order = f" ORDER BY {len(values)} NULLS LAST"
        select = f"SELECT {', '.join(values)}\nFROM {saved} AS b WHERE {where}{order}"
        return self.dialect.insert(shape, names, select)

    def _own_ready(self, shape: TableShape) -> str:
        """The saved rows to put back in this very table: those of an heir go back to the heir."""
        return IS_READY + "".join(
            f"\n  AND NOT EXISTS (SELECT 1 FROM {self._backup(heir)} AS h "
            "WHERE h.memaudit_n = b.memaudit_n)"
            for heir in shape.children
            if heir.is_heir
        )

    def _restore_ready(self, shape: TableShape) -> Iterator[str]:
        backup = self._backup(shape)
        yield self.restore(shape, backup, self._own_ready(shape))
        if self.dialect.skips_conflicts:
            yield self._after_conflicts(shape)
        if shape is self.root:
            yield from self._renumber()
        # The saved rows take the place of those that a trigger has just made.
        made = {name for each in side_effects.fired([shape], "INSERT") for name in each.inserts}
        for child in shape.children:
            if child.table[-1].lower() in made:
                own = ", ".join(self.dialect.quote(name) for name, _ in child.link)
                theirs = ", ".join(
                    f"b.{self.dialect.quote(shape.saved_as(to))}" for _, to in child.link
                )
                yield (
                    f"DELETE FROM {self.dialect.table(child.table)}\n"
                    f"WHERE ({own}) IN (SELECT {theirs} FROM {backup} AS b WHERE {IS_READY});\n"
                )

    def _renumber(self) -> Iterator[str]:
        """A memory whose row number was taken has a new one, and so must its full-text row."""
        rowid, backup = self.root.rowid, self._backup(self.root)
        key = self.has_key(f"b.{name}" for name in self.key_names)
        for child in self.root.children:
            if ("rowid", rowid) in child.link:
                yield (
                    f"UPDATE {backup} AS b SET memaudit_rowid = m.{rowid}\n"
                    f"FROM {self.table} AS m WHERE {key} AND {IS_READY};\n"
                    f'UPDATE {self._backup(child)} AS m SET "rowid" = b.memaudit_rowid\n'
                    f"FROM {backup} AS b WHERE b.memaudit_n = m.memaudit_n AND {IS_READY};\n"
                )

    def _after_conflicts(self, shape: TableShape) -> str:
        """A memory whose unique value is taken stays in the backup. For a child, all stops."""
        if shape is self.root:
            left_out = f"SELECT b.memaudit_n {self._unmatched(shape)}"
            return f"DELETE FROM {READY} WHERE n IN ({left_out});\n"
        link = ", ".join(self.dialect.quote(own) for own, _ in shape.link)
        saved = f"FROM {self._backup(shape)} AS b WHERE {IS_READY}"
        return self.dialect.abort_if(
            f"SELECT 1 WHERE (SELECT count(*) {saved})\n  > (SELECT count(*) "
            f"FROM {self.dialect.table(shape.table)} WHERE ({link}) IN (SELECT {link} {saved}))",
            "no_child_key_is_in_use_again",
        )

    def _note_altered(self, shape: TableShape) -> str:
        stored = [self.dialect.quote(c) for c in shape.columns if c not in shape.generated]
        unmatched = self._unmatched(shape, self.dialect.same_values(stored))
        return f"INSERT INTO {_ALTERED} (n)\nSELECT b.memaudit_n {unmatched};\n"

    def _unmatched(self, shape: TableShape, *tests: str) -> str:
        """The saved rows that are ready, but that the table does not have."""
        names = [self.dialect.quote(own) for own, _ in shape.link] or self.key_names
        same = " AND ".join([*(f"m.{name} = b.{name}" for name in names), *tests])
        return (
            f"FROM {self._backup(shape)} AS b\n"
            f"  LEFT JOIN {self.dialect.table(shape.table)} AS m ON {same}\n"
            f"  WHERE {IS_READY} AND m.{names[0]} IS NULL"
        )


def _parents_first(shape: TableShape) -> Iterator[TableShape]:
    """The reverse of the order in which rows are deleted."""
    yield shape
    for child in reversed(shape.children):
        yield from _parents_first(child)
