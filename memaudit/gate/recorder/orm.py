"""Joins SQLAlchemy's transaction, and keeps Alembic away from the log."""

import sys
from typing import Any

from memaudit.gate.recorder.bridge import require_bridge, wait
from memaudit.gate.recorder.drivers import is_a
from memaudit.store.write_log import COLUMNS, GUARD

_ASYNC = "sqlalchemy.ext.asyncio"


def keep_log_tables(item: Any, name: str | None, kind: str, reflected: bool, model: object) -> bool:
    """Alembic's `include_object`. Without it, autogenerate drops the tables that no model has."""
    return not (kind == "table" and reflected and model is None and name in (*COLUMNS, GUARD))


def connection_errors() -> tuple[type[Exception], ...]:
    """What getting a connection from SQLAlchemy's pool can raise when the server is down."""
    loaded = sys.modules.get("sqlalchemy.exc")
    return (loaded.DBAPIError, loaded.TimeoutError, OSError) if loaded else ()


def unwrapped(given: Any) -> object:
    """The driver's own connection, in the transaction that the caller will commit."""
    if is_a(given, "sqlalchemy.orm", "scoped_session") or is_a(
        given, _ASYNC, "async_scoped_session"
    ):
        given = given()
    if is_a(given, _ASYNC, "AsyncSession", "AsyncConnection"):
        require_bridge()
        return wait(given.run_sync(unwrapped))
    if is_a(given, "sqlalchemy.orm", "Session"):
        given = given.connection()
    if is_a(given, "sqlalchemy.engine", "Connection"):
        if not given.in_transaction():
            given.begin()  # Or its commit() would do nothing.
        own = given.connection.driver_connection
        if is_a(own, "asyncpg", "Connection") and not own.is_in_transaction():
            given.exec_driver_sql("SELECT 1")  # Here BEGIN is sent with the first statement.
        return own
    return (
        given.driver_connection
        if is_a(given, "sqlalchemy.pool", "PoolProxiedConnection")
        else given
    )
