"""Moves rows, with the rows that belong to them, to backup tables and back."""

from collections.abc import Iterator
from functools import cached_property

from memaudit.plans.models import Method
from memaudit.plans.renderers.sql.saving import FOUND, IS_READY, READY, Saving, within
from memaudit.plans.renderers.sql.script import GONE, TARGETS, report
from memaudit.snapshot.table_shape import ForeignKey, TableShape


class Move(Saving):
    revoke_says = (
        "Moves each that still has its text from the snapshot, with its child rows, to backup\n"
        "tables. Safe to run twice. The SELECT at the end names every row that was skipped."
    )
    rollback_says = "Moves back what this plan removed, unless its key is in use again."

    @cached_property
    def root(self) -> TableShape:
        assert self.recipe.relations is not None
        return self.recipe.relations

    @cached_property
    def _kept(self) -> list[ForeignKey]:
        keys = {(*key.table, key.name): key for each in self.root.family() for key in each.kept}
        return list(keys.values())

    def method(self) -> Method:
        children = ", ".join(dict.fromkeys(each.table[-1] for each in self.root.family()[1:]))
        kept = ", ".join(dict.fromkeys(key.table[-1] for key in self._kept))
        backup = self._name(self.root)
        dangling = (
            f"Rows of {kept} that refer to a removed row stay as they are, so those references "
            "lead nowhere until a rollback."
        )
        if self.dialect.name == "postgres":
            dangling += " Their foreign keys become NOT VALID, which takes the tables' owner."
        return Method(
            does=f"Moves rows to the table {backup}."
            + (f" Their rows in {children} go to tables beside it." if children else ""),
            rows=0,
            warnings=[dangling] if kept else [],
            leaves=[
                f"The tables {backup}* hold what was removed, secrets included. Drop them when "
                "no rollback is wanted.",
                "Search indexes and vectors that no foreign key or trigger ties to the table.",
            ],
        )

    def set_up(self, *, undo: bool) -> str:
        # A cascade would delete rows that were not saved.
        switch = self.dialect.foreign_keys_off if self._kept or not undo else ""
        tables = [self.create(self._name(each), each) for each in self.root.family()]
        return switch + self.transaction(*tables)

    def revoke(self, batch: range) -> str:
        backup = self._backup(self.root)
        before, after = self.dialect.loosen(self._kept)
        is_saved = f"EXISTS (SELECT 1 FROM {backup} AS b WHERE b.memaudit_n = t.n)"
        test = f"NOT {is_saved}\n      AND {self.unchanged}"
        outcome = f"""CASE
    WHEN {self.is_missing} AND {is_saved} THEN 'removed by this plan'
    WHEN {self.is_missing} THEN '{GONE}'
    WHEN {is_saved} THEN 'skipped: removed, but its key is in use again'
    WHEN {self.unchanged}
    THEN 'skipped: its key is shared, or a statement failed'
    ELSE 'skipped: edited since the snapshot' END"""
        save = f"INSERT INTO {backup}\nSELECT t.n, t.memory_id, {self.copied(self.root)}\n"
        return self.transaction(
            self.load(batch),
            before,
            self.find_ready(batch, f"{test}\n      {self._same_columns()}"),
            f"{save}{self.ready_rows()};\n{self.dialect.analyze(backup)}",
            *self._remove_children(self.root),
            self.dialect.delete(self.table, self.key_names, backup, IS_READY),
            self.also_revoke(),
            after,
            self.dialect.abort_if(f"SELECT 1 {self.ready_rows()}"),
            self.outcomes(outcome),
            temporary=[TARGETS, FOUND, READY],
        )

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
        return self.transaction(
            before,
            self.ready(
                f"SELECT b.memaudit_n FROM {backup} AS b{in_use}\nWHERE {within(batch)}{is_free}"
            ),
            self.before_restoring(batch),
            *(self.restore(each, self._backup(each), IS_READY) for each in family),
            after,
            *(self.dialect.abort_if(self._not_restored(each)) for each in family),
            report(
                f"SELECT b.memaudit_id AS target, CASE WHEN {IS_READY} THEN 'restored'\n"
                "    ELSE 'skipped: its key is in use again' END AS outcome\n"
                f"  FROM {backup} AS b WHERE {within(batch)}"
            ),
            "".join(self.forget(self._backup(each)) for each in family),
            temporary=[READY],
        )

    def after_rollback(self) -> str:
        return self.dialect.revalidate(self._kept)

    def standing(self) -> str:
        return f"""CASE
    WHEN {self.is_missing} THEN 'not in the store'
    WHEN {self.unchanged}
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END"""

    def also_revoke(self) -> str:
        return ""

    def before_restoring(self, batch: range) -> str:
        return ""

    def create(self, name: str, shape: TableShape) -> str:
        columns = {each: f"m.{each}" for each in map(self.dialect.quote, shape.columns)}
        columns |= {"memaudit_rowid": f"m.{shape.rowid}"} if shape.rowid else {}
        return self.dialect.create_saved(name, self.dialect.table(shape.table), columns)

    def copied(self, shape: TableShape) -> str:
        names = [*map(self.dialect.quote, shape.columns), *filter(None, [shape.rowid])]
        return ", ".join(f"m.{name}" for name in names)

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
        return (
            f"INSERT INTO {table} ({', '.join(names)}){self.dialect.overriding}\n"
            f"SELECT {', '.join(values)}\nFROM {saved} AS b WHERE {where}{order};\n"
        )

    def _name(self, shape: TableShape) -> str:
        number = next(n for n, each in enumerate(self.root.family()) if each is shape)
        return self.own_name("backup") + (f"_{number}" if number else "")

    def _backup(self, shape: TableShape) -> str:
        return self.dialect.saved_table(self._name(shape))

    def _remove_children(self, parent: TableShape) -> Iterator[str]:
        quote = self.dialect.quote
        for child in parent.children:
            table, backup = self.dialect.table(child.table), self._backup(child)
            refers = " AND ".join(
                self.dialect.refers_to(f"m.{quote(own)}", f"b.{quote(theirs)}")
                for own, theirs in child.link
            )
            yield (
                f"INSERT INTO {backup}\nSELECT b.memaudit_n, NULL, {self.copied(child)}\n"
                f"FROM {self._backup(parent)} AS b JOIN {table} AS m ON {refers}\n"
                f"WHERE {IS_READY}{self.dialect.lock};\n{self.dialect.analyze(backup)}"
            )
            yield from self._remove_children(child)
            yield self.dialect.delete(
                table, [quote(own) for own, _ in child.link], backup, IS_READY
            )

    def _same_columns(self) -> str:
        tests = []
        for each in self.root.family():
            none = f"FROM {self.dialect.table(each.table)} WHERE 1 = 0"
            known = ", ".join(
                self.dialect.quote(c) for c in each.columns if c not in each.invisible
            )
            both = f"SELECT * {none} UNION ALL SELECT {known} {none}"
            tests.append(f"AND NOT EXISTS (SELECT 1 FROM ({both}) AS same_columns)")
        why = "-- Fails if a table has gained a column, which the backup would lack. Plan afresh."
        return "\n      ".join([why, *tests])

    def _not_restored(self, shape: TableShape) -> str:
        names = [self.dialect.quote(own) for own, _ in shape.link] or self.key_names
        same = " AND ".join(f"m.{name} = b.{name}" for name in names)
        return (
            f"SELECT 1 FROM {self._backup(shape)} AS b\n"
            f"  LEFT JOIN {self.dialect.table(shape.table)} AS m ON {same}\n"
            f"  WHERE {IS_READY} AND m.{names[0]} IS NULL"
        )


def _parents_first(shape: TableShape) -> Iterator[TableShape]:
    """The reverse of the order in which rows are deleted."""
    yield shape
    for child in reversed(shape.children):
        yield from _parents_first(child)
