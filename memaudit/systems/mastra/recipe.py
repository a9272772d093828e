"""What a plan must know of the working memory in Mastra's threads."""

from typing import Literal

from memaudit.snapshot.recipes import TypedRecipe


class ThreadRecipe(TypedRecipe):
    kind: Literal["mastra-threads"] = "mastra-threads"
    dialect: str | None
    table: list[str]
    location: str
