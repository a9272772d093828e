"""A path or URL, and the driver that its content calls for."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.drivers.sqlite.database import SQLite, is_sqlite
from memaudit.errors import MemauditError
from memaudit.text import urls

_SERVERS = {
    **dict.fromkeys(("postgres", "postgresql"), ("postgres", "Postgres")),
    **dict.fromkeys(("mysql", "mariadb", "oceanbase"), ("mysql.database", "MySQL")),
}


@dataclass
class Workspace:
    """What the places of one snapshot share. `scratch` is private, and emptied afterwards."""

    scratch: Path
    cleanup: ExitStack
    in_place: bool = False
    encoding: str | None = None
    places: dict[Path, "Place"] = field(default_factory=dict)
    claimed: set[Path] = field(default_factory=set)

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


class Place:
    """Has a `path` or a `url`. The URL may hold credentials; `name` never does."""

    def __init__(self, given: str, workspace: Workspace) -> None:
        self.workspace = workspace
        self.is_given = False
        self.name = urls.without_credentials(given)
        self.url = given if urls.is_url(given) else None
        self.path = None if self.url else Path(given)

    @property
    def folder(self) -> Path | None:
        return self.path if self.path and self.path.is_dir() else None

    @cached_property
    def database(self) -> Database | None:
        """The SQL database here, opened on first use."""
        database = self._open()
        if database:
            self.workspace.cleanup.callback(database.close)
        return database

    def has_table(self, name: str, *columns: str) -> bool:
        table = self.database.tables.get(name) if self.database else None
        return table is not None and set(columns) <= table.columns.keys()

    def _open(self) -> Database | None:
        if self.path:
            if not is_sqlite(self.path):
                return None
            return SQLite(self.path, self.workspace.scratch, in_place=self.workspace.in_place)
        assert self.url is not None
        scheme = self.url.partition("://")[0].partition("+")[0].lower()
        if scheme in ("http", "https"):
            return None
        if scheme not in _SERVERS:
            raise MemauditError(f"{scheme}:// is not a kind of store that memaudit reads.")
        module, name = _SERVERS[scheme]
        driver = getattr(import_module(f"memaudit.connectors.drivers.{module}"), name)
        database: Database = driver(self.url)
        return database
