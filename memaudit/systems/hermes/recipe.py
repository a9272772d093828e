"""What a plan must know of one of Hermes's two memory files."""

from typing import ClassVar, Literal

from memaudit.snapshot.recipes import FileRecipe


class HermesRecipe(FileRecipe):
    """`target` is the name by which Hermes's memory tool knows the file."""

    tags: ClassVar = ("kind", "layout")

    layout: Literal["hermes"] = "hermes"
    separator: str
    target: str
    lock: str
