"""Plans for tables of other shapes, run through each server's own client."""

import json
from collections import Counter

import pytest

from memaudit import Case
from memaudit.plans.renderers.sql import script
from tests.plans.test_sql import HOSTILE, TOKEN
from tests.support.sql_plans import Applied
from tests.support.stores import Store

NOTES = "CREATE TABLE notes (id varchar(80) PRIMARY KEY, body text{});"


@pytest.fixture(params=["sqlite", "postgres", "mariadb", "mysql"])
def s(request, tmp_path):
    location = tmp_path / "memory.db"
    if request.param != "sqlite":
        location = request.getfixturevalue(f"{request.param}_server").new_database()
    made = Store(location, "SELECT 1")
    yield made
    made.db.close()


def mapping(**columns):
    return {"memories": {"table": "notes", "key": "id", "columns": {"text": "body"} | columns}}


def add(s, *ids, body="bad", **more):
    for each in ids:
        s.insert("notes", id=each, body=body, **more)


def dump(s, *tables):
    return {name: Counter(s.execute(f"SELECT * FROM {name}")) for name in tables or ["notes"]}


def ids(s, where="1 = 1"):
    return {key for (key,) in s.execute(f"SELECT id FROM notes WHERE {where}")}


def test_a_move_skips_what_changed_and_comes_back(s, tmp_path):
    s.script(NOTES.format(""))
    add(s, "a", "edited", "gone", "recased", "reused")
    add(s, "other", body="good")
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    assert applied.run("check") == ["pending|5|"]
    assert applied.run("rollback") == []
    s.execute("UPDATE notes SET body = 'Bad' WHERE id = 'edited'")
    s.execute("UPDATE notes SET id = 'RECASED' WHERE id = 'recased'")
    s.execute("DELETE FROM notes WHERE id = 'gone'")
    for _ in range(2):
        assert applied.run("apply") == [
            "removed by this plan|2|",
            "skipped: edited since the snapshot|1|edited",
            "skipped: no longer in the store|1|gone",
            "skipped: no longer in the store|1|recased",
        ]
    assert ids(s) == {"edited", "RECASED", "other"}
    add(s, "reused", body="new")
    assert applied.run("rollback") == ["restored|1|", "skipped: its key is in use again|1|reused"]
    assert ids(s, "body = 'new' OR id = 'a'") == {"a", "reused"}
    s.execute("DELETE FROM notes WHERE id = 'a'")
    applied.run("rollback")
    assert "a" not in ids(s)


@pytest.mark.parametrize("marks", [(), ("revoked_at",), ("revoked_at", "revoked_reason")])
def test_hostile_values_and_secrets_stay_out_of_the_sql(s, tmp_path, marks):
    s.script(NOTES.format(", revoked_at timestamp NULL, revoked_reason text"))
    for value in HOSTILE:
        add(s, f"x{value}", body=f"bad {value}")
        add(s, f"x{value}.", body="good")
    add(s, "secret", body=f"bad {TOKEN}")
    before = dump(s)
    applied = Applied(s.location, tmp_path, mapping(**{m: m for m in marks}), matches="bad")
    assert not applied.holds(TOKEN[4:])
    for _ in range(2):
        assert applied.run("apply") == [f"{'revoked' if marks else 'removed'} by this plan|7|"]
    assert ids(s, "revoked_at IS NULL") == {f"x{value}." for value in HOSTILE}
    assert len(applied.run("check")) == 1
    applied.run("rollback")
    assert dump(s) == before


@pytest.mark.parametrize(
    ("kind", "no", "yes"), [("boolean", False, True), ("int", None, 1), ("char(1)", "N", "Y")]
)
def test_a_flag_is_lowered_only_where_this_plan_raised_it(s, tmp_path, kind, no, yes):
    s.script(NOTES.format(f", gone {kind}"))
    add(s, "a", "theirs", gone=no)
    add(s, "other", body="good", gone=no)
    applied = Applied(s.location, tmp_path, mapping(deleted="gone"), matches="bad")
    assert "filters on gone" in applied.plan.warnings[0]
    s.execute("UPDATE notes SET gone = ? WHERE id = 'theirs'", yes)
    before = dump(s)
    assert applied.run("apply") == [
        "revoked by this plan|1|",
        "skipped: revoked by someone else|1|theirs",
    ]
    assert dict(s.execute("SELECT id, gone FROM notes")) == {"a": yes, "theirs": yes, "other": no}
    assert applied.run("rollback") == ["restored|1|"]
    assert dump(s) == before


def test_children_go_and_return_while_the_log_and_other_memories_stay(s, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "BATCH_ROWS", 1)
    identity = "GENERATED ALWAYS AS IDENTITY" * s.is_postgres + "AUTO_INCREMENT" * s.is_mariadb

    def refers(column, table="notes", action="CASCADE"):
        return f"FOREIGN KEY ({column}) REFERENCES {table} (id) ON DELETE {action}"

    s.script(f"""
        CREATE TABLE notes (id integer {identity} PRIMARY KEY, body text, parent integer,
            size integer GENERATED ALWAYS AS (length(body)) STORED, {refers("parent")});
        CREATE TABLE chunks (id integer PRIMARY KEY, note integer, {refers("note")});
        CREATE TABLE vectors (chunk integer, {refers("chunk", "chunks", "RESTRICT")});
        CREATE TABLE links (a integer, b integer, {refers("a")}, {refers("b")});
        CREATE TABLE pins (note integer, {refers("note", action="SET NULL")});
        CREATE TABLE users (last_note integer, {refers("last_note", action="RESTRICT")});
        CREATE TABLE log (note integer, decision text, {refers("note")});
        INSERT INTO notes (body, parent) VALUES ('bad', NULL), ('bad too', 1), ('good', 1);
        INSERT INTO chunks VALUES (10, 1), (11, 1), (30, 3);
        INSERT INTO vectors VALUES (10), (10), (30);
        INSERT INTO links VALUES (1, 2), (2, 1), (3, 1), (3, 3);
        INSERT INTO pins VALUES (1);
        INSERT INTO users VALUES (2);
        INSERT INTO log VALUES (1, 'admit'), (3, 'admit');
    """)
    tables = ("notes", "chunks", "vectors", "links", "pins", "users", "log")
    before = dump(s, *tables)
    log = {"writes": {"table": "log", "key": "note", "columns": {"decision": "decision"}}}
    applied = Applied(s.location, tmp_path, mapping() | log, memories=["1", "2"])
    assert "log" in applied.plan.warnings[0]
    applied.run("apply")
    left = {"notes": (3, "good", 1, 4), "chunks": (30, 3), "vectors": (30,), "links": (3, 3)}
    assert dump(s, *tables) == before | {name: {row: 1} for name, row in left.items()}
    applied.run("rollback")
    assert dump(s, *tables) == before
    if s.is_postgres:
        assert s.execute("SELECT conname FROM pg_constraint WHERE NOT convalidated") == []


def test_text_inside_json_is_guarded(s, tmp_path):
    s.script(NOTES.format(""))
    for name in ("a", "touched", "edited"):
        add(s, name, body=json.dumps({"m": [{"t": 'bad "caf\u00e9"\n'}], "hits": 1}))
    add(s, "object", body=json.dumps({"m": [{"t": {"x": "bad"}}]}))
    text = {"column": "body", "path": "$.m[0].t"}
    applied = Applied(s.location, tmp_path, mapping(text=text), matches="bad")
    s.execute("UPDATE notes SET body = replace(body, '1', '2') WHERE id = 'touched'")
    s.execute("UPDATE notes SET body = replace(body, 'bad', 'BAD') WHERE id = 'edited'")
    applied.run("apply")
    assert ids(s) == {"edited"}


@pytest.mark.parametrize("marks", [(), ("revoked_at",), ("revoked_at", "revoked_reason")])
def test_batches_resume_after_a_run_is_cut_short(s, tmp_path, monkeypatch, marks):
    monkeypatch.setattr(script, "BATCH_ROWS", 2)
    s.script(NOTES.format(", revoked_at timestamp NULL, revoked_reason text"))
    add(s, *"abcde")
    before = dump(s)
    applied = Applied(s.location, tmp_path, mapping(**{m: m for m in marks}), matches="bad")
    path = applied.folder / "revoke.sql"
    whole = path.read_text()
    for then in ("rollback", "apply"):
        path.write_text(whole[: whole.rindex("COMMIT", 0, whole.index("('e'"))])
        applied.run("apply")
        assert ids(s, "revoked_at IS NULL") == set("cde")
        assert applied.run("check")[1:] == ["pending|2|", "pending|1|"]
        path.write_text(whole)
        applied.run(then)
        assert ids(s, "revoked_at IS NULL") == set("abcde" if then == "rollback" else "")
    applied.run("rollback")
    assert dump(s) == before


def test_a_column_added_since_stops_the_move(s, tmp_path):
    s.script(NOTES.format(""))
    add(s, "a")
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    s.script("ALTER TABLE notes ADD COLUMN later text")
    applied.run("apply", fails=True)
    assert ids(s) == {"a"}


def test_delete_moves_even_a_table_that_can_revoke_and_the_backup_is_not_read(store, tmp_path):
    store.logged("a")
    store.logged("b")
    numbered = "SELECT rowid, * FROM agent_memory"
    before = store.execute(numbered)
    applied = Applied(store.location, tmp_path, memories=["a"], delete=True)
    applied.run("apply")
    assert store.execute(numbered) == before[1:]
    assert len(store.execute("SELECT * FROM memory_write_log")) == 2
    assert Case.create(store.location, tmp_path / "later").manifest.rows("memories") == 1
    applied.run("rollback")
    assert store.execute(numbered) == before


def test_a_sqlite_client_that_carries_on_loses_nothing(tmp_path):
    tags = "CREATE TABLE tags (note REFERENCES notes, tag UNIQUE ON CONFLICT REPLACE)"
    s = Store(tmp_path / "memory.db", NOTES.format("") + tags)
    add(s, "a")
    s.insert("tags", note="a", tag="x")
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    applied.run("apply")
    add(s, "b")
    s.insert("tags", note="b", tag="x")
    careless = applied.method.rollback.replace("-bail ", "")
    applied.method = applied.method.model_copy(update={"rollback": careless})
    applied.run("rollback", fails=True)
    assert (ids(s), s.execute("SELECT note FROM tags")) == ({"b"}, [("b",)])
    s.execute("DELETE FROM tags")
    assert applied.run("rollback") == ["restored|1|"]
    s.db.close()


@pytest.mark.parametrize(
    ("kind", "target", "bystander"),
    [
        ("varchar(9) CHARACTER SET latin1", "caf\u00e9", "CAFE"),
        ("varchar(9) COLLATE utf8mb4_unicode_ci", "a", "a "),
        ("varbinary(9)", b"\xff\0'", b"\xff"),
        ("bigint unsigned", 2**64 - 1, 2**64 - 2),
    ],
)
def test_mysql_keys_are_exact_whatever_the_collation(
    mariadb_server, tmp_path, kind, target, bystander
):
    s = Store(mariadb_server.new_database(), f"CREATE TABLE notes (id {kind}, body text)")
    add(s, target, body="bad caf\u00e9")
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    add(s, bystander, body="bad caf\u00e9")
    before = dump(s)
    applied.run("apply")
    assert ids(s) == {bystander}
    s.execute("DELETE FROM notes")
    applied.run("rollback")
    add(s, bystander, body="bad caf\u00e9")
    assert dump(s) == before
    s.db.close()
