"""What API plans hold, and runner.py. tests/real_libraries runs them on the real systems."""

import hashlib
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import memaudit
from memaudit.plans.renderers.apis import without_masked_parameters
from memaudit.plans.renderers.base import SCRIPTS, script_files
from tests.support.qdrant import serving, write_local
from tests.systems import copied

SECRET = "AKIA" + "QZ7XW3PLM9RT2VBN"

# One file per record. It is killed on reaching the record that KILL_AT names.
FOLDER_STORE = """
import os, pathlib, sys

class Store:
    def __init__(self, settings):
        self.folder = pathlib.Path(settings["store"] or settings["location"])

    def inspect(self, target):
        path = self.folder / target["memory_id"]
        return {"text": path.read_text()} if path.exists() else "already gone"

    def revoke(self, target, saved):
        if target["memory_id"] == os.environ.get("KILL_AT"):
            os._exit(9)
        (self.folder / target["memory_id"]).unlink()

    def obstacle(self, target, saved):
        return "in use" if (self.folder / target["memory_id"]).exists() else None

    def restore(self, target, saved):
        (self.folder / target["memory_id"]).write_text(saved["text"])

if __name__ == "__main__":
    import runner
    sys.exit(runner.main(Store))
"""


def plan_for(store, tmp_path, **selectors):
    case = memaudit.Case.create(store, tmp_path / "case")
    live = case.query("SELECT * FROM memories WHERE state = 'live' ORDER BY memory_id")
    case.plan(tmp_path / "plan", memories=live["memory_id"].to_list(), **selectors)
    return tmp_path / "plan", live


def loaded(path):
    text = path.read_text(encoding="utf-8")
    is_lines = path.suffix == ".jsonl"
    return [json.loads(line) for line in text.splitlines()] if is_lines else json.loads(text)


@pytest.mark.parametrize(
    ("name", "delete", "settings", "warning"),
    [
        ("chroma", False, {"system": "chroma"}, "Even a dry run"),
        ("powercontext", True, {"needs_server": False}, "--delete makes no difference"),
        ("mem0_qdrant", False, {"backend": "qdrant", "delete": False}, "its extractor"),
        ("mem0_chroma", True, {"backend": "chroma", "delete": True}, "keep the text"),
        ("mem0_v1_qdrant", False, {"system": "mem0", "delete": True}, "so the plan deletes"),
    ],
)
def test_plans_for_the_recorded_stores(name, delete, settings, warning, tmp_path):
    plan, live = plan_for(copied(name, tmp_path)[0], tmp_path, delete=delete)

    assert settings.items() <= loaded(plan / "store.json").items()
    [method] = loaded(plan / "plan.json")["methods"]
    assert (method["rows"], method["rollback"]) == (len(live), "python {plan}/rollback.py --apply")
    assert warning in " ".join(method["warnings"])
    targets = loaded(plan / "targets.jsonl")
    assert [each["id"] for each in targets] == live["native_id"].to_list()
    for target, text in zip(targets, live["text"], strict=True):
        assert text is None or target["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert (plan / "backend.py").exists() == name.startswith("mem0")


def test_qdrant_ids_keep_their_type_and_no_text_is_copied(tmp_path):
    points = [(7, {"text": f"key {SECRET}", "note": SECRET}), ("a'\"\\\n%", {"text": "odd id"})]
    plan, _ = plan_for(write_local(tmp_path / "q", {"notes": points}), tmp_path)
    assert [each["id"] for each in loaded(plan / "targets.jsonl")] == [7, "a'\"\\\n%"]
    assert not [file for file in plan.glob("*.*") if SECRET.encode() in file.read_bytes()]


def test_a_qdrant_server_s_key_stays_out_of_the_plan(tmp_path):
    with serving({"notes": {1: {"text": "hello"}}}, key="k3y-of-ours") as server:
        plan, _ = plan_for(f"{server.url}?api_key=k3y-of-ours", tmp_path)
    assert loaded(plan / "store.json")["location"] == server.url
    assert "QDRANT_API_KEY" in loaded(plan / "plan.json")["warnings"][0]


def test_two_stores_get_a_script_and_a_saved_file_each(tmp_path):
    stores = [write_local(tmp_path / name, {name: [(1, {"text": name})]}) for name in "ab"]
    plan, _ = plan_for(stores, tmp_path)
    parts = [loaded(folder / "store.json") for folder in (plan, plan / "part-2")]
    assert [(each["system"], each["location"]) for each in parts] == [
        ("qdrant", str(stores[0])),
        ("qdrant-2", str(stores[1])),
    ]


def test_a_masked_password_is_not_offered_to_the_server():
    url = "postgresql://db/memory?password=***&sslmode=require&sslpassword=***"
    assert without_masked_parameters(url) == "postgresql://db/memory?sslmode=require"


def test_powercontext_with_vectors_is_never_opened_without_its_embedder(tmp_path):
    store, _ = copied("powercontext", tmp_path)
    with closing(sqlite3.connect(store / "powercontext.db")) as db:
        db.execute("CREATE TABLE pc_atomic_memory_current_vec_chunks (chunk_id)")
    plan, _ = plan_for(store, tmp_path)
    result = run(plan / "revoke.py")
    assert (result.returncode, "Give its URL as --store" in result.stderr) == (2, True)


def test_chroma_is_not_created_at_a_mistyped_path(tmp_path):
    plan, _ = plan_for(copied("chroma", tmp_path)[0], tmp_path)
    result = run(plan / "revoke.py", "--apply", "--store", tmp_path / "typo")
    assert (result.returncode, "has no chroma.sqlite3" in result.stderr) == (2, True)
    assert not (tmp_path / "typo").exists()


def run(script, *arguments, **variables):
    state = {"XDG_STATE_HOME": str(script.parent.parent / "state")}
    return subprocess.run(
        [sys.executable, script, *arguments],
        env=os.environ | state | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def filled(folder):
    folder.mkdir()
    for name in "abcd":
        (folder / name).write_text(f"text of {name}")
    return folder


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    return filled(tmp_path / "records")


@pytest.fixture
def plan(folder, tmp_path):
    settings = {"system": "folder", "location": str(folder)}
    files = script_files(
        SCRIPTS / "runner.py", "p1", settings, [{"memory_id": name} for name in "abc"]
    )
    (tmp_path / "plan").mkdir()
    for name, content in (files | {"revoke.py": FOLDER_STORE}).items():
        (tmp_path / "plan" / name).write_text(content)
    return tmp_path / "plan"


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "state" / "memaudit" / "p1-folder.jsonl"


def test_records_are_saved_on_apply_only_and_for_the_owner_only(plan, folder, saved):
    assert run(plan / "revoke.py").stdout.startswith("3 to revoke\n")
    assert (len(contents(folder)), saved.exists()) == (4, False)
    assert run(plan / "revoke.py", "--apply").stdout.startswith("3 revoked\n")
    assert contents(folder) == {"d": "text of d"}
    assert (saved.stat().st_mode & 0o777, saved.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert run(plan / "rollback.py").stdout.startswith("3 to restore\n")
    assert (len(contents(folder)), saved.exists()) == (1, True)


def test_saving_inside_the_plan_is_refused(plan, folder):
    assert run(plan / "revoke.py", "--apply", "--saved", plan / "kept.jsonl").returncode == 2
    assert len(contents(folder)) == 4


def test_a_run_that_was_cut_short_is_resumed_and_undone(plan, folder, saved):
    before = contents(folder)
    assert run(plan / "revoke.py", "--apply", KILL_AT="b").returncode == 9
    with saved.open("a") as file:
        file.write('\n{"target": {"memory_')
    assert "1 skipped: already gone, 2 revoked" in run(plan / "revoke.py", "--apply").stdout
    assert run(plan / "rollback.py", "--apply").stdout == "3 restored\n"
    assert (contents(folder), saved.exists()) == (before, False)


def test_a_second_rollback_restores_only_what_the_first_could_not(plan, folder, saved):
    run(plan / "revoke.py", "--apply")
    (folder / "b").write_text("newer")
    assert "'b' skipped: in use" in run(plan / "rollback.py", "--apply").stdout
    assert contents(folder)["b"] == "newer"
    assert saved.stat().st_mode & 0o777 == 0o600
    for name in "ab":
        (folder / name).unlink()
    assert run(plan / "rollback.py", "--apply").stdout == "1 restored\n"
    assert run(plan / "rollback.py", "--apply").stdout == "Nothing to do\n"
    assert contents(folder) == {name: f"text of {name}" for name in "bcd"}


def test_a_rehearsal_on_a_copy_does_not_use_up_the_rollback(plan, folder, tmp_path):
    copy = filled(tmp_path / "copy")
    run(plan / "revoke.py", "--apply", "--store", folder)
    for script in ("revoke.py", "rollback.py"):
        run(plan / script, "--apply", "--store", copy)
    assert run(plan / "rollback.py", "--apply").stdout == "3 restored\n"
    assert contents(folder) == contents(copy)
