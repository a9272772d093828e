"""The backup tables of a move: one for the memories, and one for each table below them."""

from functools import cached_property

from memaudit.plans.renderers.sql.saving import Saving, insert_saved
from memaudit.snapshot.table_shape import ForeignKey, TableShape


class Backups(Saving):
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

    def set_up(self, *, undo: bool) -> str:
        # A cascade would delete rows that were not saved.
        switch = self.dialect.foreign_keys_off if self._kept or not undo else ""
        tables = [self.create(self._name(each), each) for each in self.root.family()]
        return switch + self.transaction(*tables)

    def create(self, name: str, shape: TableShape) -> str:
        return self.dialect.create_saved(name, self.dialect.table(shape.table), self._copies(shape))

    def save(self, backup: str, shape: TableShape) -> str:
        return insert_saved(backup, self._copies(shape))

    def copied(self, shape: TableShape) -> str:
        return ", ".join(self._copies(shape).values())

    def _copies(self, shape: TableShape) -> dict[str, str]:
        columns = {each: f"m.{each}" for each in map(self.dialect.quote, shape.columns)}
        return columns | ({"memaudit_rowid": f"m.{shape.rowid}"} if shape.rowid else {})

    def _name(self, shape: TableShape) -> str:
        number = next(n for n, each in enumerate(self.root.family()) if each is shape)
        return self.own_name("backup") + (f"_{number}" if number else "")

    def _backup(self, shape: TableShape) -> str:
        return self.dialect.saved_table(self._name(shape))

    def _rebuild(self) -> str:
        indexes = map(self.dialect.quote, self.root.rebuilt)
        return "".join(f"INSERT INTO {name} ({name}) VALUES ('rebuild');\n" for name in indexes)
