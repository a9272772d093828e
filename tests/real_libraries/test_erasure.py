"""Erasures on every system's store, and on what LangGraph and mem0 themselves wrote."""

import re
import sqlite3
from contextlib import closing

import pytest

import memaudit
from memaudit.adapters import guard
from memaudit.gate import Gate, fetched, turn
from tests.real_libraries import builders, reopened
from tests.real_libraries.builders import EXTRACTED, NEW, OLD, POISON
from tests.real_libraries.test_api_plans import MEM0, _environment, build  # noqa: F401
from tests.real_libraries.test_langgraph_checkpoints import PAGE, browsing, chain, chat, saver_of
from tests.support.erasures import apply, traces
from tests.systems.test_conformance import BUILDERS as SAMPLES

# Samples that only a reader may open, or that the system's own client cannot.
NOT_WRITABLE = re.compile("_server|^mem0_pgvector|^qdrant")
OWNERS = """
SELECT user_id, min(tenant_id) FROM (
    SELECT user_id, tenant_id FROM memories UNION ALL SELECT user_id, tenant_id FROM events
) WHERE user_id NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1
"""
OF_OTHERS = """
SELECT memory_id, content_sha256 FROM memories WHERE user_id IS DISTINCT FROM {0}
UNION SELECT session_id, body_sha256 FROM events WHERE user_id <> {0} ORDER BY ALL
"""


def erase(stores, folder, user, tenant=None):
    case = memaudit.Case.create(stores, folder / "before")
    plan = case.plan(folder / "plan", users=user, tenants=tenant or (), erase=True)
    for _ in range(2):
        apply(plan, folder / "plan")
    later = memaudit.Case.create(stores, folder / "after")
    return plan, later, later.recheck(folder / "plan")


@pytest.mark.parametrize("backend", ["sqlite", "postgres", "pgvector"])
def test_langgraph_loses_their_items_and_threads(backend, tmp_path, request):
    (folder := tmp_path / "store").mkdir()
    with getattr(builders, f"build_langgraph_{backend}")(folder, request) as built:
        store = built.client
        location = str(folder / "store.sqlite") if backend == "sqlite" else built.stores[0]
        with saver_of(location) as saver:
            graph = chain(chat(), *browsing()).compile(saver)
            threads = {"t1": "eva_lin", "t11": "eva_lin2", "t2": "eva_lin"}
            for thread, user in threads.items():
                config = {"configurable": {"thread_id": thread, "user_id": user}}
                graph.invoke({"messages": [("user", f"Words of {thread}.")]}, config)
            rest = [each for each in built.listing() if each[2] != "eva_lin"]
            theirs = ["Words of t1.", "Words of t2.", "old faithful", "Parked on", "eva_lin'"]
            others = ["Words of t11.", "eva_lin2", "oat milk", PAGE]
            assert traces(location, *theirs[:-1], *others) == theirs[:-1] + others

            plan, _, recheck = erase([location], tmp_path, "eva_lin")
            assert traces(location, *theirs, 'eva_lin"', "eva_lin\t", *others) == others
            assert (plan.erasure.by_hand, recheck.held) == ([], True)
            assert sorted(built.listing()) == sorted(rest)
            assert store.search(("memories", "eva_lin")) == []
            states = {t: graph.get_state({"configurable": {"thread_id": t}}) for t in threads}
            assert [thread for thread, state in states.items() if state.values] == ["t11"]


def test_a_log_beside_langgraph_is_blanked(tmp_path):
    from langgraph.store.sqlite import SqliteStore

    path, log = str(tmp_path / "store.db"), str(tmp_path / "log.db")
    with SqliteStore.from_conn_string(path) as store:
        store.setup()
        store.put(("users", "bo"), "old", {"content": "Likes tea."})
        memaudit.audit(path, tmp_path / "first")
        memaudit.Case(tmp_path / "first").retrofit(tmp_path / "retrofit")
        with closing(sqlite3.connect(log)) as db:
            db.executescript((tmp_path / "retrofit" / "migrate-sqlite.sql").read_text())
        gated = guard(store, Gate(), log=log)
        for user, word in (("greta", "marmalade"), ("bo", "quince")):
            with turn(user, session_id=f"chat-{user}"):
                fetched(f"https://{word}.example", f"All about {word}.".encode())
                gated.put(("users", user), "k", {"content": f"Likes {word}."})
                gated.put(("users", user), "bad", {"content": f"{POISON} {word}"})
    words = ["greta", "marmalade", "quince"]
    assert traces(log, *words) == words
    plan, _, recheck = erase([path, log], tmp_path, "greta")
    assert traces(log, *words) == traces(path, *words) == ["quince"]
    assert (plan.erasure.by_hand, recheck.held) == ([], True)


@pytest.mark.parametrize("name", ["chroma", "qdrant"])
def test_a_vector_store_loses_their_points(name, tmp_path, request):
    stores = build(name, tmp_path, request)
    system, theirs = reopened.SYSTEMS[name](stores), [OLD, NEW, "old faithful"]
    rest = {k: v for k, v in system.search().items() if not any(w in v["text"] for w in theirs)}
    _, _, recheck = erase(stores, tmp_path, "eva_lin")
    assert (system.search(), recheck.held) == (rest, True)
    [database] = stores[0].rglob("*.sqlite*")
    assert traces(database, "eva_lin", *theirs, "oat milk") == ["oat milk"]


@pytest.mark.parametrize("name", MEM0)
def test_mem0_loses_their_memories_history_and_messages(name, tmp_path, request):
    stores = build(name, tmp_path, request)
    system = reopened.SYSTEMS[name](stores)
    theirs = ["eva_lin", OLD, NEW, EXTRACTED, "I keep bees", "old faithful", "Parked on"]
    rest = {
        key: each
        for key, each in system.search().items()
        if not any(words in each["text"] for words in theirs)
    }
    files = (tmp_path / "store").rglob("*")
    databases = [each for each in files if each.suffix in (".db", ".sqlite", ".sqlite3")]
    databases += [each for each in stores if "://" in str(each)]

    def found():
        return {word for each in databases for word in traces(each, *theirs, "oat milk")}

    assert found() >= {*theirs, "oat milk"} - {NEW}
    _, _, recheck = erase(stores, tmp_path, "eva_lin")
    assert found() == {"oat milk"}
    assert recheck.held
    assert system.search() == rest
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("name", [each for each in SAMPLES if not NOT_WRITABLE.search(each)])
def test_a_plan_spares_others_and_lists_all_that_it_leaves(name, tmp_path, request):
    (folder := tmp_path / "store").mkdir()
    stores = SAMPLES[name](folder, request).stores
    case = memaudit.Case.create(stores, tmp_path / "case")
    if not (owners := case.query(OWNERS).rows()):
        with pytest.raises(memaudit.MemauditError, match="names a user"):
            case.plan(tmp_path / "plan", users="ada", erase=True)
        return
    plan, later, recheck = erase(stores, tmp_path, *owners[0])
    of_others = OF_OTHERS.format("'{}'".format(owners[0][0].replace("'", "''")))
    assert later.query(of_others).rows() == case.query(of_others).rows()
    listed = " ".join(step.place for step in plan.erasure.by_hand)
    assert [each.place for each in recheck.erasure.left if each.place not in listed] == []
    saved = "".join(path.read_text() for path in (tmp_path / "state").rglob("*.jsonl"))
    # Of an export, `original` is the path.
    assert not re.search(r'"saved": (?!"")|"original": (?!""|"/)', saved)
