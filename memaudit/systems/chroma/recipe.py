"""What a plan must know of a Chroma collection."""

from typing import Literal

from memaudit.snapshot.recipes import CollectionRecipe


class ChromaRecipe(CollectionRecipe):
    kind: Literal["chroma"] = "chroma"
    tenant: str
    database: str
