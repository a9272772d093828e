"""What a plan must know of mem0's memories, in a vector store or in an export."""

from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, Field

from memaudit.snapshot.manifest import Column, Recipe
from memaudit.snapshot.recipes import CollectionRecipe, ExportRecipe, TypedRecipe
from memaudit.systems.chroma.recipe import ChromaRecipe
from memaudit.systems.qdrant.recipe import QdrantRecipe


class PgvectorRecipe(CollectionRecipe):
    kind: Literal["pgvector"] = "pgvector"
    dialect: str | None
    table: list[str] = Field(min_length=1)
    columns: dict[str, Column]


class NodeRecipe(CollectionRecipe):
    """The SQLite file in which the Node SDK keeps its vectors by default."""

    kind: Literal["node"] = "node"


class ServerRecipe(CollectionRecipe):
    """`table` is MongoDB's database and collection, or the prefix of Redis's keys."""

    kind: Literal["redis", "mongodb"]
    table: list[str] = Field(min_length=1)


Backend = ChromaRecipe | QdrantRecipe | PgvectorRecipe | NodeRecipe | ServerRecipe
_BACKENDS: dict[str, type[Backend]] = {
    "chroma": ChromaRecipe,
    "qdrant": QdrantRecipe,
    "pgvector": PgvectorRecipe,
    "node": NodeRecipe,
    "redis": ServerRecipe,
    "mongodb": ServerRecipe,
}


class Mem0Recipe(TypedRecipe):
    """Stored as its backend's recipe, with mem0's own options beside the backend's."""

    tags: ClassVar = ("kind", "backend")

    kind: Literal["chroma", "qdrant", "pgvector", "node", "redis", "mongodb"]
    backend: Backend
    history: str | None = None
    # mem0 1.x takes no notice of an expiration_date.
    honours_expiry: bool = True

    @classmethod
    def _fields_of(cls, recipe: Recipe) -> dict[str, Any]:
        options = dict(recipe.options)
        history, version = options.pop("history", None), options.pop("mem0_version", None)
        options.pop("backend", None)
        return {
            "kind": recipe.kind,
            "backend": _BACKENDS[recipe.kind].of(recipe.model_copy(update={"options": options})),
            "history": history,
            "honours_expiry": version != "1",
        }

    def stored(self) -> Recipe:
        recipe = self.backend.stored()
        own = {
            "history": self.history,
            "mem0_version": None if self.honours_expiry else "1",
            "backend": self.kind,
        }
        options = recipe.options | {name: value for name, value in own.items() if value}
        # A memory's id is its key, whatever the collection.
        return recipe.model_copy(update={"keys": recipe.keys[-1:], "options": options})


class Mem0ExportRecipe(ExportRecipe):
    """What `get_all` returned, saved as JSON."""

    tags: ClassVar = ("kind", "system")

    keys: list[Column] = [Column(name="id", type="text")]
    path: str = Field(
        validation_alias=AliasChoices("path", "location"), serialization_alias="location"
    )
    format: str = "json"
    system: Literal["mem0"] = "mem0"
