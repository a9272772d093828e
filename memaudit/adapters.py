"""Puts the gate between a memory library and its store. See docs/retrofit/libraries.md."""

from collections.abc import Callable
from importlib import import_module
from os import PathLike
from typing import Any, TypeVar, cast

from memaudit.errors import MemauditError
from memaudit.gate import Gate
from memaudit.gate.beside import Ledger
from memaudit.systems import built_in

__all__ = ["guard"]

T = TypeVar("T")


def guard(
    memory: T,
    gate: Gate,
    *,
    log: str | PathLike[str],
    recalls: str | PathLike[str] | None = None,
    owner: Callable[[Any], str | None] | None = None,
) -> T:
    """Use what this returns in place of `memory`. Each write is judged and logged, then stored.

    `log` is a migrated SQLite file or PostgreSQL URL. Loads are appended to the file `recalls`.
    `owner` gives the user of a namespace, for a library whose memories do not name one.
    """
    libraries = {each.__module__.partition(".")[0] for each in type(memory).__mro__}
    systems = [system for system in built_in() if system.has_adapter]
    for system in systems:
        if system.name in libraries:
            adapter = import_module(f"{system.package}.adapter")
            return cast(T, adapter.guard(memory, Ledger(gate, log, recalls), owner))
    raise MemauditError(
        f"No adapter fits a {type(memory).__name__}. There are adapters for "
        f"{' and '.join(system.name for system in systems)}; elsewhere, call Gate.record."
    )
