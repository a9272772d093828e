"""LangGraph's store. On SQLite the library's own delete leaves an item's vectors behind."""

from collections.abc import Iterator
from functools import cached_property

from memaudit.plans.models import Method
from memaudit.plans.renderers import nosql, sql
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.plans.renderers.sql.move import Move
from memaudit.plans.renderers.sql.saving import IS_READY, within
from memaudit.plans.renderers.sql.script import TARGETS
from memaudit.snapshot.table_shape import TableShape
from memaudit.systems.langgraph.recipe import LangGraphNoSqlRecipe, LangGraphRecipe

_CHECKPOINTS = "LangGraph's checkpoints: a thread that recalled an item still holds its text."


class _MoveItems(Move):
    @cached_property
    def _vectors(self) -> TableShape | None:
        return next(
            (each for each in self.root.children if each.table[-1] == "store_vectors"), None
        )

    @cached_property
    def _orphans(self) -> str:
        return self.own_name("backup") + "_orphans"

    def method(self) -> Method:
        method = super().method()
        return method.model_copy(update={"leaves": [method.leaves[0], _CHECKPOINTS]})

    def set_up(self, *, undo: bool) -> str:
        if not self._vectors:
            return super().set_up(undo=undo)
        orphans = self.transaction(self.create(self._orphans, self._vectors))
        return self.dialect.foreign_keys_off + super().set_up(undo=undo) + orphans

    def also_revoke(self) -> str:
        """The vectors of targets that were deleted since the snapshot."""
        if not self._vectors:
            return ""
        table, saved = self.dialect.table(self._vectors.table), self._saved()
        is_orphan = f"b.memaudit_n IN (SELECT n FROM {TARGETS}) AND {self._absent(self.table)}"
        return (
            f"INSERT INTO {saved}\nSELECT t.n, t.memory_id, {self.copied(self._vectors)}\n"
            f"FROM {TARGETS} AS t JOIN {table} AS m ON {self.same_key}\n"
            f"WHERE {self._absent(self.table, 'm')}\n"
            f"  AND NOT EXISTS (SELECT 1 FROM {saved} AS b WHERE b.memaudit_n = t.n);\n"
        ) + self.dialect.delete(table, self.key_names, saved, is_orphan)

    def before_restoring(self, batch: range) -> str:
        if not self._vectors:
            return ""
        table, saved = self.dialect.table(self._vectors.table), self._saved()
        items = self.dialect.saved_table(self.own_name("backup"))
        is_free = f"{within(batch)} AND {self._absent(self.table)} AND {self._absent(table)}"
        return (
            self.restore(self._vectors, saved, is_free)
            + f"DELETE FROM {saved} WHERE {within(batch).removeprefix('b.')};\n"
            # An item that was put and deleted again has left vectors where ours belong.
            + self.dialect.delete(table, self.key_names, items, IS_READY)
        )

    def _saved(self) -> str:
        return self.dialect.saved_table(self._orphans)

    def _absent(self, table: str, row: str = "b") -> str:
        same = " AND ".join(f"o.{name} = {row}.{name}" for name in self.key_names)
        return f"NOT EXISTS (SELECT 1 FROM {table} AS o WHERE {same})"


def render(job: Job) -> Iterator[Rendered]:
    for container, recipe in job.recipes.items():
        yield from sql.render_table(job.only([container]), LangGraphRecipe.of(recipe), _MoveItems)


def render_nosql(job: Job) -> Iterator[Rendered]:
    for container, stored in job.recipes.items():
        recipe = LangGraphNoSqlRecipe.of(stored)
        unique = ["prefix" if recipe.server == "redis" else "namespace", "key"]
        part = job.only([container])
        rendered = nosql.render_table(part, recipe, companions=recipe.vectors, unique=unique)
        rendered.method.leaves.append(_CHECKPOINTS)
        yield rendered


RENDERERS = {LangGraphRecipe: render, LangGraphNoSqlRecipe: render_nosql}
