"""Reads PostgreSQL in one read-only, repeatable-read transaction."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

import pyarrow as pa

from memaudit.connectors.drivers import adbc, base
from memaudit.connectors.drivers.base import FAULT, POSITION, Table, type_column
from memaudit.connectors.drivers.postgres_catalog import Catalog
from memaudit.errors import MemauditError, first_line
from memaudit.snapshot.mapped import Details
from memaudit.snapshot.table_shape import ForeignKey, Traits
from memaudit.store.dialects import quote
from memaudit.text import urls

_SET_UP = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    # Off makes a policy that would hide rows an error, instead of a smaller table.
    "SET LOCAL row_security = off",
    "SET LOCAL TimeZone = 'UTC'",
    "SET LOCAL DateStyle = 'ISO'",
    "SET LOCAL synchronize_seqscans = off",
    "SET LOCAL bytea_output = 'hex'",
    "SET LOCAL extra_float_digits = 3",
    # Limits set for the application's queries would cut a long read short.
    "SET LOCAL statement_timeout = 0",
    "SET LOCAL idle_in_transaction_session_timeout = 0",
    "SET LOCAL lock_timeout = '60s'",
    # SQL_ASCII databases hold any bytes; asking for UTF-8 would fail on the first invalid one.
    """SELECT set_config('client_encoding', CASE current_setting('server_encoding')
       WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END, true)""",
)

_CATALOG = """
SELECT n.nspname::text AS schema, c.relname::text AS name, pg_table_is_visible(c.oid) AS visible,
       a.attname::text AS column, format_type(a.atttypid, a.atttypmod) AS type,
       array_position(k.conkey, a.attnum) AS key_rank,
       coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '' AS generated, a.attnotnull AS not_null,
       c.relkind IN ('v', 'm', 'f') AS is_view
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
ORDER BY 1, 2, a.attnum
"""

_INTEGERS = ("smallint", "integer", "bigint")
_SHORT = re.compile(r"(?:smallint|integer|bigint|boolean|uuid|date|real|timestamp\b.* zone)$")
_BATCH_BYTES = {"adbc.postgresql.batch_size_hint_bytes": str(16 * 2**20)}

_REMEDIES = {
    "password": "Check the password in the URL, PGPASSWORD or .pgpass.",
    "row-level security": "Connect as a role with BYPASSRLS, so that no row is hidden.",
    "lock timeout": "Try again when the migration that holds the table has ended.",
    "permission denied": "Grant this role SELECT on the table and USAGE on its schema.",
}


class Postgres(base.Database):
    driver = "postgresql"
    dialect = "postgres"

    def __init__(self, url: str) -> None:
        try:
            import adbc_driver_postgresql
        except ImportError:
            raise MemauditError(
                "Reading PostgreSQL needs the `postgres` extra. "
                "In the checkout, run: pip install '.[postgres]'"
            ) from None
        self._url = url
        self._counts: dict[str, int] = {}
        self.location = urls.without_credentials(url)
        with self._errors():
            self._session = adbc.Session(adbc_driver_postgresql.connect(_for_libpq(url)))
            try:
                for statement in _SET_UP:
                    self._session.execute(statement)
                [row] = self._session.rows("SELECT current_setting('client_encoding') AS name")
                self.encoding = row["name"]
                self._adopt(self._list_tables())
                self._catalog = Catalog(self._session)
            except BaseException:
                self._session.close()
                raise

    def close(self) -> None:
        self._session.close()

    def foreign_keys(self) -> list[ForeignKey]:
        return self._catalog.foreign_keys()

    def traits(self, table: Table) -> Traits:
        return self._catalog.traits(table)

    def hold(self, tables: Sequence[Table]) -> None:
        # TRUNCATE and ALTER TABLE ignore our snapshot, but wait for a reader's lock.
        with self._errors():
            for table in tables:
                self._session.rows(f"SELECT 1 FROM {_qualified(table)} LIMIT 0")

    def count(self, table: Table) -> int:
        if table.name not in self._counts:
            with self._errors():
                [row] = self._session.rows(f"SELECT count(*) AS n FROM {_qualified(table)}")
            self._counts[table.name] = int(row["n"])
        return self._counts[table.name]

    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        values = {name: _as_bytes(name, table.columns[name]) for name in columns}
        sizes = [
            f"coalesce(octet_length({value}), 0)::bigint"
            for name, value in values.items()
            if not _SHORT.match(table.columns[name])
        ]
        size, source = " + ".join(sizes) or "0", _qualified(table)
        query = (
            f"SELECT {', '.join(values.values())} FROM {source} "
            f"WHERE {size} <= {base.MAX_RECORD_BYTES}"
        )
        keys_only = ", ".join(
            f"CASE WHEN octet_length({value}) <= {base.MAX_KEY_BYTES} THEN {value} END"
            for value in values.values()
        )
        oversized = f"SELECT {keys_only} FROM {source} WHERE {size} > {base.MAX_RECORD_BYTES}"
        schema = pa.schema(dict.fromkeys(columns, pa.binary()))
        expected, done = self.count(table), 0
        with self._errors():
            for select, fault in ((query, None), (oversized, base.TOO_LARGE)):
                for batch in self._session.stream(select, _BATCH_BYTES):
                    rows = len(batch)
                    batch = batch.rename_columns(list(columns)).cast(schema)
                    batch = batch.append_column(POSITION, pa.arange(done + 1, done + 1 + rows))
                    for name in typed:
                        kind = pa.repeat(_key_type(table.columns[name]), rows)
                        batch = batch.append_column(type_column(name), kind)
                    done += rows
                    yield batch.append_column(FAULT, pa.repeat(fault, rows)) if fault else batch
                if done == expected:
                    return
        raise MemauditError(f"{table.name} gave {done:,} rows but counts {expected:,}. Try again.")

    def _list_tables(self) -> dict[str, Table]:
        tables = {}
        catalog = self._session.rows(_CATALOG)
        for path, group in groupby(catalog, key=lambda row: (row["schema"], row["name"])):
            rows = list(group)
            name = path[1] if rows[0]["visible"] else ".".join(path)
            key = sorted((row["key_rank"], row["column"]) for row in rows if row["key_rank"])
            columns = {row["column"]: row["type"] for row in rows}
            generated = tuple(row["column"] for row in rows if row["generated"])
            primary_key = tuple(each for _, each in key)
            details = Details(
                not_null=[row["column"] for row in rows if row["not_null"]],
                is_view=rows[0]["is_view"],
            )
            tables[name] = Table(name, path, columns, primary_key, generated, details=details)
        return tables

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except adbc.FAULTS as error:
            # Scrub first: cutting the message could cut the password too.
            message = first_line(Exception(urls.scrub(str(error), self._url)))
            cause = re.split(r"(?:FATAL|ERROR): +|\[libpq\] ", message)[-1]
            remedy = next(
                (remedy for sign, remedy in _REMEDIES.items() if sign in cause),
                "Check the URL, and that the server is up.",
            )
            raise MemauditError(f"Cannot read {self.location}: {cause}. {remedy}") from None


def _for_libpq(url: str) -> str:
    """Accept SQLAlchemy's `postgresql+psycopg://`, and do not wait for ever on a dead host."""
    url = "postgresql://" + urls.with_escaped_password(url).partition("://")[2]
    if "connect_timeout=" in url or "PGCONNECT_TIMEOUT" in os.environ:
        return url
    return url + ("&" if "?" in url else "?") + "connect_timeout=15"


def _qualified(table: Table) -> str:
    return quote("postgres", *table.path)


def _as_bytes(column: str, kind: str) -> str:
    name = quote("postgres", column)
    if kind.endswith("[]"):
        return f"to_json({name})::text"
    return name if kind == "bytea" else f"{name}::text"


def _key_type(kind: str) -> str:
    return "blob" if kind == "bytea" else "integer" if kind in _INTEGERS else "text"
