"""What a memory system declares about itself. Reading a declaration loads none of its code."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

from memaudit.documents import Document, FormatOne

Stage = Literal["tables", "files", "fallback"]


class System(Document):
    """One package under `memaudit/systems/`. See docs/contributor/connectors.md."""

    format: FormatOne = 1
    # As manifests and reports spell it.
    name: str
    # Systems claim stage by stage. The user's own tables come just before `fallback`.
    stage: Stage = "tables"
    # Systems of the same stage that would otherwise claim a part of this one's store.
    before: tuple[str, ...] = ()
    # Hidden folders that are searched for its databases.
    hidden_homes: tuple[str, ...] = ()
    # Paths that mark a folder as an agent's home, in which not every note is memory.
    home_markers: tuple[str, ...] = ()
    # Names of files that hold its credentials, and are never read.
    credentials: tuple[str, ...] = ()
    # Filled in when the system is discovered.
    package: str = ""

    def part(self, name: Literal["read", "conversations", "revoke"]) -> ModuleType | None:
        """That module of the system's package, if it has one."""
        module = f"{self.package}.{name}"
        return import_module(module) if find_spec(module) else None
