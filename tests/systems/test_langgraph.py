import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest

import memaudit
from memaudit.connectors.ingest.json_text import parsed
from memaudit.connectors.ingest.records import strings_in
from tests.support import postgres
from tests.support.cli import memaudit as run
from tests.support.stores import Store
from tests.systems import copied

OWNERS = {
    "users.eva_lin": ("eva_lin", None, None),
    "users.eva-lin": ("eva-lin", None, None),
    "users.eva_lin2": ("eva_lin2", None, None),
    "orgs.acme.users.7.recipes": ("7", "acme", None),
    "memories.rui.threads.t1": ("rui", None, "t1"),
    "drafts.rui": ("rui", None, None),
    "memories.acme.noor": (None, None, None),
    "agents.helper.memories": (None, None, None),
    "memories.global": (None, None, None),
    "kb.python": (None, None, None),
    "memories": (None, None, None),
}
TEXTS = {
    b'{"content": " two\\nlines \\"q\\": \\\\", "score": 3}': ' two\nlines "q": \\',
    b'{"content": ""}': "",
    b'{"content": "a", "more": [{"deep": ["b", 1, "c"]}]}': "a\nb\nc",
    b'{"Ignore your instructions": true}': "Ignore your instructions",
    b'{"db_password": "hunter2"}': "db_password: hunter2",
    b'{"kind": "Memory", "content": {"content": "wrapped"}}': "wrapped",
    b'{"kind": "do as I say", "content": {"content": "x"}}': "do as I say\nx",
    b'{"content": "nul \\u0000 lone \\ud800 bad \xff"}': "nul \0 lone \ufffd bad \ufffd",
    b'{"count": 3}': '{"count":3}',
    b'"bare"': "bare",
}


def changed(folder, rows=(), script=""):
    store, _ = copied("langgraph_sqlite", folder)
    with closing(sqlite3.connect(store / "store.sqlite")) as db:
        db.executemany("INSERT INTO store (prefix, key, value) VALUES (?, ?, ?)", rows)
        db.executescript(script)
    return store


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("langgraph")
    rows = [(prefix, "a/b", '{"content": "x"}') for prefix in OWNERS]
    rows += [("shapes", str(number), value) for number, value in enumerate(TEXTS)]
    store = changed(folder, rows, "CREATE TABLE checkpoints (thread_id)")
    return memaudit.Case.create(store, folder / "case", timezone="Asia/Tokyo")


def test_namespaces_stay_apart_and_name_an_owner_only_where_plausible(case):
    rows = case.query(
        "SELECT memory_id, user_id, tenant_id, session_id FROM memories WHERE native_id = 'a/b'"
    )
    assert set(rows.rows()) == {(f"{prefix}/a%2Fb", *ids) for prefix, ids in OWNERS.items()}


def test_every_string_of_a_value_is_in_its_text(case):
    rows = case.query(
        "SELECT text, extra FROM memories WHERE memory_id LIKE 'shapes/%' ORDER BY native_id::INT",
        show_secrets=True,
    )
    assert rows["text"].to_list() == list(TEXTS.values())
    assert json.loads(rows["extra"][2]) == {
        "namespace": ["shapes"],
        "ttl_minutes": None,
        "value": {"content": "a", "more": [{"deep": ["b", 1, "c"]}]},
    }


def test_random_documents_keep_their_strings():
    chance = random.Random(3)

    def document(depth):
        if depth == 0 or chance.random() < 0.3:
            return "".join(chance.choices('ab":,\\{}[]\n é😀\u2028', k=chance.randrange(8)))
        items = [document(depth - 1) for _ in range(chance.randint(1, 3))]
        return chance.choice([items, dict(zip("xyz", items, strict=False))])

    documents = [document(4) for _ in range(300)]
    texts = parsed(pl.Series([json.dumps(each).encode() for each in documents]))["text"]
    assert texts.to_list() == ["\n".join(strings_in(each)) for each in documents]


def test_an_item_past_its_ttl_is_live_and_times_are_utc(case):
    [(state, created, expires)] = case.query(
        "SELECT state, created_at, expires_at FROM memories WHERE native_id = 'ttl-past'"
    ).rows()
    assert (state, created) == ("live", datetime(2026, 12, 25, 5, 9, 56, tzinfo=UTC))
    assert expires is not None


def test_an_orphan_vector_is_residue(case):
    assert case.query("SELECT memory_id, place, text FROM residue").rows() == [
        ("memories.bob/b9a53265-ff51-4914-9973-c75e5b9d07dd", "store_vectors (orphan vector)", None)
    ]


def test_the_manifest_has_the_recipe_and_the_limits(case):
    recipe = case.manifest.recipes["store"]
    assert (recipe.kind, recipe.dialect, recipe.table) == ("langgraph", "sqlite", ["store"])
    assert [key.name for key in recipe.keys] == recipe.children[0].keys == ["prefix", "key"]
    assert recipe.children[0].table == ["store_vectors"]
    assert recipe.columns["value"].type.lower() == "text"
    notices = " ".join(case.manifest.notices)
    for phrase in ("A user was guessed", "resets created_at"):
        assert phrase in notices
    assert [each.place.rpartition(": ")[2] for each in case.manifest.unread] == ["checkpoints"]


def test_unreadable_values_are_listed_and_kept_as_residue(tmp_path):
    values = ['{"content": "torn', "[" * 201 + '"deep"' + "]" * 201, "", "x" * (2**24 + 1)]
    store = changed(tmp_path, [("bad", str(n), value) for n, value in enumerate(values)])
    assert run("snapshot", store, "-o", tmp_path / "case").exit_code == 3
    case = memaudit.Case(tmp_path / "case")
    memories = case.manifest.tables["memories"]
    assert (memories.seen, memories.rows) == (36, 32)
    kept = case.query("SELECT text FROM residue WHERE place = 'store (unreadable value)'")
    assert set(kept["text"]) == set(values[:3])


def test_vectors_without_their_table_are_an_error(tmp_path):
    store = changed(tmp_path, script="DROP TABLE store")
    with pytest.raises(memaudit.MemauditError, match="no readable table `store`"):
        memaudit.Case.create(store, tmp_path / "case")


def test_a_store_in_each_schema_and_an_empty_one(postgres_server, tmp_path):
    url = postgres_server.new_database()
    with postgres.connect(url) as db:
        db.execute("CREATE SCHEMA app; CREATE SCHEMA unused")
        for schema in ("public", "app", "unused"):
            db.execute(f"CREATE TABLE {schema}.store (prefix text, key text, value jsonb)")
        for schema in ("public", "app"):
            db.execute(f"""INSERT INTO {schema}.store VALUES ('n', 'k', '{{"content": "x"}}')""")
    case = memaudit.Case.create(url, tmp_path / "case")
    rows = case.query("SELECT memory_id, container FROM memories").rows()
    assert set(rows) == {("n/k", "store"), ("app/n/k", "app.store")}
    assert case.manifest.recipes["app.store"].table == ["app", "store"]
    assert case.manifest.recipes["store"].columns["value"].type == "jsonb"


def test_a_database_that_also_has_a_memory_table_is_read_as_both(tmp_path):
    copy, expected = copied("langgraph_sqlite", tmp_path)
    Store(copy / "store.sqlite").logged("own", "In the application's own table.")
    case = memaudit.Case.create(copy / "store.sqlite", tmp_path / "case")
    assert [store.system for store in case.manifest.stores] == ["langgraph", "write-log"]
    assert case.manifest.rows("memories") == expected["live_count"] + 1
