"""The recipe of a store that is one JSON document."""

from typing import ClassVar, Literal

from memaudit.snapshot.recipes import FileRecipe


class DocumentRecipe(FileRecipe):
    """A record's locator ends in its JSON Pointer, and in its span if it is a part of a string."""

    tags: ClassVar = ("kind", "layout")

    layout: Literal["document"] = "document"
