"""What a plan must know of one of Claude Code's topic files."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator, PlainSerializer, PositiveInt

from memaudit.snapshot.recipes import FileRecipe, flag

# Stored as "3,4".
_Lines = Annotated[
    list[PositiveInt],
    BeforeValidator(lambda lines: lines.split(",") if isinstance(lines, str) else lines),
    PlainSerializer(lambda lines: ",".join(map(str, lines)) or None),
]


class TopicRecipe(FileRecipe):
    """`index` is the path of its MEMORY.md, and `index_name` that file's container."""

    tags: ClassVar = ("kind", "index")

    index: str
    index_name: str | None = None
    # The index's lines that are about this topic alone.
    index_lines: _Lines = []
    shares_index_line: Annotated[bool, flag("yes")] = False
    # The lines of the front matter that say more than the body does.
    front_matter_lines: _Lines = []
