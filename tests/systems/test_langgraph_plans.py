"""Plans for LangGraph's tables, as the library left them in the fixture."""

import json
from collections import Counter

import pytest

from tests.plans.test_sql import TOKEN
from tests.support.sql_plans import Applied
from tests.support.stores import Store
from tests.systems import copied

POSTGRES = """
CREATE TABLE store (prefix text, key text, value jsonb, PRIMARY KEY (prefix, key));
CREATE TABLE store_vectors (prefix text, key text, field_name text, embedding bytea,
    PRIMARY KEY (prefix, key, field_name),
    FOREIGN KEY (prefix, key) REFERENCES store ON DELETE CASCADE);
"""


@pytest.fixture(params=["sqlite", "postgres"])
def s(request, tmp_path):
    if request.param == "sqlite":
        made = Store(copied("langgraph_sqlite", tmp_path)[0] / "store.sqlite", "")
    else:
        made = Store(request.getfixturevalue("postgres_server").new_database(), POSTGRES)
    yield made
    made.db.close()


def put(s, prefix, key, **value):
    document = json.dumps(value)
    s.insert(
        "store", prefix=prefix, key=key, value=document if s.is_postgres else document.encode()
    )
    s.insert("store_vectors", prefix=prefix, key=key, field_name="$", embedding=b"\0\xff")


def dump(s):
    tables = ("store", "store_vectors")
    return [Counter(map(repr, s.execute(f"SELECT * FROM {name}"))) for name in tables]


def keys(s, table):
    return set(s.execute(f"SELECT prefix, key FROM {table}"))


def test_only_the_exact_namespace_is_touched(s, tmp_path):
    for user in ("eva_lin", "eva-lin", "eva_lin2", "Eva_lin", "eva_lin.drafts"):
        put(s, f"users.{user}", "k%", content="caf\u00e9 \U0001f600\n", score=1e-7)
    before, items, vectors = dump(s), keys(s, "store"), keys(s, "store_vectors")
    applied = Applied(s.location, tmp_path, memories=["users.eva_lin/k%25"])
    for _ in range(2):
        assert applied.run("apply") == ["removed by this plan|1|"]
    target = {("users.eva_lin", "k%")}
    assert (keys(s, "store"), keys(s, "store_vectors")) == (items - target, vectors - target)
    for _ in range(2):
        applied.run("rollback")
        assert dump(s) == before


def test_edited_items_stay_and_orphans_of_targets_go(s, tmp_path):
    for key in ("edited", "deleted", "again"):
        put(s, "n", key, content="zzz", score=1)
    applied = Applied(s.location, tmp_path, matches="zzz")
    s.execute("""UPDATE store SET value = '{"content": "zzz", "score": 2}' WHERE key = 'edited'""")
    s.execute("DELETE FROM store WHERE key = 'deleted'")
    before = dump(s)
    for _ in range(2):
        assert "skipped: edited since the snapshot|1|n/edited" in applied.run("apply")
    assert s.execute("SELECT key FROM store_vectors WHERE prefix = 'n'") == [("edited",)]
    put(s, "n", "again", content="later")
    s.execute("DELETE FROM store WHERE key = 'again'")
    applied.run("rollback")
    assert dump(s) == before


def test_secrets_behind_json_escapes_are_in_no_file(s, tmp_path):
    put(s, "n", "line", content=f"zzz\n{TOKEN}\nend")
    put(s, "n", "two", content=f"zzz\n{TOKEN} and {TOKEN[:-1]}7")
    put(s, "n", "field", content="zzz", db_password="hunter2-Xq81z")
    applied = Applied(s.location, tmp_path, matches="zzz")
    assert not applied.holds(TOKEN[4:-1])
    assert not applied.holds("hunter2-Xq81z")
    assert applied.run("apply") == ["removed by this plan|3|"]
