"""What a memory system declares about itself. Reading a declaration loads none of its code."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Literal, Self

from pydantic import model_validator

from memaudit.documents import Document, FormatOne, read_yaml, validate
from memaudit.store.file_rules import FileRule
from memaudit.store.mapping import Mapping

DECLARATION = "system.yaml"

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
    # What its reader may list as not supplied. A redacted report shows these phrases unchanged.
    may_lack: tuple[str, ...] = ()
    # Its adapter.py gates the objects of the library that is imported under `name`.
    has_adapter: bool = False

    # For a system without read.py: the tables and columns that give it away, how to read them,
    # and globs for its tables that hold no text.
    recognised_by: dict[str, list[str]] = {}
    mapping: Mapping | None = None
    internal_tables: tuple[str, ...] = ()
    files: tuple[FileRule, ...] = ()

    # Filled in when the system is discovered.
    package: str = ""

    def part(self, name: Literal["read", "conversations", "revoke"]) -> ModuleType | None:
        """That module of the system's package, if it has one."""
        module = f"{self.package}.{name}"
        return import_module(module) if find_spec(module) else None

    def rule_for(self, path: Path, root: Path) -> FileRule | None:
        """The first that fits. The root's own name counts, but not the folders above it."""
        name = Path(root.resolve().name, path.relative_to(root)).as_posix()
        return next((rule for rule in self.files if rule.pattern.search(name)), None)

    def kind_of(self, path: Path, root: Path) -> str | None:
        rule = self.rule_for(path, root)
        return rule.kind if rule else None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.recognised_by) != bool(self.mapping):
            raise ValueError("give both `recognised_by` and `mapping`, or neither")
        if self.mapping and self.mapping.timezone:
            raise ValueError("mapping.timezone: a snapshot has one zone, which the user sets")
        return self


def load_system(path: Path) -> System:
    return validate(System, read_yaml(path), path)
