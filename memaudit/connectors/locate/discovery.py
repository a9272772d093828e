"""Finds the SQLite databases and the files in a given folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from memaudit.connectors.files.folder import is_foreign, walk
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError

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
    """Walked once, however many systems look for their files in it."""
    listings = folder.workspace.listings
    if folder not in listings:
        listings[folder] = list(walk(folder.folder)) if folder.folder else []
    return listings[folder]


def _candidates(root: Path, homes: set[str]) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        is_deepest = len(Path(folder).relative_to(root).parts) >= _DEPTH
        subfolders[:] = (
            []
            if is_deepest
            else [name for name in sorted(subfolders) if _is_searched(Path(folder, name), homes)]
        )
        for name in sorted(names):
            path = Path(folder, name)
            if name.lower().endswith(_ENDINGS) and name != "Thumbs.db" and not path.is_symlink():
                yield path


def _is_searched(folder: Path, homes: set[str]) -> bool:
    """Other hidden folders belong to other programs: a home is full of their databases."""
    return folder.name in homes or not (folder.name.startswith(".") or is_foreign(folder))
