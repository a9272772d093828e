"""What a plan must know of CrewAI's LanceDB table."""

from typing import Literal

from memaudit.snapshot.recipes import TypedRecipe


class LanceRecipe(TypedRecipe):
    """`location` is the table's own folder, NAME.lance."""

    kind: Literal["crewai-lance"] = "crewai-lance"
    location: str
