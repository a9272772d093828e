"""Moves rows, with the rows that belong to them, to backup tables and back."""

from collections.abc import Iterator
from functools import cached_property

from memaudit.plans.models import Method
from memaudit.plans.renderers.sql import side_effects
from memaudit.plans.renderers.sql.saving import FOUND, IS_READY, READY, Saving, insert_saved, within
from memaudit.plans.renderers.sql.script import GONE, TARGETS, report
from memaudit.snapshot.recipes import TableRecipe
from memaudit.snapshot.table_shape import ForeignKey, TableShape

_ALTERED = "memaudit_altered"


class Move(Saving):
    revoke_says = (
        "Moves each that still has its text from the snapshot, with its child rows, to backup\n"
        "tables. Safe to run twice. The SELECT at the end names every row that was skipped."
    )
    rollback_says = "Moves back what this plan removed, unless its key is in use again."
    events = ("DELETE", "INSERT")

    @cached_property
    def root(self) -> TableShape:
        root = self.recipe.relations
        assert root is not None
        by_key = {"link": [(key.name, key.name) for key in self.recipe.keys]}
        children = [c.model_copy(update=by_key) if c.is_heir else c for c in root.children]
        return root.model_copy(update={"children": children})

    @cached_property
    def _kept(self) -> list[ForeignKey]:
        keys = {(*key.table, key.name): key for each in self.root.family() for key in each.kept}
        return list(keys.values())

    def tables(self) -> list[TableShape]:
        return self.root.family()

    def obstacles(self) -> Iterator[str]:
        yield from super().obstacles()
        mapped = self.recipe.mapped if isinstance(self.recipe, TableRecipe) else None
        if mapped and mapped.sections["memories"].table.is_view:
            yield f"{self.root.table[-1]} is a view, so a backup would lack what it does not show"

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
        save = f"{self.save(backup, self.root)}SELECT t.n, t.memory_id, {self.copied(self.root)}\n"
        return self.change(
            self.dialect.check_heirs(self.tables()),
            self.load(batch),
            before,
            self.find_ready(batch, f"{test}\n      {self._same_columns()}"),
            f"{save}{self.ready_rows()};\n{self.dialect.analyze(backup)}",
            *self._remove_children(self.root),
            self.dialect.delete(self.table, self.key_names, backup, IS_READY),
            self.also_revoke(),
            self._rebuild(),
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
        return self.dialect.create_saved(name, self.dialect.table(shape.table), self._copies(shape))

    def save(self, backup: str, shape: TableShape) -> str:
        return insert_saved(backup, self._copies(shape))

    def copied(self, shape: TableShape) -> str:
        return ", ".join(self._copies(shape).values())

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

    def _copies(self, shape: TableShape) -> dict[str, str]:
        columns = {each: f"m.{each}" for each in map(self.dialect.quote, shape.columns)}
        return columns | ({"memaudit_rowid": f"m.{shape.rowid}"} if shape.rowid else {})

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

    def _rebuild(self) -> str:
        indexes = map(self.dialect.quote, self.root.rebuilt)
        return "".join(f"INSERT INTO {name} ({name}) VALUES ('rebuild');\n" for name in indexes)

    def _name(self, shape: TableShape) -> str:
        number = next(n for n, each in enumerate(self.root.family()) if each is shape)
        return self.own_name("backup") + (f"_{number}" if number else "")

    def _backup(self, shape: TableShape) -> str:
        return self.dialect.saved_table(self._name(shape))

    def _remove_children(self, parent: TableShape) -> Iterator[str]:
        quote = self.dialect.quote
        for child in parent.children:
            table, backup = self.dialect.own_rows(child), self._backup(child)
            yield (
                f"{self.save(backup, child)}SELECT b.memaudit_n, NULL, {self.copied(child)}\n"
                f"FROM {self.dialect.with_children(parent, self._backup(parent), child)}\n"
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


def _parents_first(shape: TableShape) -> Iterator[TableShape]:
    """The reverse of the order in which rows are deleted."""
    yield shape
    for child in reversed(shape.children):
        yield from _parents_first(child)
