"""Reads MySQL, MariaDB or OceanBase in one read-only, consistent-snapshot transaction."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any

import pyarrow as pa

from memaudit.connectors.drivers import base
from memaudit.connectors.drivers.base import FAULT, POSITION, Table, type_column
from memaudit.connectors.drivers.mysql.login import login
from memaudit.connectors.drivers.triggers import with_effects
from memaudit.errors import MemauditError, first_line
from memaudit.snapshot.mapped import Details
from memaudit.snapshot.table_shape import ForeignKey, Traits, Trigger
from memaudit.store.dialects import quote
from memaudit.text import urls

# Limits set for the application would cut a long read short. No server has all of these.
_SETTINGS = (
    *("max_statement_time = 0", "max_execution_time = 0", "net_write_timeout = 3600"),
    *("ob_query_timeout = 86400000000", "ob_trx_timeout = 86400000000"),
    *("sql_select_limit = 9223372036854775807", "sql_big_selects = 1", "lock_wait_timeout = 60"),
)
_SET_UP = (
    "SET SESSION time_zone = '+00:00'",
    "SET SESSION sql_mode = ''",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
)
_COLUMNS = """SELECT table_name, column_name, column_type, extra, collation_name, column_default,
  is_nullable
FROM information_schema.columns
WHERE table_schema = DATABASE() ORDER BY CAST(table_name AS BINARY), ordinal_position"""
_VIEWS = "SELECT table_name FROM information_schema.views WHERE table_schema = DATABASE()"
_KEYS = """SELECT table_name, column_name FROM information_schema.statistics
WHERE table_schema = DATABASE() AND index_name = 'PRIMARY' ORDER BY seq_in_index"""
_FOREIGN_KEYS = """SELECT table_schema, table_name, constraint_name, referenced_table_schema,
  referenced_table_name, column_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL
ORDER BY CAST(table_name AS BINARY), constraint_name, ordinal_position"""
_DELETE_RULES = """SELECT table_name, constraint_name, delete_rule
FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()"""
_TRIGGERS = """SELECT event_object_table, trigger_name, event_manipulation, action_timing,
  action_statement
FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY action_order"""
_UNTRANSACTIONAL = """SELECT t.table_name, t.engine FROM information_schema.tables t
JOIN information_schema.engines e ON e.engine = t.engine
WHERE t.table_schema = DATABASE() AND e.transactions <> 'YES'"""

_LONG = re.compile(r"\w*(?:text|blob)\b|json|var(?:char|binary)")
_BYTES = re.compile(r"\w*(?:blob|binary)\b")
_INTEGER = re.compile(r"(?:tiny|small|medium|big)?int\b|bit\b")
_GENERATED = re.compile(r"(?:VIRTUAL|STORED) GENERATED")
_PLAN_TRIGGER = re.compile(r"memaudit_[0-9a-f]{16}_keep")  # Left by a script that was cut short.
_BATCH_ROWS, _BATCH_BYTES = 20_000, 16 * 2**20

_REMEDIES = {
    1044: "Grant this user SELECT on the database.",
    1045: "Check the password in the URL, MYSQL_PWD or ~/.my.cnf.",
    1049: "Check the database's name.",
    1142: "Grant this user SELECT on the table.",
    1205: "Try again when the migration that holds the table has ended.",
    1412: "Try again when the migration has ended.",
}
_UNKNOWN_VARIABLE = 1193


class MySQL(base.Database):
    """`notices` says which of the held tables the transaction does not cover."""

    driver = dialect = "mysql"

    def __init__(self, url: str) -> None:
        try:
            import pymysql
        except ImportError:
            raise MemauditError(
                "Reading MySQL, MariaDB or OceanBase needs the `mysql` extra. "
                "In the checkout, run: pip install '.[mysql]'"
            ) from None
        self._client, self._url = pymysql, url
        self._counts: dict[str, int] = {}
        self.location = urls.without_credentials(url)
        self.notices: list[str] = []
        arguments = login(url)
        encoders: dict[Any, Any] = pymysql.converters.encoders
        with self._errors():
            # With no decoders, every value arrives as the bytes that the server sent.
            self._connection = pymysql.connect(
                **arguments,
                charset="utf8mb4",
                use_unicode=False,
                conv=encoders,
                connect_timeout=15,
            )
            try:
                self._begin(needs_tls="ssl" in arguments)
                self._adopt(self._list_tables(arguments["database"]))
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with suppress(self._client.Error):
            self._connection.close()

    def foreign_keys(self) -> list[ForeignKey]:
        with self._errors():
            rules = {(table, name): rule for table, name, rule in self._rows(_DELETE_RULES)}
            listed = self._rows(_FOREIGN_KEYS)
        keys = [list(rows) for _, rows in groupby(listed, key=lambda row: row[:3])]
        return [
            ForeignKey(
                name=rows[0][2],
                table=rows[0][:2],
                columns=[row[5] for row in rows],
                parent=rows[0][3:5],
                references=[row[6] for row in rows],
                # A reader with SELECT alone may not be shown the rule.
                on_delete=rules.get((rows[0][1], rows[0][2]), "RESTRICT"),
            )
            for rows in keys
        ]

    def traits(self, table: Table) -> Traits:
        with self._errors():
            listed = self._rows(_TRIGGERS)
        triggers = [
            with_effects(
                Trigger(name=name, table=list(table.path), events=[event]),
                body,
                table.columns,
                before=timing == "BEFORE",
            )
            for owner, name, event, timing, body in listed
            if owner == table.name and not _PLAN_TRIGGER.match(name)
        ]
        return Traits(triggers=triggers)

    def hold(self, tables: Sequence[Table]) -> None:
        with self._errors():
            engines = {row[0]: row[1] for row in self._rows(_UNTRANSACTIONAL)}
            for table in tables:
                # TRUNCATE and ALTER TABLE ignore our snapshot, but wait for a reader's lock.
                self._rows(f"SELECT 1 FROM {quote('mysql', table.name)} LIMIT 0")
                if engine := engines.get(table.name):
                    self.notices.append(
                        f"{table.name} is kept by {engine}, which has no transactions: "
                        "it may have changed since the other tables were read."
                    )

    def count(self, table: Table) -> int:
        if table.name not in self._counts:
            with self._errors():
                [[rows]] = self._rows(f"SELECT count(*) FROM {quote('mysql', table.name)}")
            self._counts[table.name] = int(rows)
        return self._counts[table.name]

    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        expected, done = self.count(table), 0
        with self._errors():
            for rows in self._stream(_select(table, columns)):
                sizes, *cells = zip(*rows, strict=True)
                batch = pa.table([pa.array(each, pa.binary()) for each in cells], list(columns))
                batch = batch.append_column(POSITION, pa.arange(done + 1, done + 1 + len(rows)))
                for name in typed:
                    kind = pa.repeat(_key_type(table.columns[name]), len(rows))
                    batch = batch.append_column(type_column(name), kind)
                faults = [base.TOO_LARGE if int(n) > base.MAX_RECORD_BYTES else None for n in sizes]
                done += len(rows)
                yield batch.append_column(FAULT, pa.array(faults)) if any(faults) else batch
        if done != expected:
            raise MemauditError(
                f"{table.name} gave {done:,} rows but counts {expected:,}. Try again."
            )

    def _stream(self, query: str) -> Iterator[list[Any]]:
        """Batches of rows, whose first value is their size."""
        with self._unbuffered_cursor() as cursor:
            cursor.execute(query)
            rows, size = [], 0
            for row in cursor:
                rows.append(row)
                size += int(row[0])
                if len(rows) >= _BATCH_ROWS or size >= _BATCH_BYTES:
                    yield rows
                    rows, size = [], 0
        if rows:
            yield rows

    @contextmanager
    def _unbuffered_cursor(self) -> Iterator[Any]:
        cursor: Any = self._connection.cursor(self._client.cursors.SSCursor)
        try:
            yield cursor
        finally:
            with suppress(self._client.Error):
                if self._connection.open:
                    cursor.close()
            # Or PyMySQL would go on to read the rest of the result from a socket that is gone.
            if cursor._result and not self._connection.open:
                cursor._result.unbuffered_active = False

    def _begin(self, *, needs_tls: bool) -> None:
        # Older clients go on in the clear when the server offers no TLS.
        if needs_tls and not any(row[1] for row in self._rows("SHOW STATUS LIKE 'Ssl_cipher'")):
            raise MemauditError(f"{self.location} offers no TLS. Enable it on the server.")
        for setting in _SETTINGS:
            try:
                self._rows(f"SET SESSION {setting}")
            except self._client.Error as error:
                if error.args[0] != _UNKNOWN_VARIABLE:
                    raise
        for statement in _SET_UP:
            self._rows(statement)

    def _list_tables(self, database: str) -> dict[str, Table]:
        keys, views, tables = self._rows(_KEYS), self._rows(_VIEWS), {}
        for name, group in groupby(self._rows(_COLUMNS), key=lambda row: row[0]):
            rows = list(group)
            columns = {column: kind for _, column, kind, *_ in rows}
            generated = tuple(row[1] for row in rows if _GENERATED.search(row[3]))
            invisible = tuple(row[1] for row in rows if "INVISIBLE" in row[3])
            key = tuple(column for table, column in keys if table == name and column in columns)
            details = Details(
                defaults={row[1]: row[5] for row in rows if row[5] not in ("", "NULL")}
                | {row[1]: "auto_increment" for row in rows if "auto_increment" in row[3]},
                collations={row[1]: row[4] for row in rows if row[4]},
                not_null=[row[1] for row in rows if row[6] == "NO"],
                is_view=[name] in views,
            )
            tables[name] = Table(
                name, (database, name), columns, key, generated, invisible, details
            )
        return tables

    def _rows(self, query: str) -> list[list[str]]:
        with self._connection.cursor() as cursor:
            cursor.execute(query)
            return [[(cell or b"").decode(errors="replace") for cell in row] for row in cursor]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        # PyMySQL raises RuntimeError when a way of logging in needs another package.
        except (self._client.Error, RuntimeError) as error:
            code, *_, message = (0, "") if not error.args else (error.args[0], *error.args)
            cause = first_line(Exception(urls.scrub(str(message), self._url)))
            remedy = _REMEDIES.get(code, "Check the URL, and that the server is up.")
            raise MemauditError(f"Cannot read {self.location}: {cause}. {remedy}") from None


def _select(table: Table, columns: Sequence[str]) -> str:
    """Selects each row's size, then its values. An oversized row gives only its short ones."""
    long = [name for name in columns if _LONG.match(table.columns[name])]
    size = " + ".join(f"ifnull(octet_length({quote('mysql', name)}), 0)" for name in long) or "0"
    values = []
    for name in columns:
        value = quote("mysql", name)
        if name in long:
            is_short = f"octet_length({value}) <= {base.MAX_KEY_BYTES}"
            value = f"IF({is_short} OR {size} <= {base.MAX_RECORD_BYTES}, {value}, NULL)"
        elif table.columns[name].startswith("bit"):
            value = f"{value} + 0"
        elif table.columns[name].startswith("timestamp"):
            # An instant, unlike DATETIME: --timezone must not move it.
            value = f"concat({value}, 'Z')"
        values.append(value)
    return f"SELECT {size}, {', '.join(values)} FROM {quote('mysql', table.name)}"


def _key_type(kind: str) -> str:
    return "blob" if _BYTES.match(kind) else "integer" if _INTEGER.match(kind) else "text"
