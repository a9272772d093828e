"""Finds the SQLite databases and the files in a given folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from memaudit.connectors.files.folder import is_foreign, walk
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.locate.table_files import TABLE_FILE
from memaudit.errors import MemauditError
from memaudit.text.globs import compile_globs

_DEPTH = 5
_ENDINGS = (".db", ".sqlite", ".sqlite3")


def databases_in(folder: Place, intake: Intake) -> list[Place]:
    """Those that open. One that should and does not is listed as a problem."""
    found = []
    homes = {home for system in folder.workspace.systems for home in system.hidden_homes}
    for path in _candidates(folder.folder, homes) if folder.folder else ():
        place = folder.workspace.place(path)
        try:
            if place.database is None:
                raise MemauditError("it is not a SQLite database, or its header is damaged")
            found.append(place)
        except (MemauditError, OSError) as error:
            intake.problem("memories", place.name, str(error))
    return found


def files_in(folder: Place) -> list[Path]:
    """Those that a system's rules may fit. Walked once, however many systems look."""
    listings, root = folder.workspace.listings, folder.folder
    if root is None:
        return []
    if folder not in listings:
        tests = [system.may_fit(root) for system in folder.workspace.systems if system.files]
        listings[folder] = list(walk(root, wanted=lambda path: any(test(path) for test in tests)))
    return listings[folder]


def exports_in(place: Place) -> list[Place]:
    """The place itself if it is a file, or else the files in it that are named like exports."""
    workspace, root = place.workspace, place.folder
    if root is None:
        return [place] if place.path and place.path.is_file() and not place.database else []
    if place not in workspace.exports:
        credentials = workspace.credentials
        workspace.exports[place] = [
            workspace.place(path)
            for path in walk(root, wanted=lambda path: TABLE_FILE.search(path) is not None)
            if not path.is_symlink() and path.is_file() and path.name not in credentials
        ]
    return workspace.exports[place]


def _candidates(root: Path, homes: set[str]) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        is_deepest = len(Path(folder).relative_to(root).parts) >= _DEPTH
        subfolders[:] = (
            []
            if is_deepest
            else [name for name in sorted(subfolders) if _is_searched(Path(folder, name), homes)]
        )
        for name in sorted(name for name in names if name.lower().endswith(_ENDINGS)):
            if name != "Thumbs.db" and not (path := Path(folder, name)).is_symlink():
                yield path


def _is_searched(folder: Path, homes: set[str]) -> bool:
    """Other hidden folders belong to other programs: a home is full of their databases."""
    return folder.name in homes or not (folder.name.startswith(".") or is_foreign(folder))


def files_matching(folder: Place, *globs: str) -> list[Path]:
    """The plain files under a given folder whose paths, from its own name down, fit a glob."""
    if (root := folder.folder) is None:
        return []
    fits, top = compile_globs(globs).search, root.resolve().name
    found = walk(root, wanted=lambda path: fits(f"{top}/{os.path.relpath(path, root)}"))
    return [path for path in found if not path.is_symlink() and path.is_file()]
