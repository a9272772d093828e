"""What a plan must know of Open WebUI's memory table."""

from typing import ClassVar, Literal

from memaudit.snapshot.recipes import TableRecipe

# Followed by the user's id, it names a collection.
COLLECTION = "user-memory-"
VECTOR_PLACE = "memory vectors"
REBUILD = (
    "To rebuild a user's vectors from their rows, send POST /api/v1/memories/reset with that "
    "user's token."
)


class MemoryRecipe(TableRecipe):
    """`chroma` is the folder of its vectors, if they were read from there."""

    tags: ClassVar = ("kind", "system")

    system: Literal["open-webui"] = "open-webui"
    chroma: str | None = None
