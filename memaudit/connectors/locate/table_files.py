"""Tells a folder of exports from a folder that merely has a table in it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from memaudit.connectors.drivers.sqlite.database import is_sqlite
from memaudit.connectors.files.tree import is_case
from memaudit.connectors.tables.guess.starter import ENDING

TABLE_FILE = re.compile(
    r"(?i)\.(?:(?:csv|tsv|tab|json|jsonl|ndjson|parquet|pq)(?:\.(?:gz|bz2|xz|zst|zstd|zip))?|xls[xm])$"
)
_LITTER = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|_SUCCESS|\.git(?:ignore|keep|attributes)?|\._.*|~\$.*"
    rf"|.*(?:\.crc|-wal|-shm|-journal|{re.escape(ENDING)})"
)


def is_named_like_a_table(path: Path) -> bool:
    return TABLE_FILE.search(path.name) is not None


def table_files(folder: Path, *, alone: bool, leave: Collection[Path] = ()) -> list[Path]:
    """The exports and databases in it. If they must be `alone`, none unless they are."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_litter(Path(parent, name)))
        if alone and any(name.startswith(".") for name in folders):
            return []
        for path in (Path(parent, name) for name in sorted(names) if not _LITTER.fullmatch(name)):
            if leave and path.resolve() in leave:
                continue
            if is_named_like_a_table(path) or _is_database(path):
                found.append(path)
            elif alone:
                return []
        # Linked folders are not entered, but must be listed.
        found += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
    return [] if alone and sum(map(_is_database, found)) > 1 else found


def _is_database(path: Path) -> bool:
    return not path.is_symlink() and os.access(path, os.R_OK) and is_sqlite(path)


def _is_litter(folder: Path) -> bool:
    """A case may have been put beside the exports, this one included."""
    return is_case(folder) or _LITTER.fullmatch(folder.name) is not None
