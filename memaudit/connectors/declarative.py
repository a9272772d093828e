"""The connectors of systems that have no code: tables through a mapping, and files by glob."""

from collections.abc import Sequence

from memaudit.connectors.files.entries import read_by_rule
from memaudit.connectors.files.homes import AgentFolder
from memaudit.connectors.files.loaded import LoadedFiles
from memaudit.connectors.history.git.history import with_git_history
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.binding import bind
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.read import read_mapped
from memaudit.store.file_rules import Fit
from memaudit.store.mapping import Mapping
from memaudit.store.system import System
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


class GivenFiles:
    """A product's file that is given alone is known by the folders above it.

    In a given folder, the connector of that folder reads such files.
    """

    def claim(self, places: Sequence[Place]) -> list[Place]:
        return [place for place in places if place.is_given and _fit(place)]

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        workspace = places[0].workspace
        fits = {each.path.resolve(): fit for each in places if each.path and (fit := _fit(each))}
        roots = list(dict.fromkeys(path.parent for path in fits))
        for root in roots:
            folder = AgentFolder(root, roots, intake, workspace.credentials)
            files = LoadedFiles(folder, workspace, intake)
            own = {path: fit for path, fit in fits.items() if path.parent == root}
            records = (
                record
                for path, fit in own.items()
                for record in read_by_rule(folder, intake, path, fit.rule)
            )
            intake.add_records("memories", with_git_history(records, folder, intake))
            files.fits |= own
            intake.stores += files.stores("", root)
        intake.not_supplied.append("a write log")


def _fit(place: Place) -> Fit | None:
    if not (place.path and place.path.is_file()) or place.database:
        return None
    fit = place.workspace.file_rules.fit(place.path.resolve().as_posix())
    return fit if fit and fit.system else None
