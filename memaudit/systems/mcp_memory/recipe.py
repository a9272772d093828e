"""What a plan must know of the MCP memory server's file."""

from typing import ClassVar, Literal

from memaudit.snapshot.recipes import FileRecipe


class GraphRecipe(FileRecipe):
    tags: ClassVar = ("kind", "layout")

    layout: Literal["mcp"] = "mcp"
