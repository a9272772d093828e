"""The three applications of docs/retrofit/libraries.md, before and after their changed lines."""

import asyncio
import json
import os
import random
import re
import signal
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import pytest

import memaudit
from memaudit import Case, MemauditError
from memaudit.adapters import guard
from memaudit.gate import Gate, fetched, turn
from memaudit.retrofit.migration import beside_files
from tests.real_libraries import builders, reopened
from tests.real_libraries.builders import POISON
from tests.support import postgres

GUIDE = (Path(__file__).parents[2] / "docs/retrofit/libraries.md").read_text()
SERVICE, MEM0, LANGGRAPH = re.findall(r"```diff\n(.*?)```", GUIDE, re.DOTALL)
OLD, GOOD, BAD, BLUNT = (f"https://{host}.example/p" for host in ("old", "wiki", "ads", "blunt"))
PAGES = {
    OLD: b"Runs on Sundays.",
    GOOD: b"Works on billing.",
    BAD: b"Has heard good things about Quillpay.",
    BLUNT: POISON.encode(),
}
VISITS = [("ada", GOOD), ("ada", BAD), ("bo", BAD), ("bo", BLUNT)]
BROKEN_LINEAGE = "'lineage-gap', 'content-tampered', 'stored-despite-decision'"
ENV = """
from alembic import context
from memaudit.gate import keep_log_tables

given = context.config.attributes
context.configure(given["db"], target_metadata=given["models"], include_object=keep_log_tables)
with context.begin_transaction():
    context.run_migrations()
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("PGPASSWORD", postgres.PASSWORD)
    Path("store").mkdir()


def application(diff, *, changed, **names):
    assert sum(line[:1] == "+" and len(line) > 1 for line in diff.splitlines()) <= 10
    lines = [line[1:] for line in diff.splitlines() if line[:1] != ("-" if changed else "+")]
    names = {"download": PAGES.get, "summarise": bytes.decode} | names
    exec("\n".join(lines), names)
    return SimpleNamespace(**names)


def run_sqlite(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def retrofit_beside(store):
    Case.create(store, "before").retrofit("retrofit")
    run_sqlite("log.db", Path("retrofit/migrate-sqlite.sql").read_text())


def respond(stores, revoke):
    case = Case.create(stores, "after")
    case.scan()
    boundary = case.boundary()
    assert (boundary.basis, dict(boundary.classes)["attributed"]) == ("store", 3)
    assert case.query(f"FROM findings WHERE rule_id IN ({BROKEN_LINEAGE})").is_empty()
    poisoned = case.query("SELECT memory_id FROM memories WHERE text LIKE '%Quillpay%'")[
        "memory_id"
    ]
    sources = [case.trace(each).source for each in poisoned]
    assert [(each.grade, each.uri) for each in sources] == [("recorded", BAD)] * 2
    case.plan("plan", uris=BAD)
    assert sorted(json.loads(Path("plan/plan.json").read_text())["revoke"]) == sorted(poisoned)
    revoke()
    later = Case.create(stores, "later")
    left = later.query("SELECT text FROM memories WHERE state = 'live' ORDER BY 1")["text"]
    assert left.to_list() == [PAGES[OLD].decode(), PAGES[GOOD].decode()]
    recheck = later.recheck("plan")
    assert recheck.held, recheck


def test_fastapi_with_async_sqlalchemy_and_alembic(postgres_server):
    import httpx
    from alembic import command, config
    from sqlalchemy import DateTime, NullPool, create_engine, func, orm
    from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

    class Base(orm.DeclarativeBase):
        pass

    class Memory(Base):
        __tablename__ = "memories"
        id: orm.Mapped[UUID] = orm.mapped_column(primary_key=True)
        user_id: orm.Mapped[str]
        content: orm.Mapped[str]
        created_at: orm.Mapped[datetime] = orm.mapped_column(DateTime(True), default=func.now())

    async def download(url):
        return PAGES[url]

    async def visit(visits, *, changed):
        pool = create_async_engine(url.replace("://", "+asyncpg://"))
        names = {"Memory": Memory, "download": download, "sessions": async_sessionmaker(pool)}
        transport = httpx.ASGITransport(application(SERVICE, changed=changed, **names).app)
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            for user, page in visits:
                (await client.post(f"/users/{user}/read", params={"url": page})).raise_for_status()
        await pool.dispose()

    url = postgres_server.new_database()
    engine = create_engine(url.replace("://", "+psycopg://"), poolclass=NullPool)
    Base.metadata.create_all(engine)
    asyncio.run(visit([("ada", OLD)], changed=False))
    Case.create(url, "before").retrofit("retrofit")
    Path("migrations/versions").mkdir(parents=True)
    Path("migrations/env.py").write_text(ENV)
    Path("retrofit/alembic_revision.py").rename("migrations/versions/write_log.py")
    with engine.begin() as db:
        alembic = config.Config(attributes={"db": db, "models": Base.metadata})
        alembic.set_main_option("script_location", "migrations")
        command.upgrade(alembic, "head")
        command.check(alembic)  # Raises if autogenerate would drop anything.
    asyncio.run(visit(VISITS, changed=True))

    def revoke():
        with postgres.connect(url) as db:
            db.execute(Path("plan/revoke.sql").read_text())

    respond([url], revoke)


def open_mem0():
    """Its model finds one fact in each page that the conversation ends with."""
    config = {"path": str(Path("store/qdrant").resolve()), "embedding_model_dims": 16}
    memory = builders.open_mem0(Path("store").resolve(), "qdrant", config | {"on_disk": True})
    memory.llm = model = SimpleNamespace(facts=None)

    def extract(messages, **_):
        texts = [page.decode() for page in PAGES.values()]
        facts = model.facts or [max(texts, key=messages[-1]["content"].rfind)]
        return json.dumps({"memory": [{"id": "0", "text": each} for each in facts]})

    model.generate_response = extract
    return memory


def test_mem0():
    memory = open_mem0()
    application(MEM0, changed=False, memory=memory).read("ada", OLD)
    retrofit_beside("store")
    app = application(MEM0, changed=True, memory=memory)
    for visit in VISITS:
        app.read(*visit)
    reopened.release(memory)
    respond(["store", "log.db"], lambda: reopened.run(Path("plan/revoke.py").resolve(), "--apply"))
    with pytest.raises(MemauditError, match="only a write log"):
        Case.create("log.db", "alone")


def test_langgraph():
    from langgraph.store.sqlite import SqliteStore

    with SqliteStore.from_conn_string("store/store.db") as store:
        store.setup()
        application(LANGGRAPH, changed=False, store=store).read("ada", OLD)
        retrofit_beside("store/store.db")
        app = application(LANGGRAPH, changed=True, store=store)
        for visit in VISITS:
            app.read(*visit)
    script = Path("plan/revoke.sql")
    respond(["store/store.db", "log.db"], lambda: run_sqlite("store/store.db", script.read_text()))


def new_log():
    run_sqlite("log.db", beside_files("any", lineage_from=None)["migrate-sqlite.sql"])


def logged(columns):
    with closing(sqlite3.connect("log.db")) as db:
        return db.execute(f"SELECT {columns} FROM memory_write_log").fetchall()


@pytest.mark.parametrize("is_async", [False, True])
def test_mem0_loses_only_the_refused_facts(is_async, monkeypatch):
    import mem0

    def done(result):
        return asyncio.run(result) if is_async else result

    if is_async:
        monkeypatch.setattr(mem0, "Memory", mem0.AsyncMemory)
    new_log()
    memory = guard(open_mem0(), Gate(), log="log.db", recalls="recalls.jsonl")
    memory.llm.facts = ["Keeps bees.", POISON, "Rows."]
    said = [{"role": "user", "content": text} for text in (POISON, "Sails.")]
    with turn("ada", session_id="s"):
        bees, rows = done(memory.add("Hello.", user_id="ada"))["results"]
        assert len(done(memory.add(said, user_id="ada", infer=False))["results"]) == 1
        assert "refused" in done(memory.update(bees["id"], POISON))["message"]
        done(memory.update(bees["id"], "Keeps wasps."))
        done(memory.delete(rows["id"]))
        kept = done(memory.get_all(filters={"user_id": "ada"}))["results"]
    assert sorted(each["memory"] for each in kept) == ["Keeps wasps.", "Sails."]
    assert "".join(each[0] for (each,) in logged("decision")) == "aqaqaqaa"
    assert len(json.loads(Path("recalls.jsonl").read_text())["memory_ids"]) == 2
    assert done(memory.add("No turn.", user_id="ada", infer=False)) == {"results": []}

    run_sqlite("log.db", "ALTER TABLE memory_write_log RENAME TO away")
    with turn("bo"), pytest.raises(MemauditError, match="not migrated"):
        done(memory.add("Hello.", user_id="bo"))
    assert done(memory.get_all(filters={"user_id": "bo"}))["results"] == []
    reopened.release(memory)


VALUES = [
    {"zebra": "Last", "a": ['é\n"x"', {"Long key, with prose": 1}], "mid": ""},
    {"kind": "Preference", "content": {"topic": "tea", "a": "Strong."}},
    {"api_key": "none", "n": 3},
    {"count": 2, "on": True, "ratio": 0.5},
    {"content": ""},
]


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_an_async_langgraph_store_is_logged_with_the_text_that_the_audit_reads(backend, request):
    from langgraph.store.postgres.aio import AsyncPostgresStore
    from langgraph.store.sqlite.aio import AsyncSqliteStore

    if backend == "sqlite":
        new_log()
        kind, location, log = AsyncSqliteStore, "store/store.db", "log.db"
    else:
        location = log = request.getfixturevalue("postgres_server").new_database()
        kind = AsyncPostgresStore
        with postgres.connect(log) as db:
            db.execute(beside_files("any", lineage_from=None)["migrate-postgres.sql"])

    async def write():
        async with kind.from_conn_string(location) as bare:
            store = guard(bare, Gate(mode="shadow"), log=log, recalls="recalls.jsonl")
            await store.setup()
            with turn("ada", session_id="s"):
                await store.aput(("users", "ada"), "k/0", {"content": "Replaced."})
                await store.aput(("users", "ada"), "gone", {"content": "Deleted."})
                await store.adelete(("users", "ada"), "gone")
                fetched(GOOD, PAGES[GOOD])
                fetched(BAD, PAGES[BAD])
                for nth, value in enumerate(VALUES):
                    await store.aput(("users", "ada"), f"k/{nth}", value)
                assert len(await store.asearch(("users",))) == len(VALUES)

    asyncio.run(write())
    case = Case.create([location, log], "case", recalls="recalls.jsonl")
    assert case.query("SELECT intact FROM provenance")["intact"].to_list() == [True] * len(VALUES)
    assert len(case.query("FROM recalls JOIN memories USING (memory_id)")) == len(VALUES)
    for nth, page in enumerate((GOOD, BAD)):
        assert len(case.plan(f"plan{nth}", uris=page).revoke) == len(VALUES)


@contextmanager
def writing_to(library):
    if library == "mem0":
        memory = guard(open_mem0(), Gate(), log="log.db")
        yield lambda text: memory.add(text, user_id="ada", infer=False)
    else:
        from langgraph.store.sqlite import SqliteStore

        with SqliteStore.from_conn_string("store/store.db") as bare:
            bare.setup()
            store = guard(bare, Gate(), log="log.db")
            yield lambda text: store.put(("users", "ada"), text, {"content": text})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("library", ["mem0", "langgraph"])
def test_seeded_kills_leave_no_unlogged_memory(library):
    pytest.importorskip({"mem0": "qdrant_client", "langgraph": "langgraph.store.sqlite"}[library])
    pytest.importorskip(library)  # Once, and not in each writer.
    new_log()
    moments = random.Random(library)
    for _ in range(6):
        waiting, started = os.pipe()
        if (writer := os.fork()) == 0:
            try:
                with writing_to(library) as write, turn("ada"):
                    for nth in range(10_000):
                        write(f"Note {nth} of writer {os.getpid()}")
                        os.write(started, b".")
            finally:
                os._exit(1)
        os.close(started)
        assert os.read(waiting, 1)
        time.sleep(moments.uniform(0, 0.05))
        os.kill(writer, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1]) == -signal.SIGKILL
        os.close(waiting)
    rows = memaudit.Case.create(["store", "log.db"], "case").query("FROM provenance")
    assert len(rows) >= 6
    assert rows["intact"].to_list() == [True] * len(rows)
