"""Moves rows, with the rows that belong to them, to backup tables and back."""

from collections.abc import Iterator

from memaudit.plans.models import Method
from memaudit.plans.renderers.sql.restoring import Restoring
from memaudit.plans.renderers.sql.saving import FOUND, IS_READY, READY
from memaudit.plans.renderers.sql.script import GONE, TARGETS
from memaudit.snapshot.recipes import TableRecipe
from memaudit.snapshot.table_shape import TableShape


class Move(Restoring):
    revoke_says = (
        "Moves each that still has its text from the snapshot, with its child rows, to backup\n"
        "tables. Safe to run twice. The SELECT at the end names every row that was skipped."
    )
    rollback_says = "Moves back what this plan removed, unless its key is in use again."
    events = ("DELETE", "INSERT")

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

    def standing(self) -> str:
        return f"""CASE
    WHEN {self.is_missing} THEN 'not in the store'
    WHEN {self.unchanged}
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END"""

    def also_revoke(self) -> str:
        return ""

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
