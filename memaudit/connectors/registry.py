"""The connectors: third parties' plug-ins, and those of the built-in systems."""

from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from typing import Protocol

from memaudit.connectors.declarative import DeclaredTables, GivenFiles
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError, first_line
from memaudit.store.system import Stage, System

ENTRY_POINTS = "memaudit.connectors"


class Connector(Protocol):
    """A module with these two functions is a connector.

    It may also have `tables(place)`, the names of its tables in a database that it claims.
    Without that, they are learnt by watching it read.
    """

    def claim(self, places: Sequence[Place]) -> list[Place]:
        """What it will read, among `places` or inside them."""

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        """Deliver the rows of the places that it claimed."""


def declared_tables(connector: Connector, place: Place) -> set[str] | None:
    tables = getattr(connector, "tables", None)
    return set(tables(place)) if tables else None


def plug_ins() -> Iterator[Connector]:
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            yield entry.load()
        except Exception as error:
            raise MemauditError(
                f"The connector {entry.name} ({entry.value}) does not load: {first_line(error)}. "
                "Repair or uninstall it."
            ) from None


def memory_readers(systems: Sequence[System], *stages: Stage) -> Iterator[Connector]:
    """A system's read.py or, if it has none, what its declaration gives."""
    for stage in stages:
        for system in systems:
            if module := system.part("read"):
                yield from [module] if system.stage == stage else []
            elif system.mapping and stage == "tables":
                yield DeclaredTables(system, system.mapping)
        if stage == "files":
            yield GivenFiles()


def conversation_readers(systems: Sequence[System]) -> Iterator[Connector]:
    yield from filter(None, (system.part("conversations") for system in systems))
