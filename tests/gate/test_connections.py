"""The connections that applications have: sessions, async drivers, pools and PgBouncer."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace
from uuid import uuid4

import asyncpg
import pytest
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import NullPool, create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from memaudit import MemauditError
from tests.gate.application import FETCHED, SUSPECT, note
from tests.support import pgbouncer

on_postgres = pytest.mark.parametrize("app", ["postgres"], indirect=True)


def url_of(app, driver):
    if app.dialect == "sqlite":
        return f"sqlite+{driver}:///{app.location}"
    return app.location.replace("://", f"+{driver}://", 1)


@asynccontextmanager
async def transactions(kind, url):
    """Yields a function that opens a transaction, which commits unless it raises."""
    if kind == "asyncpg":

        async def parse_json(connection):
            await connection.set_type_codec(
                "jsonb", encoder=json.dumps, decoder=json.loads, schema="pg_catalog"
            )

        sizes = {"min_size": 1, "max_size": 4, "statement_cache_size": 0}
        async with asyncpg.create_pool(url, init=parse_json, **sizes) as pool:

            @asynccontextmanager
            async def begin():
                async with pool.acquire() as connection, connection.transaction():
                    yield connection

            yield begin
    elif kind == "psycopg":
        async with AsyncConnectionPool(url, min_size=1, max_size=4, open=False) as pool:
            yield pool.connection
    else:
        unique = {"prepared_statement_name_func": lambda: f"s{uuid4().hex}"}
        options = {"connect_args": unique, "poolclass": NullPool} if "asyncpg" in url else {}
        engine = create_async_engine(url, **options)

        @asynccontextmanager
        async def begin():
            async with AsyncSession(engine) if kind == "session" else engine.connect() as made:
                yield made
                await made.commit()

        yield begin
        await engine.dispose()


async def exercise(app, kind, url):
    gate, name = app.gate, uuid4().hex
    before = app.counts()
    page = replace(FETCHED, source=name.encode(), classifier={"score": 1})

    async def write(nth):
        async with begin() as connection:
            assert (await gate.asubmit(connection, note(provenance=page))).admitted
            await gate.arecord(connection, note(key=f"{name}{nth}"), idempotency_key=f"{name}{nth}")

    async def undone():
        async with begin() as connection:
            await gate.asubmit(connection, note())
            raise LookupError

    async with transactions(kind, url) as begin:
        await asyncio.gather(*map(write, range(6)))
        with pytest.raises(LookupError):
            await undone()
        async with begin() as connection:
            with pytest.raises(MemauditError, match="Await arecord"):
                gate.record(connection, note(key="a"))
            with pytest.raises(MemauditError, match="database refused"):
                await gate.asubmit(connection, note(columns={"weight": 2**70}))
            await gate.asubmit(connection, note(SUSPECT))
            [held] = await gate.aquarantined(connection)
            await gate.asettle(connection, held.write_id, "reject", by="eve", reason="No.")
    added = [now - was for now, was in zip(app.counts(), before, strict=True)]
    assert added == [6, 14, 1, 0, 0], (kind, url)


def test_a_session_or_connection_of_sqlalchemy_owns_the_transaction(app):
    gate = app.migrate().gate
    driver = {"sqlite": "pysqlite", "postgres": "psycopg", "mysql": "pymysql"}[app.dialect]
    engine = create_engine(url_of(app, driver))
    for done, opened in enumerate((Session(engine), engine.connect())):
        with opened:
            gate.submit(opened, note())
            opened.rollback()
            gate.submit(opened, note())
            assert app.counts()[:2] == [done, done]
            opened.commit()
    assert app.counts()[:2] == [2, 2]
    engine.dispose()


@on_postgres
def test_async_drivers_behind_pools_and_pgbouncer(app, postgres_server):
    app.migrate(enforce=True)
    with pgbouncer.running(postgres_server) as port:
        for kind, url in (
            ("asyncpg", app.location),
            ("psycopg", app.location),
            ("session", url_of(app, "asyncpg")),
            ("connection", url_of(app, "psycopg")),
        ):
            asyncio.run(exercise(app, kind, url.replace(f":{postgres_server.port}/", f":{port}/")))
    kinds = "SELECT DISTINCT jsonb_typeof(rule_hits) FROM memory_write_log"
    assert app.rows(kinds) == [("array",)]


@pytest.mark.parametrize("app", ["sqlite"], indirect=True)
def test_an_async_session_on_sqlite(app):
    asyncio.run(exercise(app.migrate(), "session", url_of(app, "aiosqlite") + "?timeout=60"))


@on_postgres
def test_two_users_cite_two_pages_in_opposite_order(app):
    gate, barrier = app.migrate().gate, threading.Barrier(2, timeout=60)

    def converse(pages):
        db = app.connect(autocommit=False)
        db.execute("SET lock_timeout = '9s'")
        for page in pages:
            assert gate.submit(db, note(provenance=replace(FETCHED, source=page))).admitted
            barrier.wait()
        assert db.execute("SHOW lock_timeout").fetchone() == ("9s",)
        db.commit()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(converse, [(b"A", b"B"), (b"B", b"A")]))
    assert app.counts() == [4, 4, 2, 0, 0]
