"""Opens a snapshot as DuckDB views, in a connection that can reach nothing else."""

import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NewType, Self

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.errors import MemauditError
from memaudit.snapshot import sql
from memaudit.snapshot.failures import explained
from memaudit.snapshot.manifest import MANIFEST, Manifest, read_manifest, sha256_of
from memaudit.snapshot.schema import TABLES
from memaudit.snapshot.scratch import scratch_folder

# The SQL name of a table or view. Working ones are unique, so only their holder can reach them.
Relation = NewType("Relation", str)

# On a smaller snapshot, sharing a query among threads takes longer than the query.
_SHARED_FROM_BYTES = 100_000


class Snapshot:
    """Use as a context manager. `also` adds views over Parquet files that lie beside it.

    One that is not sealed yet is opened by the `draft` of its manifest, and has no digest.
    """

    def __init__(
        self, folder: Path, also: dict[str, Path] | None = None, draft: Manifest | None = None
    ) -> None:
        self.manifest = draft or read_manifest(folder)
        self.folder = folder.resolve()
        self.digest = "" if draft else sha256_of(folder / MANIFEST)
        self._working: list[Relation] = []
        self._check_sizes()
        scratch = cache_folder(self.folder.parent)
        with ExitStack() as cleanup:
            cleanup.enter_context(explained(scratch or tempfile.gettempdir()))
            self._spill = cleanup.enter_context(scratch_folder(scratch))
            self.db = cleanup.enter_context(sql.connect(budgeted=True))
            if sum(part.size for part in self.manifest.parts) < _SHARED_FROM_BYTES:
                self.db.execute("SET threads = 1")
            self._create_views({name: path.resolve() for name, path in (also or {}).items()})
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._cleanup.__exit__(*failure)

    def close(self) -> None:
        self._cleanup.close()

    def parts(self, table: str) -> list[Path]:
        record = self.manifest.tables.get(table)
        return [self.folder / part.path for part in record.parts] if record else []

    def scan(self, table: str) -> pl.LazyFrame:
        """One of the snapshot's own tables, read from its files. Redaction does not apply to it."""
        return scan_parts(table, self.parts(table))

    def frame(self, query: str, /, **parameters: Any) -> pl.DataFrame:
        return pl.DataFrame(self.db.sql(query, params=parameters).to_arrow_table())

    def batches(self, query: str, rows: int) -> Iterator[pl.DataFrame]:
        """Stream a result on a cursor of its own, so that `db` stays free meanwhile."""
        for batch in self.arrow_batches(query, rows):
            yield pl.DataFrame(batch)

    def arrow_batches(self, query: str, rows: int) -> Iterator[pa.RecordBatch]:
        with self.db.cursor() as cursor:
            yield from cursor.sql(query).to_arrow_reader(rows)

    def rows(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        result = self.db.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def row(self, query: str, /, **parameters: Any) -> dict[str, Any]:
        [only] = self.rows(query, **parameters)
        return only

    def value(self, query: str, /, **parameters: Any) -> Any:
        [only] = self.row(query, **parameters).values()
        return only

    def keep(
        self, rows: str | pl.DataFrame | pa.Table, label: str, /, **parameters: Any
    ) -> Relation:
        """A working table of a query's result, or of a frame. `label` helps to read a profile."""
        name = self._unique(label)
        if isinstance(rows, str):
            self.db.execute(f"CREATE TABLE {name} AS {rows}", parameters)
        else:
            self.load(name, rows)
        return name

    def create(self, columns: str, label: str) -> Relation:
        """An empty working table to `append` to. `columns` are SQL, as in `id TEXT, n BIGINT`."""
        name = self._unique(label)
        self.db.execute(f"CREATE TABLE {name} ({columns})")
        return name

    def view(self, query: str, label: str) -> Relation:
        """As `keep`, but the query runs wherever the relation is used."""
        name = self._unique(label)
        self.db.execute(f"CREATE VIEW {name} AS {query}")
        return name

    def define(self, name: str, query: str) -> None:
        """A view of that name, in place of any other. DuckDB checks it only once it is used."""
        self.db.execute(f"CREATE OR REPLACE VIEW {name} WITH (DEFER_BINDING) AS {query}")

    @contextmanager
    def temporary(self, rows: str | pl.DataFrame | pa.Table, label: str) -> Iterator[Relation]:
        """As `keep`, for the length of a `with` block."""
        table = self.keep(rows, label)
        yield table
        self.drop(table)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Drops, at the end of a `with` block, the working tables that were made in it."""
        first = len(self._working)
        yield
        tables = set(self.frame("SELECT table_name FROM duckdb_tables()").to_series())
        self.drop(*(name for name in self._working[first:] if name in tables))

    def append(self, table: Relation, rows: str | pl.DataFrame) -> None:
        """Add a query's result, or a frame, matching the columns by name."""
        if isinstance(rows, str):
            self.db.execute(f"INSERT INTO {table} BY NAME {rows}")
            return
        self._insert(f"INSERT INTO {table} BY NAME", rows)

    def publish(self, table: Relation, name: str) -> None:
        """Give a working table a documented name, in place of any view that has it."""
        self.db.execute(f"DROP VIEW IF EXISTS {name}; ALTER TABLE {table} RENAME TO {name}")

    def drop(self, *tables: Relation) -> None:
        """Free large working tables before the snapshot is closed."""
        for table in tables:
            self.db.execute(f"DROP TABLE {table}")

    def load(self, name: str, rows: pl.DataFrame | pa.Table) -> None:
        """Copy `rows` into a table, replacing any of that name."""
        self._insert(f"CREATE OR REPLACE TABLE {name} AS", rows)

    def _insert(self, into: str, rows: pl.DataFrame | pa.Table) -> None:
        self.db.register("_loading", rows.to_arrow() if isinstance(rows, pl.DataFrame) else rows)
        self.db.execute(f"{into} FROM _loading")
        self.db.unregister("_loading")

    def _unique(self, label: str) -> Relation:
        self._working.append(Relation(f"_{label}_{len(self._working)}"))
        return self._working[-1]

    def _check_sizes(self) -> None:
        for part in self.manifest.parts:
            path = self.folder / part.path
            if not path.is_file() or path.stat().st_size != part.size:
                raise MemauditError(
                    f"{path} is missing or has changed. Run `memaudit verify` on the case."
                )

    def _create_views(self, also: dict[str, Path]) -> None:
        for name in TABLES:
            self._create_view(name, self.parts(name))
        for name, path in also.items():
            self.db.execute(f"CREATE VIEW {name} AS FROM {sql.read_parquet([path])}")
        files = [str(self.folder / part.path) for part in self.manifest.parts]
        files += map(str, also.values())
        # An allowed path can be written too, so others' SQL must also pass `single_select`.
        self.db.execute(
            f"""
            SET temp_directory = {sql.literal(str(self._spill))};
            SET preserve_insertion_order = false;
            SET allowed_paths = {sql.literals({*files, *map(glob.escape, files)})};
            SET enable_external_access = false;
            SET lock_configuration = true;
            """
        )

    def _create_view(self, name: str, paths: list[Path]) -> None:
        types = [(field.name, sql.type_of(field.type)) for field in TABLES[name]]
        if not paths:
            columns = ", ".join(f"{sql.identifier(column)} {kind}" for column, kind in types)
            self.db.execute(f"CREATE TABLE {name} ({columns})")
            return
        try:
            stored = pq.read_schema(paths[0]).names
        except (pa.ArrowException, OSError):
            raise MemauditError(
                f"{paths[0]} is damaged. Run `memaudit verify` on the case."
            ) from None
        # The cast adds the fields that an older struct lacks.
        columns = ", ".join(
            f"{sql.identifier(column) if column in stored else 'NULL'}::{kind} "
            f"AS {sql.identifier(column)}"
            for column, kind in types
        )
        self.define(name, f"SELECT {columns} FROM {sql.read_parquet(paths)}")


def scan_parts(table: str, parts: list[Path]) -> pl.LazyFrame:
    """Parquet parts of `table`, with nulls for any column that an earlier release did not write."""
    empty = pl.DataFrame(TABLES[table].empty_table())
    if not parts:
        return empty.lazy()
    return pl.scan_parquet(
        parts,
        schema=empty.schema,
        missing_columns="insert",
        extra_columns="ignore",
        cast_options=pl.ScanCastOptions(missing_struct_fields="insert"),
        glob=False,
        hive_partitioning=False,
    )


def cache_folder(case: Path) -> Path | None:
    """The case's owner-only scratch folder, or None on read-only media."""
    folder = case / "cache"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
