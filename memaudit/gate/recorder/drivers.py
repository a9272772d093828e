"""What differs between drivers. None is imported: a caller who has a connection has done that."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import count
from typing import Any, ClassVar

from memaudit.errors import MemauditError
from memaudit.gate.recorder.bridge import require_bridge, wait
from memaudit.store.dialects import DialectName

_MYSQL_IN_TRANSACTION = 1

Rows = Sequence[Sequence[object]]


class Driver(ABC):
    """It has a cursor of its own, since the caller's row factory could return anything."""

    dialect: ClassVar[DialectName]
    is_async: ClassVar = False
    # It takes no string for a time or a number, and may encode one again as JSON.
    needs_casts: ClassVar = False
    cursor: Any

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    @property
    @abstractmethod
    def errors(self) -> tuple[type[Exception], ...]: ...

    @property
    def identity(self) -> object:
        """The same object each time that a pool hands out this connection."""
        return self.connection

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def commits_each_statement(self) -> bool: ...

    def close(self) -> None:
        self._done(self.cursor.close())

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self._done(self.cursor.execute(sql, tuple(parameters)))

    def fetch(self, sql: str, parameters: Sequence[object]) -> Rows:
        self.execute(sql, parameters)
        rows: Rows = self._done(self.cursor.fetchall())
        return rows

    def _done(self, result: Any) -> Any:
        return wait(result) if self.is_async else result


class _SQLite(Driver):
    dialect = "sqlite"

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return (sys.modules["sqlite3"].Error,)

    def open(self) -> None:
        connection = self.connection
        self.cursor = self._new_cursor()
        self.cursor.row_factory = None
        self._text_factory, connection.text_factory = connection.text_factory, bytes

    def close(self) -> None:
        self.connection.text_factory = self._text_factory
        super().close()

    def commits_each_statement(self) -> bool:
        autocommit = getattr(self.connection, "autocommit", -1)
        return bool(self.connection.isolation_level is None if autocommit == -1 else autocommit)

    def _new_cursor(self) -> Any:
        return sys.modules["sqlite3"].Cursor(self.connection)


class _AsyncSQLite(_SQLite):
    is_async = True

    def _new_cursor(self) -> Any:
        return wait(self.connection.cursor())


class _Psycopg(Driver):
    dialect = "postgres"

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return (sys.modules["psycopg"].Error,)

    def open(self) -> None:
        psycopg = sys.modules["psycopg"]
        kind = psycopg.AsyncCursor if self.is_async else psycopg.Cursor
        self.cursor = kind(self.connection, row_factory=psycopg.rows.tuple_row)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> None:
        # Behind a transaction pooler, the next transaction may not find a prepared statement.
        self._done(self.cursor.execute(sql, tuple(parameters), prepare=False))

    def commits_each_statement(self) -> bool:
        idle = sys.modules["psycopg"].pq.TransactionStatus.IDLE
        return bool(self.connection.autocommit and self.connection.info.transaction_status == idle)


class _AsyncPsycopg(_Psycopg):
    is_async = True


class _Asyncpg(Driver):
    dialect = "postgres"
    is_async = True
    needs_casts = True

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        asyncpg = sys.modules["asyncpg"]
        return (asyncpg.PostgresError, asyncpg.InterfaceError, OSError)

    @property
    def identity(self) -> object:
        return getattr(self.connection, "_con", None) or self.connection

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> None:
        if parameters:
            self.fetch(sql, parameters)
        else:
            wait(self.connection.execute(_numbered(sql)))

    def fetch(self, sql: str, parameters: Sequence[object]) -> Rows:
        # Unnamed, so that nothing is left on a server connection that a pooler hands on.
        statement = wait(self.connection.prepare(_numbered(sql), name=""))
        rows: Rows = wait(statement.fetch(*parameters))
        return rows

    def commits_each_statement(self) -> bool:
        return not self.connection.is_in_transaction()


class _PyMySQL(Driver):
    dialect = "mysql"

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return (sys.modules["pymysql"].Error,)

    def open(self) -> None:
        self.cursor = self.connection.cursor(sys.modules["pymysql"].cursors.Cursor)

    def commits_each_statement(self) -> bool:
        if not self.connection.get_autocommit():
            return False
        self.execute("DO 0")  # After an error, the status is stale until a statement succeeds.
        return not self.connection.server_status & _MYSQL_IN_TRANSACTION


_DRIVERS: dict[tuple[str, str], type[Driver]] = {
    ("sqlite3", "Connection"): _SQLite,
    ("psycopg", "Connection"): _Psycopg,
    ("psycopg", "AsyncConnection"): _AsyncPsycopg,
    ("asyncpg", "Connection"): _Asyncpg,
    ("aiosqlite", "Connection"): _AsyncSQLite,
    ("pymysql.connections", "Connection"): _PyMySQL,
}


def is_a(value: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, n) for n in names))


def driver_of(connection: object) -> Driver:
    for (module, name), driver in _DRIVERS.items():
        if is_a(connection, module, name):
            if driver.is_async:
                require_bridge()
            return driver(connection)
    kind = type(connection)
    raise MemauditError(
        f"The gate cannot use a {kind.__module__}.{kind.__name__}. Give it a SQLAlchemy session, "
        "or one connection of sqlite3, aiosqlite, psycopg 3, asyncpg or PyMySQL."
    )


def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub("%[%s]", lambda mark: "%" if mark[0] == "%%" else f"${next(numbers)}", sql)
