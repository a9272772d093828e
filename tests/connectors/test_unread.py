"""What was given is read or listed, and only what an agent may load makes an audit incomplete."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

import memaudit
from memaudit.reporting.unread import judged
from memaudit.snapshot.manifest import Unread
from tests.support.cli import memaudit as run

RECORD = '{"id": "1", "text": "Likes tea"}\n'
MEMORIES = "CREATE TABLE memories (id, text); INSERT INTO memories VALUES (1, 'Likes tea');"


def folder_of(root, files):
    for name, content in {"README.md": "What this is.", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".db"):
            with closing(sqlite3.connect(root / name)) as db:
                db.executescript(content)
        else:
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def unread(tmp_path, files):
    root = folder_of(tmp_path / "given", files)
    listed = memaudit.Case.create(root, tmp_path / "case").manifest.unread
    return {each.place.removeprefix(f"{root}/"): each.loadable for each in listed}


def test_exports_archives_and_databases_beside_notes_may_be_loaded(tmp_path):
    loadable = {
        "data.jsonl": RECORD,
        "old/2026.csv": "Export of May\nID;Memory\n1;Likes tea\n".encode("utf-16"),
        "old/dump.jsonl.gz": gzip.compress(RECORD.encode()),
        "memories.json": '["Likes tea"]',
        "backup.zip": b"PK",
        "agent.db": MEMORIES,
    }
    others = {
        "orders.csv": "id,total\n1,3\n",
        "settings.json": '{"theme": "dark"}',
        "shop.db": "CREATE TABLE orders (id, note); INSERT INTO orders VALUES (1, 'x')",
        "cat.png": b"\x89PNG",
    }
    expected = dict.fromkeys(loadable, True) | dict.fromkeys(others, False)
    assert unread(tmp_path, loadable | others) == expected


def test_in_a_repository_only_what_is_named_for_memories_may_be(tmp_path):
    files = {
        "package.json": '{"name": "shop", "description": "A shop"}',
        "memory/package.json": '{"name": "m", "scripts": {"text": "x"}}',
        "memory/settings.json": '{"data": "./db"}',
        "src/strings.json": '{"text": "Buy now"}',
        "src/memory_usage.csv": "at,bytes\n1,2\n",
        "tests/fixtures/memories.jsonl": RECORD,
        "tests/app.db": MEMORIES,
        "dist/shop.tar.gz": b"\x1f\x8b",
        "node_modules/a/memories.jsonl": RECORD,
        "data/memories.jsonl": RECORD,
    }
    listed = unread(tmp_path, files)
    assert [place for place, loadable in listed.items() if loadable] == ["data/memories.jsonl"]
    assert len(listed) == len(files)


def test_many_files_are_one_entry_and_only_a_real_case_is_left_out(tmp_path):
    root = folder_of(
        tmp_path / "given",
        {f"src/{n // 10}/{n}.py": "" for n in range(50)}
        | {"infra/snapshot/manifest.json": "{}", "infra/cache/a": "", "infra/MEMORY.md": "Tea."},
    )
    memaudit.Case.create(root, root / "first")
    case = memaudit.Case.create(root, root / "second")
    assert "Tea." in case.query("SELECT text FROM memories")["text"]
    assert {each.place.removeprefix(f"{root}/"): each.count for each in case.manifest.unread} == {
        "first": 1,
        "infra/cache/a": 1,
        "infra/snapshot/manifest.json": 1,
        "src": 50,
    }


def test_a_memory_table_that_a_mapping_leaves_out_may_be_loaded(tmp_path):
    script = f"""{MEMORIES}
        CREATE TABLE old_memories AS SELECT * FROM memories; CREATE TABLE new_memories (id, text);
        CREATE TABLE orders AS SELECT * FROM memories"""
    mapping = "format: 1\nmemories: {table: memories, key: id, columns: {text: text}}"
    root = folder_of(tmp_path, {"a.db": script, "mapping.yaml": mapping})
    case = memaudit.Case.create(root / "a.db", root / "case", mapping=root / "mapping.yaml")
    assert {each.place.rpartition(": ")[2]: each.loadable for each in case.manifest.unread} == {
        "old_memories": True,
        "new_memories": False,
        "orders": False,
    }


def test_the_audit_names_it_and_exits_with_3_until_the_policy_accepts_it(tmp_path):
    root = folder_of(tmp_path / "given", {"data.jsonl": RECORD, "cat.png": b"\x89PNG"})
    case = tmp_path / "case"
    result = run("audit", root, "-o", case)
    assert result.exit_code == 3
    assert "data.jsonl was not read" in " ".join(result.stdout.split())
    assert "1 file, folder or table" in result.stdout
    assert "cat.png" in (case / "report.html").read_text()
    markdown = run("report", case, "--format", "md", "-o", tmp_path / "a.md")
    assert markdown.exit_code == 0
    assert "data.jsonl" in (tmp_path / "a.md").read_text()

    policy = tmp_path / "policy.yaml"
    policy.write_text("version: a\naccept_unread: [{place: '*.jsonl', reason: Audited apart}]")
    assert run("scan", case, "--policy", policy).exit_code == 0
    first = json.loads((case / "summary.json").read_text())["unread"][0]
    assert (first["place"], first["accepted"]) == (str(root / "data.jsonl"), "Audited apart")


def test_a_long_list_is_cut_short_without_losing_count():
    tables = [Unread(place=f"/a.db: t{n}", reason="r", loadable=False) for n in range(100)]
    listed = judged(tables)
    assert (len(listed), listed[-1].place, listed[-1].count) == (21, "/a.db: …", 80)


def page(number, following, **record):
    results = [{"id": f"{number}-{n}", "memory": "Likes tea", **record} for n in range(2)]
    return json.dumps({"results": results, "count": 4, "next": following})


@pytest.mark.parametrize("record", [{}, {"hash": "0" * 32}], ids=["hosted", "self-hosted"])
@pytest.mark.parametrize("following", ["https://api.example/?page=2", None])
def test_an_export_that_lacks_a_page_is_incomplete(tmp_path, record, following):
    (tmp_path / "a.json").write_text(page(1, following, **record))
    result = run("snapshot", tmp_path / "a.json", "-o", tmp_path / "case")
    assert result.exit_code == 3
    assert "2 of 4 records" in result.stdout


def test_all_pages_together_are_complete(tmp_path):
    record = {"hash": "0" * 32}
    (tmp_path / "a.json").write_text(page(1, "https://api.example/?page=2", **record))
    (tmp_path / "b.json").write_text(page(2, None, **record))
    case = memaudit.Case.create([tmp_path / "a.json", tmp_path / "b.json"], tmp_path / "case")
    assert (case.manifest.rows("memories"), case.manifest.unread) == (4, [])
