"""One interface over the caller's connection, whichever driver it is of."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from memaudit.errors import MemauditError, first_line
from memaudit.gate.recorder import orm
from memaudit.gate.recorder.drivers import driver_of
from memaudit.store.dialects import quote
from memaudit.text.display import show
from memaudit.text.mask import mask

_SAVEPOINT = "SAVEPOINT memaudit_gate"
_MYSQL_DUPLICATE = 1062
_LOCK_NOT_AVAILABLE, _DEADLOCK = "55P03", "40P01"
# Well under PostgreSQL's deadlock_timeout of a second.
_PATIENCE = "200ms"
# The names of the errors by which a database that is up refuses a value.
_BAD_VALUE = {"DataError", "UnicodeEncodeError", "OverflowError"}
_CONFLICT = {"IntegrityError", "IntegrityConstraintViolationError"}
# Out of strict mode, MySQL cuts or replaces a value that does not fit, and only warns.
_MYSQL_ALTERED = (b"1264", b"1265", b"1292", b"1300", b"1366", b"1406")


class UnavailableError(MemauditError):
    """The log could not be reached or written, through no fault of the entry."""


class ConflictError(MemauditError):
    """A constraint or a trigger refused a row."""


class TypedText(str):
    """A value of a column that is not text, for the server to parse."""

    type: str


@dataclass(frozen=True)
class SqlExpression:
    """A SQL expression around one bind `parameter`."""

    expression: str
    parameter: object


class Database:
    """Lives for one call. `mark` is the parameter placeholder, and every result is bytes."""

    def __init__(self, connection: object) -> None:
        try:
            self.driver = driver_of(orm.unwrapped(connection))
        except orm.connection_errors() as error:
            raise refused(error) from error
        self.dialect = self.driver.dialect
        self.mark = "?" if self.dialect == "sqlite" else "%s"
        self.for_update = "" if self.dialect == "sqlite" else " FOR UPDATE"
        # A plain SELECT in MySQL sees the database as it was when the transaction first read it.
        self.as_of_now = " LOCK IN SHARE MODE" if self.dialect == "mysql" else ""

    def __enter__(self) -> "Database":
        try:
            self.driver.open()
        except self.driver.errors as error:
            raise refused(error) from error
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with suppress(*self.driver.errors):
            self.driver.close()
        if error and isinstance(error, (*self.driver.errors, UnicodeEncodeError, OverflowError)):
            raise refused(error) from error

    def quoted(self, *path: str) -> str:
        name = quote(self.dialect, *path)
        return name if self.dialect == "sqlite" else name.replace("%", "%%")

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[bytes | None, ...]]:
        return [tuple(map(_as_bytes, row)) for row in self.driver.fetch(sql, parameters)]

    def run(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self.driver.execute(sql, parameters)
        if self.dialect == "mysql" and getattr(self.driver.cursor, "warning_count", False):
            for level, code, message in self.driver.connection.show_warnings():
                if _as_bytes(level) != b"Note" and _as_bytes(code) in _MYSQL_ALTERED:
                    raise MemauditError(_refusal(Exception(message)))

    def insert(
        self, table: str, row: Mapping[str, object], *, returning: str | None = None
    ) -> bytes | None:
        """`returning` selects what the database generated. MySQL can tell only a counter."""
        sql, parameters = self._insertion(table, row)
        if returning and self.dialect != "mysql":
            returned = self.rows(f"{sql} RETURNING {returning}", parameters)
            return returned[0][0] if returned else None
        self.run(sql, parameters)
        return _as_bytes(self.driver.cursor.lastrowid) if returning else None

    def insert_once(self, table: str, row: Mapping[str, object]) -> None:
        sql, parameters = self._insertion(table, row)
        if self.dialect != "mysql":
            self.run(f"{sql} ON CONFLICT DO NOTHING", parameters)
            return
        try:  # INSERT IGNORE would also ignore a value that does not fit.
            self.run(sql, parameters)
        except self.driver.errors as error:
            if error.args[0] != _MYSQL_DUPLICATE:
                raise

    def insert_shared(self, table: str, row: Mapping[str, object]) -> None:
        """A row that unrelated transactions may be inserting too. One that is slow keeps the job.

        Waiting for its commit would deadlock two that insert two such rows in opposite order.
        """
        if self.dialect != "postgres":
            self.insert_once(table, row)
            return
        self.run(f"{_SAVEPOINT}_shared")
        setting = "SELECT current_setting('lock_timeout'), set_config('lock_timeout', %s, true)"
        [(usual, _)] = self.rows(setting, [_PATIENCE])
        try:
            self.insert_once(table, row)
        except self.driver.errors as error:
            if getattr(error, "sqlstate", None) not in (_LOCK_NOT_AVAILABLE, _DEADLOCK):
                raise
            self.run(f"ROLLBACK TO {_SAVEPOINT}_shared")
        else:
            self.run(setting, [decoded(usual)])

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
            with suppress(*self.driver.errors):
                for statement in undo:
                    self.driver.execute(statement)
            raise

    def _begin(self) -> tuple[list[str], list[str]]:
        """The statements that will commit the work, and those that will roll it back."""
        ours = ["COMMIT"], ["ROLLBACK"]
        if self.dialect == "sqlite" and not self.driver.connection.in_transaction:
            # An outermost savepoint would commit on release. IMMEDIATE waits for other writers.
            self.run("BEGIN IMMEDIATE")
            return ours if self.driver.commits_each_statement() else ([], ["ROLLBACK"])
        if self.dialect != "sqlite" and self.driver.commits_each_statement():
            self.run("BEGIN")
            return ours
        self.run(_SAVEPOINT)
        return [f"RELEASE {_SAVEPOINT}"], [f"ROLLBACK TO {_SAVEPOINT}", f"RELEASE {_SAVEPOINT}"]

    def _insertion(self, table: str, row: Mapping[str, object]) -> tuple[str, list[object]]:
        marks, parameters = self._marked(row)
        names = ", ".join(map(self.quoted, row))
        return f"INSERT INTO {table} ({names}) VALUES ({', '.join(marks)})", parameters

    def _marked(self, row: Mapping[str, object]) -> tuple[list[str], list[object]]:
        values = list(map(self._bound, row.values()))
        return [each.expression for each in values], [each.parameter for each in values]

    def _bound(self, value: object) -> SqlExpression:
        if isinstance(value, TypedText):
            return SqlExpression(f"{self.mark}::text::{value.type}", str(value))
        return value if isinstance(value, SqlExpression) else SqlExpression(self.mark, value)


def decoded(cell: bytes | None) -> str:
    return (cell or b"").decode(errors="replace")


def _as_bytes(cell: object) -> bytes | None:
    return cell if cell is None or isinstance(cell, bytes) else str(cell).encode()


def refused(error: BaseException) -> MemauditError:
    kinds = {each.__name__ for each in type(error).__mro__}
    if kinds & _CONFLICT:
        return ConflictError(_refusal(error))
    return (MemauditError if kinds & _BAD_VALUE else UnavailableError)(_refusal(error))


def _refusal(error: BaseException) -> str:
    if len(error.args) == 2 and isinstance(error.args[0], int) and error.args[1]:
        error = Exception(error.args[1])  # PyMySQL's are a number and a message.
    cause = show(mask(first_line(error)), 200, one_line=True)
    return f"The database refused the gate: {cause}. Correct that and try again."
