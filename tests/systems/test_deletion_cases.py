"""What deletion leaves behind, and what goes wrong with it."""

import json
import sqlite3
from contextlib import closing

import pytest

from memaudit import Case
from tests.support.cli import memaudit
from tests.systems import copied
from tests.systems.test_chroma import ADD, DELETE, change

MEM0_ROW = "SELECT id FROM embedding_metadata WHERE string_value = 'Tomas is diabetic'"


def run(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def residue(found):
    return {each.place: (each.users, each.owner_unknown) for each in found.residue}


def test_mem0_keeps_a_deleted_text_in_history_with_no_owner(tmp_path):
    store, _ = copied("mem0_chroma", tmp_path)
    old, new = "Learning Portuguese, level A2", "Tomas is diabetic"
    vectors = store / "chroma" / "chroma.sqlite3"
    run(
        vectors,
        f"UPDATE embedding_metadata SET string_value = '{new}' WHERE string_value = '{old}';"
        "DELETE FROM embeddings_queue",
    )
    run(
        store / "history.db",
        f"UPDATE history SET new_memory = '{new}' WHERE new_memory = '{old}';"
        f"UPDATE messages SET content = replace(content, '{old}', '{new}')",
    )
    before = Case.create(store, tmp_path / "before")
    [target] = before.plan(tmp_path / "plan", matches=new, delete=True).revoke
    unapplied = Case.create(store, tmp_path / "unapplied").recheck(tmp_path / "plan")
    assert "history" in residue(unapplied)
    assert unapplied.not_found_in == []
    run(
        vectors,
        f"CREATE TEMP TABLE doomed AS {MEM0_ROW};"
        "DELETE FROM embeddings WHERE id IN doomed;"
        "DELETE FROM embedding_metadata WHERE id IN doomed",
    )
    run(
        store / "history.db",
        "INSERT INTO history (id, memory_id, old_memory, event, is_deleted) "
        f"VALUES ('h', '{target}', '{new}', 'DELETE', 1)",
    )
    after = Case.create(store, tmp_path / "after")
    found = after.recheck(tmp_path / "plan")
    assert found.targets.gone == [target]
    # The saved message will be shown to the next extraction.
    assert [check.name for check in found.checks if check.result == "failed"] == ["retrievable"]
    assert residue(found) == {"history": ([], 1), "messages": (["alice"], 0)}
    assert "owner unknown" in memaudit("recheck", tmp_path / "plan", after.path).stdout


def test_chroma_keeps_a_deleted_text_in_its_queue(tmp_path):
    store, _ = copied("chroma", tmp_path)
    text = "locker code PLUM-4471"
    add = f"""
        INSERT INTO embeddings (id, segment_id, embedding_id, seq_id)
        SELECT 999, segment_id, 'locker', seq_id FROM embeddings LIMIT 1;
        INSERT INTO embedding_metadata (id, key, string_value)
        VALUES (999, 'chroma:document', '{text}');
    """
    change(store, add, [(ADD, "locker", text)])
    Case.create(store, tmp_path / "before").plan(tmp_path / "plan", matches=text)
    delete = "DELETE FROM embeddings WHERE id = 999; DELETE FROM embedding_metadata WHERE id = 999"
    change(store, delete, [(DELETE, "locker", None)])
    after = Case.create(store, tmp_path / "after")
    found = after.recheck(tmp_path / "plan")
    assert (found.held, list(residue(found))) == (True, ["embeddings_queue"])
    assert found.not_found_in == ["agent_memory (live rows)", "shared_notes (live rows)"]
    assert after.search(text).select("state", "place").rows() == [("residue", "embeddings_queue")]

    change(store, add.replace("'locker'", "'again'"), [(ADD, "again", text)])
    back = after.diff(Case.create(store, tmp_path / "back"))
    assert back.select("change", "detail").rows() == [
        ("returned", "was residue in embeddings_queue; live under a new id")
    ]


def test_langgraph_keeps_an_orphan_vector(tmp_path):
    store, _ = copied("langgraph_sqlite", tmp_path)
    before = Case.create(store, tmp_path / "before")
    [target] = before.plan(tmp_path / "plan", matches="Learning Portuguese").revoke
    run(store / "store.sqlite", f"DELETE FROM store WHERE prefix || '/' || key = '{target}'")
    found = Case.create(store, tmp_path / "after").recheck(tmp_path / "plan")
    assert [(each.place, each.memory_ids) for each in found.residue] == [
        ("store_vectors (orphan vector)", [target])
    ]


@pytest.fixture
def bulk(store, tmp_path):
    """A plan for ada's 250 rows. Calling it rechecks the store as it is by then."""
    store.execute("BEGIN")
    for number in range(250):
        store.memory(f"a{number:03}", f"Ada's note number {number}.")
    for number in range(3):
        store.logged(f"b{number}", f"Bo's note number {number}.", user="bo")
    store.execute("COMMIT")
    Case.create(store.location, tmp_path / "before").plan(tmp_path / "plan", users="ada")

    def recheck(*flags):
        if not (tmp_path / "after").exists():
            Case.create(store.location, tmp_path / "after")
        result = memaudit("recheck", tmp_path / "plan", tmp_path / "after", *flags)
        return result.exit_code, json.loads(result.stdout) if "--json" in flags else result.stdout

    return recheck


def test_a_bulk_delete_that_stopped_at_100(store, bulk):
    store.execute("DELETE FROM agent_memory WHERE id < 'a100'")
    status, found = bulk("--json")
    assert (status, found["targets"]["still_live"]) == (1, [f"a{n}" for n in range(100, 250)])
    status, screen = bulk("--accept-removals")
    assert status == 1
    assert "250 targets: 100 gone, 150 still live." in screen
    assert "a104\n  and 145 more" in screen


def test_a_bulk_delete_that_took_another_users_rows(store, bulk):
    store.execute("DELETE FROM agent_memory WHERE id <> 'b2'")
    removed = [{"memory_id": name, "state": "gone", "user_id": "bo"} for name in ("b0", "b1")]
    for flags, expected in (((), 1), (("--accept-removals",), 0)):
        status, found = bulk("--json", *flags)
        assert (status, found["removed"]) == (expected, removed)


def test_a_text_that_returns_under_a_new_id(store, bulk, tmp_path):
    store.execute("DELETE FROM agent_memory WHERE user_id = 'ada'")
    store.memory("new", "ada's note number 7")
    status, found = bulk("--json")
    assert status == 1
    assert found["returned"] == [{"memory_id": "new", "user_id": "ada", "text_of": "a007"}]
    changes = Case(tmp_path / "before").diff(tmp_path / "after").filter(change="returned")
    assert changes.select("memory_id", "earlier_id").rows() == [("new", "a007")]
