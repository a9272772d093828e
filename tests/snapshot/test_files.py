import hashlib
import json
from datetime import timedelta
from pathlib import Path

import pytest

import memaudit
from memaudit.snapshot import writer
from memaudit.snapshot.schema import TABLES

MEMORIES, WRITES = "memories/part-00000.parquet", "writes/part-00000.parquet"


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def edit_manifest(case, change):
    path = case.path / "snapshot/manifest.json"
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_the_manifest(original):
    manifest = original.manifest
    assert (manifest.format, manifest.ticket) == (1, "IR-7")
    assert manifest.started_at.utcoffset() == timedelta(0)
    assert manifest.started_at < manifest.finished_at
    [store] = manifest.stores
    assert (store.system, store.driver) == ("write-log", "sqlite")
    assert [file.sha256 for file in store.files] == [sha256(store.location)]
    assert [(part.path, part.rows, part.sha256) for part in manifest.parts] == [
        (name, rows, sha256(original.path / "snapshot" / name))
        for name, rows in ((MEMORIES, 2), (WRITES, 1))
    ]
    assert manifest.tables["memories"].filled["user_id"] == 1
    recipe = manifest.recipes["agent_memory"]
    assert (recipe.kind, recipe.dialect, recipe.keys[0].name) == ("table", "sqlite", "id")


def test_only_the_owner_can_read_it_and_no_copy_is_left(original):
    for path in [original.path, *original.path.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0, path
    assert not list(original.path.rglob("*.db"))


def test_verify_names_changed_missing_and_added_files(case):
    folder = case.path / "snapshot"
    content = bytearray((folder / MEMORIES).read_bytes())
    content[40] ^= 1
    (folder / MEMORIES).write_bytes(content)
    (folder / WRITES).rename(folder / "writes/.other")
    found = case.verify()
    assert not found.ok
    assert (found.changed, found.missing, found.added) == ([MEMORIES], [WRITES], ["writes/.other"])
    with pytest.raises(memaudit.MemauditError, match="memaudit verify"):
        case.query("FROM memories")


def test_the_digest_catches_an_edited_manifest(case):
    digest = sha256(case.path / "snapshot/manifest.json")
    assert case.verify().digest == digest
    assert case.verify(digest.upper()).ok
    edit_manifest(case, lambda manifest: manifest.update(operator="someone else"))
    assert case.verify(digest).changed == ["manifest.json"]


def test_a_moved_case_works_and_ignores_added_parts(case, tmp_path):
    moved = memaudit.Case(case.path.rename(tmp_path / "moved [1]"))
    assert moved.verify().ok
    folder = moved.path / "snapshot"
    (folder / "memories/part-00001.parquet").write_bytes((folder / MEMORIES).read_bytes())
    assert moved.query("SELECT count(*) FROM memories").item() == 2


def test_an_unfinished_snapshot_is_refused(case):
    (case.path / "snapshot/manifest.json").unlink()
    with pytest.raises(memaudit.MemauditError, match="unfinished"):
        memaudit.Case(case.path)


def test_a_later_format_is_refused(case):
    edit_manifest(case, lambda manifest: manifest.update(format=2, novelty=1))
    with pytest.raises(memaudit.MemauditError, match="reads format 1, not 2"):
        memaudit.Case(case.path)


def test_a_part_cannot_lie_outside_the_snapshot(case):
    edit_manifest(case, lambda m: m["tables"]["memories"]["parts"][0].update(path="../x.parquet"))
    with pytest.raises(memaudit.MemauditError, match="must be <table>/<file>"):
        memaudit.Case(case.path)


def test_an_interrupted_run_leaves_nothing(any_store, tmp_path):
    any_store.logged("m")

    def interrupt(table, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memaudit.Case.create(any_store.location, tmp_path / "case", progress=interrupt)
    assert not (tmp_path / "case").exists()


def test_parts_and_duplicates_across_them(store, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PART_ROWS", 2)
    store.script("DROP TABLE agent_memory; CREATE TABLE agent_memory (id, text)")
    for n, id in enumerate("abcda"):
        store.insert("agent_memory", id=id, text=n)
    case = memaudit.Case.create(store.location, tmp_path / "case")
    assert [part.rows for part in case.manifest.tables["memories"].parts] == [2, 2, 1]
    found = case.query("SELECT memory_id FROM memories ORDER BY text")
    assert found["memory_id"].to_list() == ["a", "b", "c", "d", "a#2"]
    assert case.verify().ok


def test_the_manual_names_every_table_and_column():
    manual = (Path(__file__).parents[2] / "docs/reference/snapshot.md").read_text()
    names = {name for table, schema in TABLES.items() for name in (table, *schema.names)}
    assert [name for name in names if f"`{name}`" not in manual] == []
