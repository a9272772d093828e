"""On any schema, a rollback restores the dump exactly, or `plan` has refused and said why."""

import os
from collections import Counter
from contextlib import closing

import pytest

from tests.plans import schemas
from tests.support.sql_plans import Applied
from tests.support.stores import Store

SEEDS = range(int(os.environ.get("MEMAUDIT_SCHEMAS", "16")))
_DEFINITIONS = {
    "sqlite": "SELECT name, sql FROM sqlite_master WHERE name NOT LIKE 'memaudit%'",
    "postgres": """SELECT conname, convalidated, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE contype = 'f' UNION ALL SELECT tgname, true, tgenabled::text FROM pg_trigger
        WHERE NOT tgisinternal""",
}
_MYSQL_TRIGGERS = """SELECT trigger_name, action_statement FROM information_schema.triggers
    WHERE trigger_schema = DATABASE()"""


@pytest.fixture(params=["sqlite", "postgres", "mariadb", "mysql"])
def server(request):
    return request.param


@pytest.fixture
def store(server, request, tmp_path):
    location = tmp_path / "memory.db"
    if server != "sqlite":
        location = request.getfixturevalue(f"{server}_server").new_database()
    made = Store(location, "SELECT 1")
    with closing(made.db):
        yield made


def dump(store, schema):
    queries = [f"SELECT * FROM {table} AS t" for table in schema.tables]
    queries.append(_DEFINITIONS.get(schema.server, _MYSQL_TRIGGERS))
    return {query: Counter(map(repr, store.execute(query))) for query in queries}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rollback_restores_the_dump_or_the_plan_is_refused(server, store, seed, tmp_path):
    schema = schemas.generate(server, seed)
    print(*schema.statements(), f"-- --delete: {schema.deletes}", sep=";\n")
    for statement in schema.statements():
        store.script(statement)
    before = dump(store, schema)
    columns = {"text": "body"} | schemas.MARKS[schema.marks]
    mapping = {"memories": {"table": "notes", "key": "id", "columns": columns}}
    applied = Applied(store.location, tmp_path, mapping, matches="bad", delete=schema.deletes)
    if schema.refused:
        assert not list(applied.folder.glob("*.sql"))
        assert all(name in " ".join(applied.plan.warnings) for name in schema.refused)
        return

    assert applied.method.apply, applied.plan.warnings
    done = "removed" if schema.moves else "revoked"
    assert applied.run("apply") == [f"{done} by this plan|2|"]
    assert applied.run("check") == ["not in the store|2|" if schema.moves else _marked(schema)]
    if server == "sqlite":
        assert {row[0] for row in store.execute("PRAGMA foreign_key_check")} <= {"pins"}
    assert applied.run("rollback") in (["restored|2|"], ["2"])
    assert dump(store, schema) == before


def _marked(schema):
    return "revoked by this plan|2|" if schema.marks == "signed" else "revoked|2|"
