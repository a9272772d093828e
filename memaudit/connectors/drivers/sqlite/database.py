"""Reads a SQLite database."""

import errno
import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import adbc_driver_sqlite
import pyarrow as pa

from memaudit.connectors.drivers import adbc, base
from memaudit.connectors.drivers.base import FAULT, POSITION, Table, type_column
from memaudit.connectors.drivers.sqlite import catalog
from memaudit.connectors.drivers.sqlite.files import stable
from memaudit.errors import MemauditError, first_line
from memaudit.snapshot.manifest import HashedFile
from memaudit.snapshot.sql import identifier, literal
from memaudit.snapshot.table_shape import ForeignKey, Traits

MAGIC = b"SQLite format 3\0"

# (largest record, rows a batch). Larger records come in smaller batches, which bounds memory.
_SIZE_CLASSES = ((4096, 65_536), (262_144, 512), (base.MAX_RECORD_BYTES, 4))
_BATCH_BYTES = 8 * 2**20


def is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


class SQLite(base.Database):
    driver = dialect = "sqlite"

    def __init__(self, path: Path, scratch: Path, *, in_place: bool = False) -> None:
        self.location = str(path.absolute())
        with ExitStack() as cleanup, self._errors():
            access = stable(path.resolve(), scratch, in_place=in_place)
            uri, self._hashes = cleanup.enter_context(access)
            with closing(sqlite3.connect(uri, uri=True)) as db:
                # Parsed first: SQLite 3.40 would refuse an untrusted index on a JSON function.
                db.execute("SELECT 1 FROM sqlite_master LIMIT 0")
                db.execute("PRAGMA trusted_schema = OFF")
                self.encoding = db.execute("PRAGMA encoding").fetchone()[0].lower()
                self._adopt(_list_tables(db))
                self._foreign_keys = catalog.foreign_keys(db, self.tables)
                self._definitions = catalog.definitions(db)
                self._rowids = {
                    name: _rowid(db, table)
                    for name, table in {**self.tables, **self.plan_tables}.items()
                }
                [(size, file)] = db.execute(
                    "SELECT page_count * page_size, file "
                    "FROM pragma_page_count, pragma_page_size, pragma_database_list WHERE seq = 0"
                )
            # SQLite reads the missing end of a last page as zeros, without complaint.
            if Path(file).stat().st_size < size:
                raise self._damaged("the file is cut short")
            self._session = adbc.Session(adbc_driver_sqlite.connect(uri))
            cleanup.callback(self._session.close)
            self._session.execute("PRAGMA cell_size_check = ON")
            self._session.execute("PRAGMA trusted_schema = OFF")
            self._counts: dict[str, int] = {}
            self._cleanup = cleanup.pop_all()

    def files(self) -> list[HashedFile]:
        return self._hashes.result() if self._hashes else []

    def foreign_keys(self) -> list[ForeignKey]:
        return list(self._foreign_keys)

    def traits(self, table: Table) -> Traits:
        return catalog.traits(table, self._definitions.get(table.name, ""))

    def hidden_rowid(self, table: Table) -> str | None:
        return None if catalog.key_is_rowid(table) else self._rowids[table.name]

    def close(self) -> None:
        self._cleanup.close()

    def count(self, table: Table) -> int:
        # SQLite counts in an index where it can, so this is a second opinion on a damaged table.
        if table.name not in self._counts:
            query = f"SELECT count(*) AS n FROM {identifier(table.name)}"
            with self._errors():
                try:
                    [row] = self._session.rows(query)
                except adbc.FAULTS as error:
                    if "collation" not in str(error):
                        raise
                    # The index is sorted by a function that only the application has.
                    [row] = self._session.rows(f"{query} NOT INDEXED")
            self._counts[table.name] = int(row["n"])
        return self._counts[table.name]

    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        expected, done = self.count(table), 0
        with self._errors():
            for size_class in self._by_size(table, columns, typed):
                for batch in size_class:
                    if not self._rowids[table.name]:
                        positions = pa.arange(done + 1, done + 1 + len(batch))
                        batch = batch.set_column(0, POSITION, positions)
                    done += len(batch)
                    yield batch
                if done == expected:
                    return
        raise self._damaged(f"{table.name} gave {done:,} rows but counts {expected:,}")

    def _by_size(
        self, table: Table, columns: Sequence[str], typed: Sequence[str]
    ) -> Iterator[Iterator[pa.Table]]:
        """One pass over the table per size class. Most tables need only the first."""
        size = " + ".join(f"ifnull(octet_length({identifier(name)}), 0)" for name in columns)
        values = {name: f"CAST({identifier(name)} AS BLOB)" for name in columns}
        largest, batch_rows = _SIZE_CLASSES[0]
        if (
            at_most := self._largest_record(table)
        ) <= largest:  # Measuring each row costs a third more.
            yield self._select(table, values, typed, "true", batch_rows)
            return
        smallest = 0
        for largest, batch_rows in _SIZE_CLASSES:
            condition = f"{size} BETWEEN {smallest} AND {largest}"
            rows = max(batch_rows, int(_BATCH_BYTES // min(largest, at_most)))
            yield self._select(table, values, typed, condition, rows)
            smallest = largest + 1
        keys_only = {
            name: f"iif(octet_length({identifier(name)}) <= {base.MAX_KEY_BYTES}, {value}, NULL)"
            for name, value in values.items()
        }
        yield (
            batch.append_column(FAULT, pa.repeat(base.TOO_LARGE, len(batch)))
            for batch in self._select(table, keys_only, typed, f"{size} >= {smallest}", 512)
        )

    def _largest_record(self, table: Table) -> float:
        """From the pages alone. Views and computed columns are not stored, so could be any size."""
        name = literal(table.name)
        rows = self._session.rows(
            f"SELECT mx_payload AS size FROM dbstat('main', true) WHERE name = {name} "
            f"AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo({name}) WHERE hidden)"
        )
        return float(rows[0]["size"]) if rows else math.inf

    def _select(
        self, table: Table, values: dict[str, str], typed: Sequence[str], where: str, rows: int
    ) -> Iterator[pa.Table]:
        transcode = self.encoding != "utf-8"
        types = {name: f"typeof({identifier(name)})" for name in (values if transcode else typed)}
        # The driver takes its types from the first row, so we supply one and drop it again.
        first_row = ["0", *["x'00'"] * len(values), *["'text'"] * len(types)]
        selected = [self._rowids[table.name] or "0", *values.values(), *types.values()]
        query = (
            f"SELECT {', '.join(first_row)} UNION ALL "
            f"SELECT {', '.join(selected)} FROM {identifier(table.name)} WHERE {where}"
        )
        batches = self._session.stream(query, {"adbc.sqlite.query.batch_rows": str(rows)})
        for number, batch in enumerate(batches):
            batch = batch.slice(1 if number == 0 else 0)
            batch = batch.rename_columns([POSITION, *values, *map(type_column, types)])
            if len(batch):
                yield _to_utf8(batch, list(values), self.encoding) if transcode else batch

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError, *adbc.FAULTS) as error:
            if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
                raise
            raise self._damaged(first_line(error).split("] ")[-1]) from None

    def _damaged(self, cause: str) -> MemauditError:
        return MemauditError(
            f"Cannot read {self.location}: {cause}. "
            "Restore it, or audit what the sqlite3 shell's .recover saves from a copy."
        )


def _list_tables(db: sqlite3.Connection) -> dict[str, Table]:
    listed = db.execute(
        "SELECT name, rootpage FROM sqlite_master "
        r"WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
    )
    tables = {}
    for name, root_page in listed.fetchall():
        try:
            described = db.execute(
                "SELECT name, type, pk, hidden FROM pragma_table_xinfo(?) WHERE hidden <> 1", [name]
            ).fetchall()
        except sqlite3.OperationalError:
            if root_page:
                raise
            described = []  # A broken view, or a virtual table whose extension is not loaded.
        key = tuple(column for column, _, rank, _ in sorted(described, key=lambda c: c[2]) if rank)
        columns = {column: kind for column, kind, *_ in described}
        generated = tuple(column for column, *_, hidden in described if hidden)
        table = Table(name, (name,), columns, key, generated)
        tables[name] = replace(table, details=catalog.details(db, table, root_page))
    return tables


def _rowid(db: sqlite3.Connection, table: Table) -> str | None:
    """A name that reaches the table's rowid. Views and WITHOUT ROWID tables have none."""
    taken = {column.lower() for column in table.columns}
    alias = next((name for name in ("_rowid_", "rowid", "oid") if name not in taken), None)
    try:
        found = db.execute(f"SELECT {alias} FROM {identifier(table.name)} LIMIT 1").fetchone()
    except sqlite3.OperationalError:
        return None
    return alias if found and found[0] is not None else None


def _to_utf8(batch: pa.Table, columns: list[str], encoding: str) -> pa.Table:
    """In a UTF-16 database, everything but a blob casts to UTF-16 bytes."""
    for name in columns:
        cells = zip(batch[name].to_pylist(), batch[type_column(name)].to_pylist(), strict=True)
        values = [
            value
            if value is None or kind == "blob"
            else value.decode(encoding, "surrogatepass").encode("utf-8", "surrogatepass")
            for value, kind in cells
        ]
        batch = batch.set_column(
            batch.schema.names.index(name), name, pa.array(values, pa.binary())
        )
    return batch
