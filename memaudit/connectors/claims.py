"""Shares out the given stores among the connectors: files and folders whole, databases by table."""

from collections.abc import Iterator, Sequence

from memaudit.connectors import registry
from memaudit.connectors.coverage.files import list_unread_files
from memaudit.connectors.coverage.tables import list_unread_tables
from memaudit.connectors.drivers.base import Database
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.discovery import databases_in
from memaudit.connectors.locate.place import Place
from memaudit.connectors.registry import Connector, declared_tables
from memaudit.connectors.tables.catalog import catalogue
from memaudit.connectors.tables.log_beside import LogBeside
from memaudit.connectors.tables.message_tables import MessageTables
from memaudit.connectors.tables.own_tables import OwnTables
from memaudit.store.mapping import Mapping, MappingFile
from memaudit.text.urls import short_names


def read_stores(given: Sequence[Place], file: MappingFile | None, intake: Intake) -> None:
    """Read each store with the connectors that claim it, and list what none of them did."""
    systems = given[0].workspace.systems
    mapping = file if isinstance(file, Mapping) else None
    claims, own_tables = _Claims(given, intake), OwnTables(given, mapping, intake)
    for reader in registry.conversation_readers(systems):
        claims.offer_conversations(reader)
    # It comes after the known systems where it can, since several have a table of messages.
    messages = MessageTables(file, own_tables)
    log_beside = LogBeside()
    if mapping:
        claims.offer_conversations(messages)
        claims.offer_own(own_tables)
        claims.require_all_given(own_tables)
        claims.read_memories()
        for connector in (*registry.plug_ins(), *registry.memory_readers(systems, "tables")):
            claims.offer(connector, only_shared=True)
    else:
        for connector in (
            log_beside,
            *registry.plug_ins(),
            *registry.memory_readers(systems, "tables", "files"),
        ):
            claims.offer(connector)
        claims.offer_conversations(messages)
        claims.offer_own(own_tables)
    unread = claims.unclaimed_databases()  # A fallback claims a folder without its databases.
    homes = set(given[0].workspace.claimed)
    if not mapping:
        for connector in registry.memory_readers(systems, "fallback"):
            claims.offer(connector)
        claims.require_all_given(own_tables)
    claims.read_memories()
    log_beside.finish(intake)
    claims.read_conversations()
    list_unread_tables([*claims.databases(), *own_tables.parts], intake)
    catalogue([*claims.databases(), *own_tables.parts], intake)
    list_unread_files(given, unread, homes, intake)


class _Claims:
    """Reading waits until all is claimed, so that a store which nobody knows is refused at once."""

    def __init__(self, given: Sequence[Place], intake: Intake) -> None:
        for place in given:
            place.is_given = True
        self._given, self._intake, self._workspace = given, intake, given[0].workspace
        self._found = [database for place in given for database in databases_in(place, intake)]
        self._places = list(dict.fromkeys([*given, *self._found]))
        self._taken: list[Place] = []
        self._with_conversations: list[Place] = []
        self._memory_reads: list[tuple[Connector, list[Place]]] = []
        self._conversation_reads: list[tuple[Connector, list[Place]]] = []

    def offer(self, connector: Connector, *, only_shared: bool = False) -> None:
        """A database that others have tables in is offered again, and granted if none overlap."""
        shared = [place for place in self._taken if place.database]
        for database in self.databases():
            database.use.probed.clear()
        offered = shared if only_shared else [*self._unclaimed(), *shared]
        claimed = [
            place
            for place in dict.fromkeys(connector.claim(offered))
            if (_is_disjoint(connector, place) if place in shared else not only_shared)
            and (place in shared or not _within(place, self._taken))
        ]
        self._take(claimed)
        undeclared = []
        for place in claimed:
            if place.database and (tables := declared_tables(connector, place)) is not None:
                place.database.use.claimed |= tables
            elif place.database:
                undeclared.append(place.database)
        if undeclared:
            self._read_and_learn(connector, claimed, undeclared)
        elif claimed:
            self._memory_reads.append((connector, claimed))

    def offer_own(self, own_tables: OwnTables) -> None:
        free = [each for each in own_tables.claim(self._unclaimed()) if each not in self._taken]
        shared = [place for place in self._taken if place.database]
        standard = list(filter(own_tables.has_standard_table, shared))
        if claimed := [*free, *standard]:
            self._take(claimed)
            self._memory_reads.append((own_tables, claimed))
        for place in shared:
            # Guessed on its own, so that it is no rival to a table in another store.
            alone = OwnTables([place], None, self._intake)
            if place not in standard and alone.has_other_memories(place):
                self._memory_reads.append((alone, [place]))

    def offer_conversations(self, reader: Connector) -> None:
        """A conversation reader sees every place, and takes nothing away from a memory system."""
        if claimed := list(dict.fromkeys(reader.claim(self._places))):
            self._conversation_reads.append((reader, claimed))
            self._with_conversations += claimed
        for place in claimed:
            if place.database:
                place.database.use.conversations |= declared_tables(reader, place) or set()
            elif place.path and not place.folder:
                self._workspace.conversations.add(place.path.resolve())

    def require_all_given(self, own_tables: OwnTables) -> None:
        claimed = [*self._taken, *self._with_conversations]
        for place in self._given:
            if not (_within(place, claimed) or any(_within(each, [place]) for each in claimed)):
                raise own_tables.not_recognised(place)

    def read_memories(self) -> None:
        while self._memory_reads:
            connector, places = self._memory_reads.pop(0)
            if not _are_separate(connector, places):
                connector.read(places, self._intake)
                continue
            names = short_names(
                place.path.resolve().as_posix() if place.path else place.name for place in places
            )
            for place, name in zip(places, names.values(), strict=True):
                with self._intake.ids_under(name):
                    connector.read([place], self._intake)
        for database in self.databases():
            database.use.claimed |= database.use.opened

    def read_conversations(self) -> None:
        for reader, places in self._conversation_reads:
            reader.read(places, self._intake)

    def databases(self) -> Iterator[Database]:
        return filter(None, (each.database for each in (*self._taken, *self._with_conversations)))

    def unclaimed_databases(self) -> list[Place]:
        unclaimed = set(self._unclaimed()) - set(self._with_conversations)
        return [place for place in self._found if place in unclaimed]

    def _unclaimed(self) -> list[Place]:
        return [place for place in self._places if not _within(place, self._taken)]

    def _take(self, places: Sequence[Place]) -> None:
        self._taken += [place for place in places if place not in self._taken]
        self._workspace.claimed |= {place.path.resolve() for place in places if place.path}

    def _read_and_learn(
        self, connector: Connector, places: list[Place], databases: Sequence[Database]
    ) -> None:
        """A connector without `tables` reads at once: its tables are those that it opens."""
        known = set(self._intake.recipes)
        connector.read(places, self._intake)
        containers = self._intake.recipes.keys() - known
        for database in databases:
            use = database.use
            # One with a connection of its own shows only what it probed for and named.
            use.claimed |= use.opened - use.claimed or (
                use.probed | containers & database.tables.keys()
            )


def _are_separate(connector: Connector, places: Sequence[Place]) -> bool:
    """A user's own databases that are each a whole store, and so may give two memories one id.

    A known system's ids are released, and stay the same whatever is read beside it.
    """
    return (
        isinstance(connector, OwnTables)
        and len(places) > 1
        and all(place.database and place.is_given for place in places)
        and all(map(connector.is_whole_store, places))
    )


def _is_disjoint(connector: Connector, place: Place) -> bool:
    assert place.database is not None
    use = place.database.use
    wanted = declared_tables(connector, place) or use.probed
    return bool(wanted) and not wanted & use.claimed


def _within(place: Place, others: Sequence[Place]) -> bool:
    return any(
        place is other
        or (place.path and other.path and place.path.resolve().is_relative_to(other.path.resolve()))
        for other in others
    )
