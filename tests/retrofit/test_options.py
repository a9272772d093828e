import json
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import pytest

from memaudit import Case, MemauditError, audit
from memaudit.reporting.formats import html
from tests.support import require_program
from tests.support.cli import error_of, memaudit, memaudit_json
from tests.support.stores import at

NAMES = ["rescore", "free-text", "before-lineage"]
KEY = "AKIA" + "Q7RZ2M4T6V3XW5YB"
POLICY = """
version: v2
slots:
  note: {free_text: true, ttl_days: 36500}
  language: {values: [en, de], ttl_days: 20000}
"""
BOUNDARY = datetime.fromisoformat(at(100))


def revoked_by(folder, name):
    return set(json.loads((folder / name / "plan.json").read_text())["revoke"])


def costs(option):
    return (
        option.rows,
        option.users_touched,
        option.users_left_with_nothing,
        option.unattributable_remaining,
    )


def scanned(store, folder, **options):
    (folder / "policy.yaml").write_text(POLICY)
    audit(store.location, folder / "case", policy=folder / "policy.yaml", **options)
    return Case(folder / "case")


def recalls(folder, retrievals):
    lines = [
        {"at": at(when), "session_id": who, "memory_ids": ids} for when, who, ids in retrievals
    ]
    (folder / "recalls.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder / "recalls.jsonl"


def apply(folder, name, database):
    require_program("sqlite3")
    [method] = json.loads((folder / name / "plan.json").read_text())["methods"]
    script = (folder / name / "revoke.sql").read_text()
    assert "revoke.sql" in method["apply"]
    subprocess.run(["sqlite3", "-bail", database], input=script, text=True, check=True)


def live_rows(database):
    query = """
        SELECT id, user_id, id NOT IN (
            SELECT memory_id FROM memory_write_log WHERE memory_id NOT NULL AND decision = 'admit'
        ) FROM agent_memory WHERE revoked_at IS NULL
    """
    with closing(sqlite3.connect(database)) as db:
        return set(db.execute(query))


@pytest.fixture
def mixed(store):
    store.memory("old-note", user="ada")
    store.memory("old-language", "en", user="bo", kind="language")
    store.memory("old-denied", "tlh", user="cy", kind="language")
    store.memory("gone", f"Key {KEY}", user="ada", revoked_at=at(5))
    store.memory("undated-note", user="di", minute=None)
    store.memory("gap-note", user="bo", minute=200)
    store.memory("ownerless", user=None)
    store.logged("child", "Likes green tea.", user="ed", minute=150, origin="agent_inference")
    store.logged("new-denied", f"Key {KEY}", user="ed", minute=160)
    for parent in ("old-note", "old-denied"):
        store.insert("memory_derivations", parent_id=parent, child_id="child")
    return store


def test_each_option_takes_its_class_and_only_reviews_what_was_derived(mixed, tmp_path):
    case, out = scanned(mixed, tmp_path, lineage_from=BOUNDARY), tmp_path / "out"
    result = case.retrofit(out)
    assert [revoked_by(out, name) for name in NAMES] == [
        {"old-denied", "new-denied"},
        {"old-note", "undated-note", "gap-note", "ownerless"},
        {"old-note", "old-language", "old-denied", "ownerless"},
    ]
    assert [costs(each) for each in result.options] == [(2, 2, 1, 5), (4, 3, 2, 2), (4, 3, 2, 2)]
    assert [each.to_review for each in result.options] == [1, 1, 1]
    assert case.plan(tmp_path / "p", before_lineage=True).plan_id == result.options[2].plan_id
    assert (result.migration.lineage_from, result.migration.ttl_days) == (BOUNDARY, 36500)
    assert json.loads((out / "retrofit.json").read_text()) == result.model_dump(mode="json")
    assert not any(KEY.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_flags_outrank_the_scan_and_leave_it_as_it_was(mixed, tmp_path):
    case, out = scanned(mixed, tmp_path, lineage_from=BOUNDARY), tmp_path / "out"
    flags = ("--lineage-from", at(300), "--ttl-days", 7)
    result = memaudit_json("retrofit", case.path, "-o", out, *flags)
    assert "gap-note" in revoked_by(out, "before-lineage")
    assert (result["policy_version"], result["migration"]["ttl_days"]) == ("v2", 7)
    assert case.boundary().lineage_from == BOUNDARY


@pytest.mark.parametrize("delete", [False, True])
def test_the_counts_are_what_applying_each_plan_does(mixed, tmp_path, delete):
    chance = random.Random(6)
    for number in range(120):
        write = chance.choice([mixed.memory, mixed.logged])
        kind, text = chance.choice([("note", "Likes tea."), ("language", "en"), ("language", "x")])
        user = f"u{chance.randrange(50)}"
        write(f"m{number}", text, user=user, kind=kind, minute=chance.randrange(200))
    out, database = tmp_path / "out", tmp_path / "store" / "memory.db"
    result = scanned(mixed, tmp_path, lineage_from=BOUNDARY).retrofit(out, delete=delete)
    before = live_rows(database)
    mixed.db.close()
    shutil.copy(database, tmp_path / "original.db")
    for option in result.options:
        shutil.copy(tmp_path / "original.db", database)
        apply(out, option.name, database)
        after = live_rows(database)
        touched = {user for _, user, _ in before - after} - {None}
        emptied = touched - {user for _, user, _ in after}
        unlogged = sum(row[2] for row in after)
        assert costs(option) == (len(before - after), len(touched), len(emptied), unlogged)
        later = Case.create(database, tmp_path / f"after-{option.name}")
        assert later.manifest.rows("memories") == 129 - delete * option.rows
        assert later.recheck(out / option.name).held


def test_with_no_log_every_row_is_old_and_an_empty_plan_is_harmless(store, tmp_path):
    store.script("DROP TABLE memory_write_log")
    store.memory("dated")
    store.memory("undated", minute=None)
    case, out = Case.create(store.location, tmp_path / "case"), tmp_path / "out"
    printed = memaudit("retrofit", case.path, "-o", out).stdout
    assert "never scanned, so the default policy was used" in printed
    assert "not measured" in printed
    assert "Old lineage cannot be recovered" in (out / "report.html").read_text()
    everything = {"dated", "undated"}
    assert [revoked_by(out, name) for name in NAMES] == [set(), everything, everything]
    assert set(case.plan(tmp_path / "plan", before_lineage=True).revoke) == everything

    rows = store.execute("SELECT * FROM agent_memory")
    store.script((out / "migrate.sql").read_text())
    apply(out, "rescore", store.location)
    assert store.execute("SELECT * FROM agent_memory") == rows
    assert Case.create(store.location, tmp_path / "same").recheck(out / "rescore").held
    apply(out, "before-lineage", store.location)
    later = Case.create(store.location, tmp_path / "later", mapping=out / "mapping.yaml")
    assert later.recheck(out / "before-lineage").held


def test_a_row_that_no_script_can_single_out_is_not_counted_as_revoked(store, tmp_path):
    store.memory("plain")
    store.memory(KEY)
    option = scanned(store, tmp_path).retrofit(tmp_path / "out").options[2]
    assert (costs(option), option.to_review) == ((1, 1, 0, 1), 1)


def test_hit_rate_counts_retrievals_that_keep_a_live_memory(mixed, tmp_path):
    retrievals = [
        (300, "s1", ["old-note"]),
        (301, "s1", ["old-note", "child"]),
        (301, "s2", ["gone", "never-there"]),
        (302, "s2", ["gap-note", "gap-note"]),
        (303, "s3", []),
    ]
    case = scanned(mixed, tmp_path, lineage_from=BOUNDARY, recalls=recalls(tmp_path, retrievals))
    result = case.retrofit(tmp_path / "out")
    rates = [each.hit_rate for each in result.options]
    assert {(rate.retrievals, rate.before) for rate in rates} == {(5, 0.6)}
    assert [(rate.change, rate.thinned) for rate in rates] == [(0, 0), (-0.4, 1), (-0.2, 1)]
    assert "not in the snapshot, taken as not live: 1." in result.retrieval.notes[-1]
    assert "-40.0" in (tmp_path / "out" / "report.html").read_text()


def test_recalls_of_other_ids_measure_nothing(mixed, tmp_path):
    case = scanned(mixed, tmp_path, recalls=recalls(tmp_path, [(300, "s1", ["elsewhere"])]))
    result = case.retrofit(tmp_path / "out")
    assert result.retrieval.status == "not measured"
    assert [each.hit_rate for each in result.options] == [None] * 3


def test_an_export_gets_the_options_and_the_reason_for_no_migration(tmp_path):
    rows = [{"id": "a", "user_id": "ada", "text": "Likes tea."}, {"id": "b", "text": f"Key {KEY}"}]
    (tmp_path / "m.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    out = tmp_path / "out"
    result = Case.create(tmp_path / "m.jsonl", tmp_path / "case").retrofit(out)
    assert [each.rows for each in result.options] == [1, 2, 2]
    assert result.migration.why_none
    assert {path.name for path in out.iterdir()} == {*NAMES, "report.html", "retrofit.json"}


def test_the_folder_is_written_whole_and_never_overwritten(mixed, tmp_path, monkeypatch):
    case, out = scanned(mixed, tmp_path), tmp_path / "place" / "out"
    for days in ("0", "-1", "nan", "inf"):
        assert "above 0" in error_of("retrofit", case.path, "-o", out, "--ttl-days", days)
    assert "part of the case" in error_of("retrofit", case.path, "-o", case.path / "snapshot/x")
    assert "never overwritten" in error_of("retrofit", case.path, "-o", tmp_path / "store")
    monkeypatch.setattr(html, "MAX_BYTES", 0)  # It fails once the migration is in the draft.
    with pytest.raises(MemauditError, match="does not fit"):
        case.retrofit(out)
    assert list(out.parent.iterdir()) == []
