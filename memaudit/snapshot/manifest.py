"""manifest.json: what was acquired, from where, by whom, and the hash of every file."""

import hashlib
from datetime import datetime
from pathlib import Path, PurePosixPath

from pydantic import Field, field_validator

from memaudit.documents import Document, FormatOne, read_json
from memaudit.errors import MemauditError
from memaudit.snapshot.catalog import Catalog

MANIFEST = "manifest.json"


class HashedFile(Document):
    """`encoding` is the codec that a text file was read with. Release 0.1.0 recorded none.

    `cr_ends_lines`: in the line numbers of its records, a lone CR counts as a line end.
    """

    path: str
    size: int
    sha256: str
    encoding: str | None = Field(default=None, exclude_if=lambda name: name is None)
    cr_ends_lines: bool = Field(default=False, exclude_if=lambda ends: not ends)


class Part(HashedFile):
    """One Parquet file. Its path is relative to the snapshot."""

    rows: int

    @field_validator("path")
    @classmethod
    def _stays_inside(cls, path: str) -> str:
        parts = PurePosixPath(path.replace("\\", "/")).parts
        if len(parts) != 2 or parts[0] in ("/", "..") or ":" in path:
            raise ValueError("must be <table>/<file>")
        return path


class TableRecord(Document):
    """`seen` = `rows` + the rows listed in `problems` as lost."""

    seen: int
    rows: int
    filled: dict[str, int]
    parts: list[Part]


class Column(Document):
    name: str
    type: str


class ChildTable(Document):
    """Rows that belong to a memory and go when it goes. `keys` line up with the memory's."""

    table: list[str]
    keys: list[str]


class Recipe(Document):
    """How to revoke a row of one container, so that a plan needs no connector."""

    version: FormatOne = 1
    kind: str
    dialect: str | None = None
    encoding: str = "utf-8"
    table: list[str] = []
    keys: list[Column] = []
    columns: dict[str, Column] = {}
    children: list[ChildTable] = []
    options: dict[str, str] = {}


class Store(Document):
    """One path or URL as it was read. `location` never holds credentials."""

    location: str
    system: str
    driver: str
    files: list[HashedFile] = []


class Unread(Document):
    """Given, and not read. `count` is above 1 where `place` is a folder or database of such things.

    It is `loadable` if an agent may take text from it.
    """

    place: str
    reason: str
    loadable: bool
    count: int = 1


class Manifest(Document):
    format: FormatOne = 1
    tool_version: str
    operator: str
    ticket: str | None
    started_at: datetime
    finished_at: datetime
    stores: list[Store]
    assumed_timezone: str
    not_supplied: list[str]
    notices: list[str]
    unread: list[Unread] = []
    recipes: dict[str, Recipe]
    catalogs: list[Catalog] = []  # Release 0.1.0 recorded none.
    tables: dict[str, TableRecord]

    def rows(self, table: str) -> int:
        return self.tables[table].rows if table in self.tables else 0

    def supplies(self, table: str, column: str) -> bool:
        """Whether any row has a value there."""
        return table in self.tables and self.tables[table].filled.get(column, 0) > 0

    @property
    def parts(self) -> list[Part]:
        return [part for table in self.tables.values() for part in table.parts]


def read_manifest(folder: Path) -> Manifest:
    if not folder.is_dir():
        raise MemauditError(
            f"{folder.parent} is not a case. Make one with `memaudit audit STORE -o CASE`."
        )
    if not (folder / MANIFEST).exists():
        raise MemauditError(
            f"{folder} is unfinished: it has no manifest. Run the same command again."
        )
    return read_json(Manifest, folder / MANIFEST)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
