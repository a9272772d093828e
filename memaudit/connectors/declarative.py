"""The connectors of systems that have no code: tables through a mapping, and files by glob."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.entries import Record, read_by_rule
from memaudit.connectors.files.homes import AgentFolder
from memaudit.connectors.history.git.history import with_git_history
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.discovery import files_in
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.binding import bind
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.read import read_mapped
from memaudit.store.mapping import Mapping
from memaudit.store.system import FileRule, System
from memaudit.text.globs import compile_globs


class DeclaredTables:
    def __init__(self, system: System, mapping: Mapping) -> None:
        self._system, self._mapping = system, mapping

    def claim(self, places: Sequence[Place]) -> list[Place]:
        signs = self._system.recognised_by.items()
        return [
            place
            for place in places
            if all(place.has_table(table, *columns) for table, columns in signs)
        ]

    def tables(self, place: Place) -> list[str]:
        assert place.database is not None
        bindings, _ = bind(self._mapping, place.database)
        mapped = [each.table.name for first in bindings.values() for each in (first, *first.more)]
        is_internal = compile_globs(self._system.internal_tables).match
        return [*mapped, *filter(is_internal, place.database.tables)]

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        for database in filter(None, (place.database for place in places)):
            read_mapped(Combined([database]), self._mapping, intake)
            intake.notices += getattr(database, "notices", [])
            intake.note_database(database, self._system.name)


class DeclaredFiles:
    """Claims the files that fit and not their folder, so that others can have the rest."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._matches: dict[Place, tuple[Path, Path, FileRule]] = {}

    def claim(self, places: Sequence[Place]) -> list[Place]:
        for place in places:
            for root, path, rule in self._matches_at(place):
                self._matches.setdefault(place.workspace.place(path), (root, path, rule))
        return list(self._matches)

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        roots = list(dict.fromkeys(self._matches[place][0] for place in places))
        for root in roots:
            folder = AgentFolder(root, roots, intake, places[0].workspace.credentials)
            records = self._records(places, folder, intake)
            intake.add_records("memories", with_git_history(records, folder, intake))
            intake.stores.append(folder.as_store(self._system.name))
        intake.not_supplied.append("a write log")

    def _matches_at(self, place: Place) -> Iterator[tuple[Path, Path, FileRule]]:
        if root := place.folder:
            for path in files_in(place):
                if rule := self._system.rule_for(path, root):
                    yield root, path, rule
        elif place.path and place.is_given and not place.database:
            path = place.path.resolve()  # Given alone, a file is known by the folders above it.
            if rule := self._system.rule_for(path, Path(path.anchor)):
                yield path.parent, path, rule

    def _records(
        self, places: Sequence[Place], folder: AgentFolder, intake: Intake
    ) -> Iterator[Record]:
        for root, path, rule in (self._matches[place] for place in places):
            if root == folder.root:
                yield from read_by_rule(folder, intake, path, rule)
