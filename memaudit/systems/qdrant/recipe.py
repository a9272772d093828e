"""What a plan must know of a Qdrant collection."""

from typing import Literal

from memaudit.snapshot.recipes import CollectionRecipe


class QdrantRecipe(CollectionRecipe):
    kind: Literal["qdrant"] = "qdrant"
    mode: Literal["local", "server"]
