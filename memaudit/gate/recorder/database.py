"""One interface over the caller's sqlite3, psycopg or PyMySQL connection."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from memaudit.errors import MemauditError, first_line
from memaudit.store.dialects import DialectName, quote
from memaudit.text.display import show
from memaudit.text.mask import mask

_DRIVERS: dict[str, DialectName] = {"sqlite3": "sqlite", "psycopg": "postgres", "pymysql": "mysql"}
_SAVEPOINT = "SAVEPOINT memaudit_gate"
_MYSQL_DUPLICATE = 1062
_MYSQL_IN_TRANSACTION = 1
# Out of strict mode, MySQL cuts or replaces a value that does not fit, and only warns.
_MYSQL_ALTERED = (b"1264", b"1265", b"1292", b"1300", b"1366", b"1406")


@dataclass(frozen=True)
class SqlExpression:
    """A SQL expression around one bind `parameter`."""

    expression: str
    parameter: object


class Database:
    """Lives for one call. `mark` is the parameter placeholder, and every result is bytes."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self._driver, self.dialect = _driver_of(connection)
        self.mark = "?" if self.dialect == "sqlite" else "%s"
        self.for_update = "" if self.dialect == "sqlite" else " FOR UPDATE"
        # A plain SELECT in MySQL sees the database as it was when the transaction first read it.
        self.as_of_now = " LOCK IN SHARE MODE" if self.dialect == "mysql" else ""

    def __enter__(self) -> "Database":
        # A cursor of our own: the caller's row factory or cursor class could return anything.
        connection, driver = self.connection, self._driver
        try:
            if self.dialect == "sqlite":
                self._cursor = driver.Cursor(connection)
                self._text_factory, connection.text_factory = connection.text_factory, bytes
            elif self.dialect == "postgres":
                self._cursor = driver.Cursor(connection, row_factory=driver.rows.tuple_row)
            else:
                self._cursor = connection.cursor(driver.cursors.Cursor)
        except driver.Error as error:
            raise _refused(error) from error
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self.dialect == "sqlite":
            self.connection.text_factory = self._text_factory
        with suppress(self._driver.Error):
            self._cursor.close()
        if isinstance(error, self._driver.Error | UnicodeEncodeError | OverflowError):
            raise _refused(error) from error

    def quoted(self, *path: str) -> str:
        name = quote(self.dialect, *path)
        return name if self.dialect == "sqlite" else name.replace("%", "%%")

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[bytes | None, ...]]:
        self._cursor.execute(sql, tuple(parameters))
        return [tuple(map(_as_bytes, row)) for row in self._cursor.fetchall()]

    def run(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self._cursor.execute(sql, tuple(parameters))
        if self.dialect == "mysql" and getattr(self._cursor, "warning_count", False):
            for level, code, message in self.connection.show_warnings():
                if _as_bytes(level) != b"Note" and _as_bytes(code) in _MYSQL_ALTERED:
                    raise _refused(MemauditError(message))

    def insert(
        self, table: str, row: Mapping[str, object], *, returning: str | None = None
    ) -> bytes | None:
        """`returning` selects what the database generated. MySQL can tell only a counter."""
        sql, parameters = self._insertion(table, row)
        if returning and self.dialect != "mysql":
            returned = self.rows(f"{sql} RETURNING {returning}", parameters)
            return returned[0][0] if returned else None
        self.run(sql, parameters)
        return _as_bytes(self._cursor.lastrowid) if returning else None

    def insert_once(self, table: str, row: Mapping[str, object]) -> None:
        sql, parameters = self._insertion(table, row)
        if self.dialect != "mysql":
            self.run(f"{sql} ON CONFLICT DO NOTHING", parameters)
            return
        try:  # INSERT IGNORE would also ignore a value that does not fit.
            self.run(sql, parameters)
        except self._driver.IntegrityError as error:
            if error.args[0] != _MYSQL_DUPLICATE:
                raise

    def equalities(self, row: Mapping[str, object], joint: str) -> tuple[str, list[object]]:
        marks, parameters = self._marked(row)
        pairs = (f"{self.quoted(name)} = {mark}" for name, mark in zip(row, marks, strict=True))
        return joint.join(pairs), parameters

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """A savepoint in the caller's transaction, or else a transaction of our own."""
        keep, undo = self._begin()
        try:
            yield
            for statement in keep:
                self.run(statement)
        except BaseException:
            # After a deadlock or a lost connection, the database has undone it already.
            with suppress(self._driver.Error):
                for statement in undo:
                    self._cursor.execute(statement)
            raise

    def _begin(self) -> tuple[list[str], list[str]]:
        """The statements that will commit the work, and those that will roll it back."""
        connection = self.connection
        ours = ["COMMIT"], ["ROLLBACK"]
        if self.dialect == "sqlite" and not connection.in_transaction:
            # An outermost savepoint would commit on release. IMMEDIATE waits for other writers.
            self.run("BEGIN IMMEDIATE")
            autocommit = getattr(connection, "autocommit", -1)
            is_ours = connection.isolation_level is None if autocommit == -1 else autocommit
            return ours if is_ours else ([], ["ROLLBACK"])
        if self._commits_each_statement():
            self.run("BEGIN")
            return ours
        self.run(_SAVEPOINT)
        return [f"RELEASE {_SAVEPOINT}"], [f"ROLLBACK TO {_SAVEPOINT}", f"RELEASE {_SAVEPOINT}"]

    def _commits_each_statement(self) -> bool:
        connection = self.connection
        if self.dialect == "postgres":
            is_idle = connection.info.transaction_status == self._driver.pq.TransactionStatus.IDLE
            return bool(connection.autocommit and is_idle)
        if self.dialect == "mysql" and connection.get_autocommit():
            self.run("DO 0")  # After an error, the status is stale until a statement succeeds.
            return not connection.server_status & _MYSQL_IN_TRANSACTION
        return False

    def _insertion(self, table: str, row: Mapping[str, object]) -> tuple[str, list[object]]:
        marks, parameters = self._marked(row)
        names = ", ".join(map(self.quoted, row))
        return f"INSERT INTO {table} ({names}) VALUES ({', '.join(marks)})", parameters

    def _marked(self, row: Mapping[str, object]) -> tuple[list[str], list[object]]:
        values = [
            v if isinstance(v, SqlExpression) else SqlExpression(self.mark, v) for v in row.values()
        ]
        return [each.expression for each in values], [each.parameter for each in values]


def decoded(cell: bytes | None) -> str:
    return (cell or b"").decode(errors="replace")


def _as_bytes(cell: object) -> bytes | None:
    return cell if cell is None or isinstance(cell, bytes) else str(cell).encode()


def _driver_of(connection: object) -> tuple[Any, DialectName]:
    for name, dialect in _DRIVERS.items():
        driver = sys.modules.get(name)
        if driver and isinstance(connection, getattr(driver, "connections", driver).Connection):
            return driver, dialect
    kind = type(connection)
    raise MemauditError(
        f"The gate cannot use a {kind.__module__}.{kind.__name__}. "
        "Give it a synchronous connection of sqlite3, psycopg 3 or PyMySQL, not a wrapper."
    )


def _refused(error: BaseException) -> MemauditError:
    if len(error.args) == 2 and isinstance(error.args[0], int) and error.args[1]:
        error = Exception(error.args[1])  # PyMySQL's are a number and a message.
    cause = show(mask(first_line(error)), 200, one_line=True)
    return MemauditError(f"The database refused the gate: {cause}. Correct that and try again.")
