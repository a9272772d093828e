"""An export as a `Database`. Text is spooled to scratch first: its last row may add a column."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import polars as pl
import pyarrow as pa

from memaudit.connectors.coverage.pages import page_of
from memaudit.connectors.drivers.base import FAULT, POSITION, Database, Table, type_column
from memaudit.connectors.ingest import columns as cells
from memaudit.connectors.ingest.intake import Effect, Intake
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import HashedFile, sha256_of

MAX_COLUMNS = 2000
BATCH_ROWS, BATCH_BYTES = 50_000, 8 * 2**20

_DIAGNOSTIC = pa.schema(
    {
        **dict.fromkeys(("table", "locator", "reason", "effect", "place"), pa.string()),
        "text": pa.binary(),
    }
)
# Long damage is scanned in pieces. They overlap, so that a cut hides nothing.
_CHUNK, _OVERLAP = 2**20, 2**12


class Batches(Protocol):
    rows: int

    def __iter__(self) -> Iterator[pa.Table]: ...


class Spool:
    """Arrow batches on disk, each with its own schema."""

    def __init__(self, folder: Path) -> None:
        self.rows = 0
        self._folder = folder
        self._files: list[str] = []

    def append(self, batch: pa.Table) -> None:
        if len(batch):
            descriptor, name = tempfile.mkstemp(dir=self._folder)
            os.close(descriptor)
            with pa.OSFile(name, "wb") as file, pa.ipc.new_stream(file, batch.schema) as stream:
                stream.write_table(batch)
            self._files.append(name)
            self.rows += len(batch)

    def __iter__(self) -> Iterator[pa.Table]:
        for name in self._files:
            with pa.OSFile(name) as file:
                batch = pa.ipc.open_stream(file).read_all()
            yield batch


class Export(Database):
    def __init__(self, path: Path, scratch: Path) -> None:
        self.location = _printable(str(path.absolute()))
        self.name = _printable(path.name)
        self.tables = {}
        self.notices: list[str] = []
        # The keys beside the records that speak of further pages.
        self.envelope: dict[str, object] = {}
        self.saved_as = "utf-8"
        self._path, self._as_opened = path, _size_and_mtime(path)
        self._scratch = tempfile.TemporaryDirectory(dir=scratch)
        self.folder = Path(self._scratch.name)
        self._hashed: list[HashedFile] = []
        self._rows: dict[str, Batches] = {}
        self._diagnostics = Spool(self.folder)
        self._pending: list[dict[str, str | bytes | None]] = []
        self._pending_bytes = 0

    def files(self) -> list[HashedFile]:
        return self._hashed

    def count(self, table: Table) -> int:
        return self._rows[table.name].rows

    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        for batch in self._rows[table.name]:
            found = dict(zip(batch.column_names, batch.columns, strict=True))
            absent = pa.nulls(len(batch), pa.binary())
            yield pa.table(
                {name: found.get(name, absent) for name in columns}
                | {name: found[name] for name in (POSITION, FAULT) if name in found}
                | {type_column(name): pa.repeat("text", len(batch)) for name in typed}
            )

    def head(self, table: Table | str, rows: int) -> pl.DataFrame:
        """Up to `rows` of the first records, as text."""
        table = self.tables[table] if isinstance(table, str) else table
        names = list(table.columns)
        for batch in self.read(table, names):
            sample = pl.DataFrame(batch.slice(0, rows))
            return pl.DataFrame({name: cells.as_text(sample[name]) for name in names})
        return pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def report(self, intake: Intake, feeds: Mapping[str, str] | None = None) -> None:
        """Hand over notices, problems and unparsed text. `feeds` gives each table's destination."""
        intake.notices += [f"{self.name}: {notice}" for notice in self.notices]
        records = sum(spool.rows for spool in self._rows.values())
        intake.pages += page_of(self.location, records, self.envelope)
        for batch in self._diagnostics:
            diagnostics = pl.DataFrame(batch)
            problems = diagnostics.filter(pl.col("reason").is_not_null())
            for table, *problem in problems.select("table", "locator", "reason", "effect").rows():
                intake.problem((feeds or {}).get(table, "memories"), *problem)
            unparsed = diagnostics.filter(pl.col("text").is_not_null())
            intake.add("residue", unparsed.select("place", "text", "locator"))

    def problems(self) -> list[tuple[str, str]]:
        """The locator and the reason of each."""
        found = (pl.DataFrame(batch).select("locator", "reason") for batch in self._diagnostics)
        return [problem for batch in found for problem in batch.drop_nulls("reason").rows()]

    def close(self) -> None:
        self._scratch.cleanup()

    # The rest is for the readers that fill an export.

    def declare(self, table: str, names: Sequence[str] = ()) -> None:
        if table not in self.tables:
            self.tables[table] = Table(table, (table,), {})
            self._rows[table] = Spool(self.folder)
        self.tables[table].columns.update(dict.fromkeys(names, "text"))
        if len(self.tables[table].columns) > MAX_COLUMNS:
            raise MemauditError(
                f"{self.name} has more than {MAX_COLUMNS} columns. Export one record a row."
            )

    def supply(self, table: str, names: Sequence[str], batches: Batches) -> None:
        """For a table whose columns are known at the start, in place of `keep`."""
        self.declare(table, names)
        self._rows[table] = batches

    def keep(self, table: str, batch: pa.Table) -> None:
        self.declare(table, [name for name in batch.column_names if name not in (POSITION, FAULT)])
        spool = self._rows[table]
        assert isinstance(spool, Spool)
        spool.append(batch)

    def problem(
        self, table: str, line: int | None, offset: int | None, reason: str, effect: Effect = "lost"
    ) -> None:
        self._add_diagnostic(
            table=table, locator=self._at(line, offset), reason=reason, effect=effect
        )

    def unparsed(self, line: int, offset: int, text: bytes, place: str = "damaged record") -> None:
        """Text that is in no row, and must be scanned all the same."""
        for start in range(0, len(text), _CHUNK):
            chunk = text[start : start + _CHUNK + _OVERLAP]
            self._add_diagnostic(place=place, locator=self._at(line, offset + start), text=chunk)

    def seal(self) -> None:
        self._flush()
        size, sha256 = self._path.stat().st_size, sha256_of(self._path)
        self._hashed = [
            HashedFile(path=self.name, size=size, sha256=sha256, encoding=self.saved_as)
        ]

    def check_unchanged(self) -> None:
        if _size_and_mtime(self._path) != self._as_opened:
            raise MemauditError(f"{self._path} changed while it was read. Audit a copy of it.")

    def _at(self, line: int | None, offset: int | None) -> str:
        place = self.name if line is None else f"{self.name} line {line}"
        return place if offset is None else f"{place}, byte {offset}"

    def _add_diagnostic(self, **diagnostic: str | bytes | None) -> None:
        self._pending.append(diagnostic)
        self._pending_bytes += len(diagnostic.get("text") or b"")
        if len(self._pending) >= BATCH_ROWS or self._pending_bytes >= BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        self._diagnostics.append(pa.Table.from_pylist(self._pending, _DIAGNOSTIC))
        self._pending, self._pending_bytes = [], 0


def column_name(name: str) -> str:
    """Valid Unicode, and never one of the names that drivers reserve."""
    name = name.encode(errors="backslashreplace").decode()
    return name.replace("\x00", "\\x00").replace("\x01", "\\x01")


def distinct_names(names: Sequence[str]) -> list[str]:
    """`text, text, ""` becomes `text, text_2, column_3`."""
    taken: dict[str, None] = {}
    spoken_for, copies = set(names), dict[str, int]()
    for number, given in enumerate(names, 1):
        name = base = column_name(given) or f"column_{number}"
        while name in taken or (name != given and name in spoken_for):
            copies[base] = copies.get(base, 1) + 1
            name = f"{base}_{copies[base]}"
        taken[name] = None
    return list(taken)


def _size_and_mtime(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
