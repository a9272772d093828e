"""Typed recipes are views of what release 0.1.0 stored."""

import pytest

from memaudit import MemauditError
from memaudit.case.renderers import renderers_for
from memaudit.snapshot.manifest import Recipe, read_manifest
from memaudit.snapshot.recipes import ExportRecipe, FileRecipe, TableRecipe, closest_type
from memaudit.systems.chroma.recipe import ChromaRecipe
from memaudit.systems.claude_code.recipe import TopicRecipe
from memaudit.systems.hermes.recipe import HermesRecipe
from memaudit.systems.langgraph.recipe import LangGraphRecipe
from memaudit.systems.mem0.recipe import Mem0Recipe
from tests.releases.kept import FIRST

RELEASED = FIRST / "systems"
TYPES = {
    "mem0": Mem0Recipe,
    "chroma": ChromaRecipe,
    "langgraph": LangGraphRecipe,
    "hermes": HermesRecipe,
    "export": ExportRecipe,
    "retrofitted": TableRecipe,
}


def released(system):
    manifest = read_manifest(RELEASED / system / "case/snapshot")
    return manifest, next(iter(manifest.recipes.values()))


@pytest.mark.parametrize("system", TYPES)
def test_a_released_recipe_has_its_type_and_is_stored_as_it_was(system):
    manifest, recipe = released(system)
    kind = closest_type([*renderers_for(manifest).keys() - {"manual"}, HermesRecipe], recipe)
    assert kind is TYPES[system]
    assert kind.of(recipe).stored().model_dump_json() == recipe.model_dump_json()


def test_a_topic_is_told_by_its_index_and_keeps_its_lines():
    plain = {"path": "/m/a.md", "layout": "whole"}
    own = {"index": "/m/MEMORY.md", "index_lines": "3,4", "shares_index_line": "yes"}
    types, recipe = [FileRecipe, TopicRecipe], Recipe(kind="file", options=plain | own)
    assert closest_type(types, Recipe(kind="file", options=plain)) is FileRecipe
    assert closest_type(types, recipe) is TopicRecipe
    assert (TopicRecipe.of(recipe).index_lines, TopicRecipe.of(recipe).stored()) == ([3, 4], recipe)


@pytest.mark.parametrize(
    ("system", "option", "value"),
    [
        ("chroma", "location", None),
        ("mem0", "mode", "cloud"),
        ("export", "format", None),
        ("langgraph", "relations", '{"table": '),
        ("retrofitted", "text_origins", "[" * 10_000),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_damaged_recipe_names_its_option(system, option, value):
    _, recipe = released(system)
    options = {key: each for key, each in (recipe.options | {option: value}).items() if each}
    with pytest.raises(MemauditError, match=f"damaged recipe.*{option}.*snapshot again"):
        TYPES[system].of(recipe.model_copy(update={"options": options}))
