"""What a trusted party says of a source's definition. Import it from `lineage.evidence`.

The gate uses this, so it needs none of DuckDB, Polars and Arrow.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, cast, get_args

from memaudit.errors import MemauditError
from memaudit.store.write_log import Authority, Verification

ADAPTER_VERSION = 1


@dataclass(frozen=True)
class Definition:
    """The kind of source that a write recorded. It is matched on all three parts, as written."""

    name: str
    version: str
    fingerprint: str

    @property
    def is_exact(self) -> bool:
        return all(map(_is_given, (self.name, self.version, self.fingerprint)))


@dataclass(frozen=True)
class Declaration:
    """`version` is the declaration's own. Only the neutral declaration has none."""

    authority: Authority = "untrusted"
    verification: Verification = "unknown"
    version: str | None = None

    @classmethod
    def as_written(
        cls, authority: str | None, verification: str | None, version: str | None
    ) -> Self:
        """Unchecked: see `why_invalid`."""
        return cls(
            cast(Authority, authority or cls.authority),
            cast(Verification, verification or cls.verification),
            version,
        )


NEUTRAL = Declaration()


class Adapter(Protocol):
    """Trusted code that knows the declarations. It is shown no text, metadata or URI."""

    @property
    def adapter_version(self) -> int:
        """The version of this protocol that the adapter was written for."""

    def declare(self, scope: str | None, definition: Definition) -> Declaration | None:
        """What is declared for exactly this definition in exactly this scope, if anything."""


def declaration_for(
    adapter: Adapter | None, scope: str | None, definition: Definition | None
) -> Declaration:
    """The declaration to freeze with a write. It is neutral if missing or invalid."""
    if adapter is None or definition is None or not definition.is_exact:
        return NEUTRAL
    if getattr(adapter, "adapter_version", None) != ADAPTER_VERSION:
        raise MemauditError(
            f"The evidence adapter {type(adapter).__name__} is not written for this memaudit. "
            f"Follow version {ADAPTER_VERSION} of the protocol and set adapter_version to it."
        )
    declared = adapter.declare(scope, definition)
    if declared is None:
        return NEUTRAL
    if fault := why_invalid(declared):
        logging.getLogger("memaudit").warning(
            "The declaration of %r counts as neutral: %s.", definition.name, fault
        )
        return NEUTRAL
    return declared


def why_invalid(declared: object) -> str | None:
    if not isinstance(declared, Declaration):
        return "it is not a Declaration"
    for name, known in (("authority", Authority), ("verification", Verification)):
        if getattr(declared, name) not in get_args(known):
            return f"its {name} is none of {', '.join(get_args(known))}"
    if declared != NEUTRAL and not _is_given(declared.version):
        return "it has no version"
    return None


def _is_given(part: object) -> bool:
    return isinstance(part, str) and bool(part.strip()) and part.isprintable()


@dataclass(frozen=True)
class Registry:
    """The operator's registry file, as an adapter."""

    path: Path
    sha256: str
    declarations: Mapping[tuple[str | None, Definition], Declaration]
    adapter_version: int = ADAPTER_VERSION

    def declare(self, scope: str | None, definition: Definition) -> Declaration | None:
        return self.declarations.get((scope, definition))
