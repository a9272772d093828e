"""A path or URL, and the driver that its content calls for."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from itertools import count
from pathlib import Path

import pyarrow as pa

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.drivers.exports.frame import open_frame
from memaudit.connectors.drivers.sqlite.database import SQLite, is_sqlite
from memaudit.connectors.files.tree import Tree
from memaudit.errors import MemauditError
from memaudit.store.file_rules import FileRules, Fit
from memaudit.store.system import System
from memaudit.text import urls

_SERVERS = {
    **dict.fromkeys(("postgres", "postgresql"), ("postgres", "Postgres")),
    **dict.fromkeys(("mysql", "mariadb", "oceanbase"), ("mysql.database", "MySQL")),
    **dict.fromkeys(("redis", "rediss"), ("nosql.redis", "Redis")),
    "mongodb": ("nosql.mongodb", "MongoDB"),
}


@dataclass
class Workspace:
    """What the places of one snapshot share. `scratch` is private, and emptied afterwards."""

    scratch: Path
    cleanup: ExitStack
    tree: Tree
    systems: Sequence[System] = ()
    in_place: bool = False
    encoding: str | None = None
    places: dict[Path, "Place"] = field(default_factory=dict)
    # The real paths that memory systems have claimed, and the files that hold conversations.
    claimed: set[Path] = field(default_factory=set)
    conversations: set[Path] = field(default_factory=set)
    exports: dict["Place", list["Place"]] = field(default_factory=dict)

    @property
    def credentials(self) -> set[str]:
        return {name for system in self.systems for name in system.credentials}

    @cached_property
    def file_rules(self) -> FileRules:
        return FileRules(
            Fit(rule, None if system.stage == "fallback" else system.name)
            for system in self.systems
            for rule in system.files
        )

    def is_home(self, folder: Path) -> bool:
        markers = (marker for system in self.systems for marker in system.home_markers)
        return any(os.path.isdir(folder / marker) for marker in markers)  # noqa: PTH112

    def place(self, path: Path) -> "Place":
        """One Place per file, so that it is opened once however it was reached."""
        return self.places.setdefault(path.resolve(), Place(str(path), self))

    def named(self, given: str) -> "Place":
        given = given.removeprefix("sqlite:///")
        if urls.is_url(given):
            return Place(given, self)
        path = Path(given).expanduser()
        if not given or not path.exists():
            name = urls.without_credentials(given)
            raise MemauditError(f"{name} does not exist. Give the store's path or URL.")
        return self.place(path)

    def given(self, stores: Sequence[str | pa.Table]) -> list["Place"]:
        """Tables have no names, so they go by their order: `table`, `table_2`."""
        numbers = count(1)
        distinct = {each if isinstance(each, str) else id(each): each for each in stores}
        found = (
            self.named(each) if isinstance(each, str) else self._holding(each, next(numbers))
            for each in distinct.values()
        )
        return list(dict.fromkeys(found))

    def _holding(self, rows: pa.Table, number: int) -> "Place":
        database = open_frame(rows, "table" if number == 1 else f"table_{number}", self.scratch)
        self.cleanup.callback(database.close)
        place = Place(database.location, self)
        place.path, place.database = None, database
        return place


class Place:
    """A `path`, a `url` or a table. The URL may hold credentials; `name` never does."""

    def __init__(self, given: str, workspace: Workspace) -> None:
        self.workspace = workspace
        self.is_given = False
        self.name = urls.without_credentials(given)
        self.url = given if urls.is_url(given) else None
        self.path = None if self.url else Path(given)

    @property
    def folder(self) -> Path | None:
        return self.path if self.path and self.path.is_dir() else None

    @property
    def scheme(self) -> str | None:
        return self.url and self.url.partition("://")[0].partition("+")[0].lower()

    @cached_property
    def database(self) -> Database | None:
        """The database here, opened on first use."""
        database = self._open()
        if database:
            self.workspace.cleanup.callback(database.close)
        return database

    def has_table(self, name: str, *columns: str) -> bool:
        database = self.database
        table = database.tables.get(name) if database else None
        if not (database and table and set(columns) <= table.columns.keys()):
            return False
        database.use.probed.add(name)
        return True

    def _open(self) -> Database | None:
        if self.path:
            if not is_sqlite(self.path):
                return None
            return SQLite(self.path, self.workspace.scratch, in_place=self.workspace.in_place)
        if self.scheme not in _SERVERS:
            return None
        module, name = _SERVERS[self.scheme]
        driver = getattr(import_module(f"memaudit.connectors.drivers.{module}"), name)
        database: Database = driver(self.url)
        return database
