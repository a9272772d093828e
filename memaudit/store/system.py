"""What a memory system declares about itself. Reading a declaration loads none of its code."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Literal, Self

from pydantic import Field, model_validator

from memaudit.documents import Document, FormatOne, read_yaml, validate
from memaudit.store.mapping import Mapping
from memaudit.text.globs import compile_globs

DECLARATION = "system.yaml"

Stage = Literal["tables", "files", "fallback"]


class FileRule(Document):
    """Files of one kind. With `endings`, a glob must be followed by one of them."""

    globs: list[str] = Field(min_length=1)
    endings: list[str] = []
    kind: str
    tier: Literal["working", "semantic", "episodic", "structured"] = "working"
    scope: Literal["session", "user", "task", "tenant"] | None = None
    # A record for each heading, paragraph and list item, or one for the whole file.
    entries: Literal["blocks", "whole"] = "blocks"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        ending = f"{{{','.join(self.endings)}}}"
        return compile_globs(glob + ending for glob in self.globs)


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

    def may_fit(self, root: Path) -> Callable[[str], bool]:
        """A quick test of the paths under `root`, which passes all that a rule fits."""
        patterns = [rule.pattern for rule in self.files]
        top, given = f"{root.resolve().name}/", f"{root}{os.sep}"

        def test(path: str) -> bool:
            name = top + path.removeprefix(given).replace(os.sep, "/")
            return any(pattern.search(name) for pattern in patterns)

        return test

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
