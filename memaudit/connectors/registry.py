"""The memory systems that memaudit knows, and which of them a store is."""

from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from typing import Protocol

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.discovery import databases_in
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.own_tables import OwnTables
from memaudit.errors import MemauditError, first_line
from memaudit.store.mapping import Mapping
from memaudit.systems.chroma import read as chroma
from memaudit.systems.claude_code import read as claude_code
from memaudit.systems.hermes import read as hermes
from memaudit.systems.langgraph import read as langgraph
from memaudit.systems.mcp_memory import read as mcp_memory
from memaudit.systems.mem0 import read as mem0
from memaudit.systems.notes import read as notes
from memaudit.systems.openclaw import read as openclaw
from memaudit.systems.powercontext import read as powercontext
from memaudit.systems.qdrant import read as qdrant
from memaudit.text.listing import some_of

ENTRY_POINTS = "memaudit.connectors"


class Connector(Protocol):
    """A module with these two functions is a connector."""

    def claim(self, places: Sequence[Place]) -> list[Place]:
        """What it will read, among `places` or inside them. Nobody else reads what it claims."""

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        """Deliver the rows of the places that it claimed."""


# One that builds on another comes first: mem0 keeps its records in Chroma or Qdrant.
_BUILT_IN: tuple[Connector, ...] = (
    mem0,
    chroma,
    qdrant,
    langgraph,
    powercontext,
    hermes,
    openclaw,
    claude_code,
    mcp_memory,
)


def recognise(
    given: Sequence[Place], mapping: Mapping | None, intake: Intake
) -> list[tuple[Connector, list[Place]]]:
    """Share out the given places, and the databases in them, among the connectors."""
    for place in given:
        place.is_given = True
    found = [database for place in given for database in databases_in(place, intake)]
    unclaimed = list(dict.fromkeys([*given, *found]))
    own_tables = OwnTables(given, mapping)
    claims: list[tuple[Connector, list[Place]]] = []
    taken: list[Place] = []
    for connector in [own_tables] if mapping else [*_connectors(), own_tables, notes]:
        claimed = [each for each in connector.claim(unclaimed) if not _within(each, taken)]
        # One database may serve several systems, each in tables of its own.
        shared = [place for place in taken if place.database]
        if connector is own_tables:
            claimed += [place for place in shared if own_tables.has_standard_table(place)]
        elif connector in (langgraph, powercontext):
            claimed += connector.claim(shared)
        if claimed := list(dict.fromkeys(claimed)):
            claims.append((connector, claimed))
            taken += claimed
            given[0].workspace.claimed |= {each.path.resolve() for each in claimed if each.path}
            if connector is not notes:  # Notes leave a folder's databases unread.
                unclaimed = [place for place in unclaimed if not _within(place, taken)]
    for place in given:
        if not (_within(place, taken) or _holds_any(place, taken)):
            raise own_tables.not_recognised(place, intake)
    if unread := [place.name for place in found if place in unclaimed]:
        intake.notices.append(f"Databases of no known system, not read: {some_of(unread)}.")
    return claims


def _connectors() -> Iterator[Connector]:
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            yield entry.load()
        except Exception as error:
            raise MemauditError(
                f"The connector {entry.name} ({entry.value}) does not load: {first_line(error)}. "
                "Repair or uninstall it."
            ) from None
    yield from _BUILT_IN


def _within(place: Place, others: Sequence[Place]) -> bool:
    return any(
        place is other
        or (place.path and other.path and place.path.resolve().is_relative_to(other.path.resolve()))
        for other in others
    )


def _holds_any(place: Place, others: Sequence[Place]) -> bool:
    return any(_within(other, [place]) for other in others)
