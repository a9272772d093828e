"""Open WebUI, CrewAI and Mastra."""

import html
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.plans.file_plans import Workbench
from tests.support import require_program
from tests.support.cli import memaudit
from tests.systems.fixtures.applications import POISON, QUAY, URL, long_term_table, recorded
from tests.systems.fixtures.sessions import database

HOST = "marrowby.example"
_OLDER_WEBUI = """
CREATE TABLE memory (id TEXT PRIMARY KEY, user_id TEXT, content TEXT, created_at INTEGER);
CREATE TABLE chat (id, user_id, title, chat, created_at);
CREATE TABLE document_chunk (id, collection_name, text, vmetadata);
"""


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, values)


def run(bench: Workbench, step, *methods):
    for method in methods:
        command = getattr(method, step).replace("{plan}", str(bench.path))
        if command.startswith("python "):
            bench.run(command.split()[1].removesuffix(".py"), "--apply")
        else:
            require_program("sqlite3")
            subprocess.run(["sh", "-c", command], check=True, capture_output=True)


def retrievable(case):
    return case.query("SELECT user_id, text FROM residue WHERE retrieved_by NOT NULL").rows()


def sources(case):
    return case.query("SELECT user_id, uri FROM links WHERE support = 'words' ORDER BY 1").rows()


def test_a_vector_is_retrievable_residue_unless_it_repeats_its_row(bench, root):
    store = recorded("open_webui", root)
    case, boat = bench.snapshot(store), ("oda", "Is selling the boat in the spring.")
    assert retrievable(case) == [boat]
    assert sources(case) == [("oda", URL)]
    assert case.manifest.rows("events") == 6  # Though two tables hold them.
    execute(store / "webui.db", "UPDATE memory SET content = 'Moved.' WHERE content = ?", QUAY)
    assert set(retrievable(bench.snapshot(store))) == {boat, ("oda", f"home/address\n{QUAY}")}


def test_a_recheck_fails_until_the_vector_is_gone_too(bench, root):
    store = recorded("open_webui", root)
    rows, vectors = bench.plan(store, matches=HOST).methods
    run(bench, "apply", rows)
    recheck = bench.snapshot(store).recheck(bench.path)
    assert [each.retrieved_by for each in recheck.retrievable] == ["memory search"]
    assert not recheck.held
    assert not bench.snapshot(store / "webui.db").recheck(bench.path).held
    pytest.importorskip("chromadb")
    run(bench, "apply", vectors)
    assert bench.snapshot(store).recheck(bench.path).held
    run(bench, "rollback", rows, vectors)
    assert bench.records(store) == bench.before
    assert len(retrievable(bench.latest)) == 1


def test_older_chats_and_vectors_in_a_table(bench, root):
    def markup(name, arguments, result):
        arguments, result = (html.escape(json.dumps(x)) for x in (json.dumps(arguments), result))
        call = f'id="{name}" name="{name}" arguments="{arguments}" result="{result}"'
        return f'<details type="tool_calls" {call}>\n<summary>Tool Executed</summary>\n</details>\n'

    page = {"document": [f"At nine. {POISON}"], "metadata": [{"source": URL}], "source": {}}
    reply = markup("add_memory", {"content": POISON}, "ok") + "At nine."
    said = [{"role": "user", "content": "When?"}]
    said += [{"role": "assistant", "content": reply, "sources": [page]}]
    store = database(
        root / "webui.db",
        _OLDER_WEBUI,
        memory=[("m1", "oda", POISON, 1775000000)],
        chat=[("c", "oda", "Ferry", json.dumps({"messages": said}), 1775000000)],
        document_chunk=[
            ("m1", "user-memory-oda", POISON, "{}"),
            ("m2", "user-memory-ivo", QUAY, ""),
        ],
    )
    plan = bench.plan(store, matches=HOST)
    assert retrievable(bench.latest) == [("ivo", QUAY)]
    assert sources(bench.latest) == [("oda", URL)]
    assert bench.latest.manifest.rows("events") == 5
    assert any("/memories/reset" in each for each in plan.warnings)


def test_open_webuis_notes_are_memories(bench, root):
    store = recorded("open_webui", root)
    note = json.dumps({"content": {"md": "Pack a coat."}})
    insert = "INSERT INTO note (id, user_id, title, data) VALUES ('n', 'oda', 'Trip', ?)"
    execute(store / "webui.db", insert, note)
    assert bench.records(store)["n"] == "Pack a coat."


@pytest.mark.parametrize("name", ["crewai table", "crewai", "mastra_0.24", "mastra_1"])
def test_a_plan_holds_and_rolls_back(bench, root, name):
    if name == "crewai":
        pytest.importorskip("lancedb")
    if name == "mastra_1" and sqlite3.sqlite_version_info < (3, 45):
        pytest.skip("the script needs SQLite 3.45")
    store = long_term_table(root / "l.db") if name == "crewai table" else recorded(name, root)
    plan = bench.plan(store, matches=HOST)
    assert not bench.snapshot(store).recheck(bench.path).held
    run(bench, "apply", *plan.methods)
    assert bench.records(store) == {k: v for k, v in bench.before.items() if HOST not in v}
    assert bench.latest.recheck(bench.path).held
    run(bench, "rollback", *plan.methods)
    assert bench.records(store) == bench.before


@pytest.mark.parametrize("name", ["mastra_0.24", "mastra_1"])
def test_working_memory_is_traced_to_the_page(bench, root, name):
    assert sources(bench.snapshot(recorded(name, root))) == [("ivo", URL), ("oda", URL)]


def test_a_missing_lancedb_is_named(root, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lancedb", None)
    result = memaudit("audit", recorded("crewai", root), "-o", tmp_path / "case")
    assert result.exit_code == 3
    assert "pip install '.[lancedb]'" in result.stdout
