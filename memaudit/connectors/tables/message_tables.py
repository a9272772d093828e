"""Finds a team's own tables of chat messages, through a mapping's `events` or a guess."""

from collections.abc import Sequence
from contextlib import suppress

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.drivers.exports import Export
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.discovery import exports_in
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.binding import Binding, bind_events
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.guess.conversations import guess_messages, is_named_for_messages
from memaudit.connectors.tables.message_rows import events_in
from memaudit.connectors.tables.own_tables import OwnTables
from memaudit.errors import MemauditError
from memaudit.store.mapping import Mapping, MappingFile


class MessageTables:
    """A conversation reader. It opens exports through `own_tables`, so that each is parsed once."""

    def __init__(self, mapping: MappingFile | None, own_tables: OwnTables) -> None:
        self._mapping, self._own_tables = mapping or MappingFile(), own_tables
        self._found: dict[Place, list[tuple[Combined, Binding]]] = {}

    def claim(self, places: Sequence[Place]) -> list[Place]:
        parts = self._parts(places)
        if self._mapping.events:
            database = Combined(list(parts))
            first = bind_events(self._mapping, database)
            found = [(database, binding) for binding in (first, *first.more)]
        else:
            found = [each for part in parts for each in self._guesses(parts[part], part)]
        for database, binding in found:
            part, own = database.source(binding.table)
            part.use.conversations.add(own.name)
            self._found.setdefault(parts[part], []).append((database, binding))
        return list(self._found)

    def tables(self, place: Place) -> set[str]:
        return {database.source(each.table)[1].name for database, each in self._found[place]}

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        for place in places:
            for database, binding in self._found[place]:
                intake.add_events(events_in(database, binding, intake))
                if not self._mapping.events:
                    intake.notices.append(_described(binding))
            part = database.part(binding.table)
            if isinstance(part, Export) and part not in self._own_tables.parts:
                part.report(intake, dict.fromkeys(part.tables, "events"))
            intake.note_database(part, "own-messages")

    def _parts(self, places: Sequence[Place]) -> dict[Database, Place]:
        parts = {place.database: place for place in places if place.database}
        for place in places:
            workspace = place.workspace
            for file in exports_in(place):
                assert file.path is not None
                path = file.path.resolve()
                if not (file.is_given or self._is_wanted(path.name.partition(".")[0])):
                    continue
                is_taken = any(map(path.is_relative_to, workspace.claimed))
                if path in workspace.conversations or (is_taken and not self._mapping.events):
                    continue
                with suppress(*([] if file.is_given else [MemauditError])):
                    if export := self._own_tables.export(file):
                        parts[export] = file
        return parts

    def _is_wanted(self, name: str) -> bool:
        if (events := self._mapping.events) is None:
            return is_named_for_messages(name)
        names = {str(each).casefold() for each in (events.table, *events.more_tables)}
        return events.table is None or name.casefold() in names

    def _guesses(self, place: Place, part: Database) -> list[tuple[Combined, Binding]]:
        sections = dict(self._mapping.sections()) if isinstance(self._mapping, Mapping) else {}
        named = {name for each in sections.values() for name in (each.table, *each.more_tables)}
        if None in named:
            return []  # The mapping means whichever table there is.
        spared = {str(name).casefold().rpartition(":")[2].rpartition(".")[2] for name in named}
        database = Combined([part], unclaimed=True)
        found = [
            (database, Binding(table, [], section.columns))
            for table in database.tables.values()
            if table.path[-1].casefold() not in spared
            if (section := guess_messages(database, table))
        ]
        # A file in a folder goes to one reader, and its other tables may be memories.
        is_divisible = place.database or place.is_given
        return found if is_divisible or len(found) == len(database.tables) else []


def _described(binding: Binding) -> str:
    fields = ", ".join(f"{field} = {each[0].column}" for field, each in binding.fields.items())
    return (
        f"Guessed conversations: {binding.table.name} ({fields}). "
        "If these are memories, give a --mapping."
    )
