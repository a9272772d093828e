"""Evidence declarations: the adapter boundary and the registry file. See docs/retrofit/evidence.md.

The gate imports this, so it needs none of DuckDB, Polars and Arrow.
"""

import hashlib
from os import PathLike
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from memaudit.documents import Document, FormatOne, read_yaml, validate
from memaudit.errors import MemauditError
from memaudit.snapshot.declarations import (
    ADAPTER_VERSION,
    NEUTRAL,
    Adapter,
    Declaration,
    Definition,
    Registry,
    declaration_for,
)

__all__ = [
    "ADAPTER_VERSION",
    "NEUTRAL",
    "Adapter",
    "Declaration",
    "Definition",
    "Registry",
    "declaration_for",
    "load_registry",
]

_Name = Annotated[str, StringConstraints(pattern=r"\S")]


class _Declared(Document):
    authority: str | None = None
    verification: str | None = None
    version: str | None = None


class _Entry(Document):
    scope: _Name | None = None
    name: _Name
    version: _Name
    fingerprint: _Name
    declaration: _Declared | None = None


class _RegistryFile(Document):
    format: FormatOne
    definitions: list[_Entry]


def load_registry(path: str | PathLike[str]) -> Registry:
    path = Path(path)
    written = validate(_RegistryFile, read_yaml(path), path)
    declarations: dict[tuple[str | None, Definition], Declaration] = {}
    for number, entry in enumerate(written.definitions):
        key = (entry.scope, Definition(entry.name, entry.version, entry.fingerprint))
        if key in declarations:
            raise MemauditError(
                f"{path}: definitions.{number}: this scope already has that definition. Keep one."
            )
        declared = entry.declaration or _Declared()
        # Whoever uses a declaration checks its values, as for any other adapter.
        declarations[key] = Declaration.as_written(**declared.model_dump())
    return Registry(path, hashlib.sha256(path.read_bytes()).hexdigest(), declarations)
