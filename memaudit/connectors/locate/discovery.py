"""Finds the SQLite databases and the files in a given folder."""

from collections.abc import Callable
from pathlib import Path

from memaudit.connectors.files.tree import Listing
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.locate.table_files import TABLE_FILE
from memaudit.errors import MemauditError
from memaudit.text.globs import Globs

_DEPTH = 5
_DATABASES = "*.{db,sqlite,sqlite3}"
_EXPORTS = "*.{csv,tsv,tab,json,jsonl,ndjson,parquet,pq,xls}*"


def databases_in(folder: Place, intake: Intake) -> list[Place]:
    """Those that open. One that should and does not is listed as a problem."""
    homes = {home for system in folder.workspace.systems for home in system.hidden_homes}

    def is_searched(path: str, listing: Listing) -> bool:
        """Other hidden folders belong to other programs: a home is full of their databases."""
        name = path.rpartition("/")[2]
        return path.count("/") <= _DEPTH and (name in homes or not name.startswith("."))

    found = []
    for path in files_matching(folder, _DATABASES, enters=is_searched):
        if path.name == "Thumbs.db":
            continue
        place = folder.workspace.place(path)
        try:
            if place.database is None:
                raise MemauditError("it is not a SQLite database, or its header is damaged")
            found.append(place)
        except (MemauditError, OSError) as error:
            intake.problem("memories", place.name, str(error))
    return found


def exports_in(place: Place) -> list[Place]:
    """The place itself if it is a file, or else the files in it that are named like exports.

    The repositories under a home are left out: each of their JSON files would have to be opened.
    """
    workspace, root = place.workspace, place.folder
    if root is None:
        return [place] if place.path and place.path.is_file() and not place.database else []
    if place not in workspace.exports:
        credentials, is_home = workspace.credentials, workspace.is_home(root)
        paths = files_matching(
            place, _EXPORTS, enters=lambda path, listing: not (is_home and listing.is_repository)
        )
        workspace.exports[place] = [
            workspace.place(path)
            for path in paths
            if TABLE_FILE.search(path.name) and path.name not in credentials
        ]
    return workspace.exports[place]


def files_matching(
    folder: Place, *globs: str, enters: Callable[[str, Listing], bool] | None = None
) -> list[Path]:
    """The plain files under a given folder whose paths, from its own name down, fit a glob."""
    if (root := folder.folder) is None:
        return []
    found = folder.workspace.tree.walk(root, Globs(globs), enters=enters)
    return [path for path in found if not path.is_symlink() and path.is_file()]
