"""What API plans hold. tests/real_libraries runs them on the real systems."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

import memaudit
from tests.plans.test_scripts import run
from tests.support.qdrant import serving, write_local
from tests.systems import copied

SECRET = "AKIA" + "QZ7XW3PLM9RT2VBN"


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
