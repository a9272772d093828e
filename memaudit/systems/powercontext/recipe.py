"""What a plan must know of PowerContext's atomic memories."""

from typing import Annotated, Literal

from memaudit.snapshot.manifest import Column
from memaudit.snapshot.recipes import TypedRecipe, flag


class PowerContextRecipe(TypedRecipe):
    kind: Literal["powercontext"] = "powercontext"
    dialect: str | None
    table: list[str]
    keys: list[Column]
    location: str
    family: str
    has_vectors: Annotated[bool, flag("true")] = False
