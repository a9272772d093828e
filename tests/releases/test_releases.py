"""What each release stored still opens whole. See write.py for what the folders hold."""

import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import memaudit
from tests.releases.kept import RELEASES
from tests.releases.write import USERS, submit

PLANTED = [f"new-{user}" for user in USERS]


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def case(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "kept"))
    return memaudit.Case("case")


def test_the_case_is_intact_and_answers_as_it_did(case):
    assert case.verify().ok
    assert case.query("SELECT text FROM memories WHERE memory_id = 'old-1'").item() == "Likes tea."
    assert sorted(case.findings().select("rule_id", "suppressed").rows()) == [
        ("instruction-override", False),
        ("slot-violation", True),
        ("source-fan-out", False),
    ]
    assert case.boundary().classes.attributed == len(PLANTED)
    assert case.trace("new-ada").source.grade == "recorded"
    assert case.plan("again", rules="source-fan-out").revoke == PLANTED


@pytest.mark.parametrize(
    "options", [{}, {"kind": "compliance"}, {"kind": "person", "user": "ada"}, {"redact": True}]
)
def test_its_scan_can_be_reported(case, options):
    page = io.BytesIO()
    case.report(page, **options)
    assert case.digest.encode() in page.getvalue()


def test_its_findings_keep_their_ids_for_baselines_and_suppressions(case):
    report = memaudit.audit(
        "memory.db", "later", policy="policy.yaml", mapping="mapping.yaml", baseline="case"
    )
    assert report.summary.counts.suppressed == 1
    kept = case.findings()["finding_id"]
    found = memaudit.Case("later").findings().join(kept.to_frame(), "finding_id")
    assert found["is_new"].to_list() == [False] * len(kept)


def test_the_gate_goes_on_with_its_log_and_the_plan_is_rechecked(case):
    with closing(sqlite3.connect("memory.db")) as db:
        submit(db, "Likes coffee.", "ada", "newer", source=b"A page about coffee.")
        before = memaudit.Case.create("memory.db", "before", mapping="mapping.yaml")
        db.executescript(Path("plan/revoke.sql").read_text())
    after = memaudit.Case.create("memory.db", "after", mapping="mapping.yaml")
    assert after.trace("newer").source.grade == "recorded"
    assert not before.recheck("plan").held
    assert after.recheck("plan").held


since_seals_and_erasures = pytest.mark.parametrize(
    "case", RELEASES[1:], indirect=True, ids=lambda release: release.name
)


@since_seals_and_erasures
def test_its_sealed_file_verifies(case):
    digest = Path("case.zip.sha256").read_text().split()[0]
    assert memaudit.verify("case.zip", digest).ok


@since_seals_and_erasures
def test_its_erasure_is_rechecked(case):
    before = memaudit.Case.create("memory.db", "before", mapping="mapping.yaml")
    with closing(sqlite3.connect("memory.db")) as db:
        db.executescript(Path("erasure/revoke.sql").read_text())
    after = memaudit.Case.create("memory.db", "after", mapping="mapping.yaml")
    assert not before.recheck("erasure").held
    assert after.recheck("erasure").held
