"""Renderers turn a plan's targets into scripts. Each serves one kind of revocation recipe."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

from memaudit.plans.renderers import exports, files, manual, nosql, sql
from memaudit.plans.renderers.base import Job, Rendered, Renderer
from memaudit.snapshot.homes import homes
from memaudit.snapshot.manifest import Recipe
from memaudit.snapshot.nosql_recipe import NoSqlRecipe
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.recipes import (
    ExportRecipe,
    FileRecipe,
    TableRecipe,
    TypedRecipe,
    closest_type,
)

# By a recipe's type, or by the `kind` of one that has no type.
Renderers = Mapping[type[TypedRecipe] | str, Renderer]


def gather(revokers: Sequence[ModuleType]) -> Renderers:
    """The general renderers, with what the systems' `revoke` modules declare.

    RENDERERS       {recipe type: renderer}, for a store that needs scripts of its own
    FILE_LAYOUTS    {recipe type: a file_records.Layout class}, for files in a form of its own
    FILE_CAVEATS    {system's name: Caveats}, for what an edit of its files does not reach
    EXPORT_LAYOUTS  {recipe type: an exports.Layout}, for exports in a form of its own
    """

    def declared(name: str) -> dict[Any, Any]:
        return {key: value for each in revokers for key, value in getattr(each, name, {}).items()}

    general: dict[type[TypedRecipe] | str, Renderer] = {
        "manual": manual.render,
        TableRecipe: sql.render,
        NoSqlRecipe: nosql.render,
        FileRecipe: partial(files.render, declared("FILE_LAYOUTS"), declared("FILE_CAVEATS")),
        ExportRecipe: partial(exports.render, declared("EXPORT_LAYOUTS")),
    }
    return general | declared("RENDERERS")


def renderer_for(renderers: Renderers, recipe: Recipe) -> Renderer | None:
    types = (kind for kind in renderers if not isinstance(kind, str))
    return renderers.get(closest_type(types, recipe) or recipe.kind)


def render(
    renderers: Renderers,
    snapshot: Snapshot,
    targets: Relation,
    copies: Relation,
    plan_id: str,
    *,
    delete: bool,
    erase: bool = False,
) -> Iterator[Rendered]:
    """One set of scripts per kind of store. They share names until they are set `apart`."""
    recipes = snapshot.manifest.recipes
    by_renderer: dict[Renderer, dict[str, Recipe]] = {}
    containers = snapshot.frame(f"SELECT DISTINCT container FROM {targets}").to_series()
    for container in sorted(containers) or list(recipes)[:1]:
        recipe = recipes.get(container, Recipe(kind="manual"))
        renderer = renderer_for(renderers, recipe) or manual.render
        by_renderer.setdefault(renderer, {})[container] = recipe
    store_of = dict(homes(snapshot.manifest).rows())
    numbers: Counter[str] = Counter()
    for renderer, own in by_renderer.items():
        stores = {store_of.get(container) for container in own}
        job = Job(snapshot, plan_id, own, targets, copies, delete, numbers, erase)
        for rendered in renderer(job):
            if len(stores) == 1 and not rendered.method.store:
                method = rendered.method.model_copy(update={"store": next(iter(stores))})
                rendered = replace(rendered, method=method)
            yield rendered


def apart(scripts: Iterable[Rendered]) -> Iterator[Rendered]:
    """The first set has the plain names, such as revoke.sql. One that clashes gets a folder."""
    taken: set[str] = set()
    parts = itertools.count(2)
    for each in scripts:
        rendered = each.inside(f"part-{next(parts)}") if taken & each.files.keys() else each
        taken |= rendered.files.keys()
        yield rendered
