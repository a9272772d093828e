import inspect
import json
import shutil
from datetime import datetime
from unittest.mock import Mock

import polars as pl
import pytest

import memaudit
from memaudit.case import folder, known_secrets
from memaudit.snapshot import reader
from tests.support.cli import spawn

RESULTS = ("findings.parquet", "summary.json", "policy.resolved.json")


@pytest.fixture
def case(incident, tmp_path):
    return memaudit.Case(shutil.copytree(incident.case.path, tmp_path / "moved [1]"))


def test_the_public_surface():
    assert memaudit.__all__ == ["Case", "MemauditError", "__version__", "audit", "limits", "verify"]


def test_audit_has_every_keyword_of_its_steps_and_passes_on_those_of_create(monkeypatch, tmp_path):
    audit, create, scan = (
        inspect.signature(each).parameters
        for each in (memaudit.audit, memaudit.Case.create, memaudit.Case.scan)
    )
    assert audit.keys() >= create.keys() | scan.keys() - {"self"}
    given = {name: object() for name in create.keys() - {"stores", "path"}}
    step = Mock(side_effect=InterruptedError)
    monkeypatch.setattr(memaudit.Case, "create", step)
    with pytest.raises(InterruptedError):
        memaudit.audit("store.db", tmp_path, **given)
    step.assert_called_once_with("store.db", tmp_path, **given)


def test_the_files_follow_the_contract(incident):
    summary = json.loads((incident.case.path / "summary.json").read_text())
    assert datetime.fromisoformat(summary["lineage_from"]).utcoffset() is not None
    gap = summary["rules"]["lineage-gap"]
    assert gap["matched"] + gap["passed"] + gap["not_assessed"] == summary["counts"]["live"]
    findings = pl.read_parquet(incident.case.path / "findings.parquet")
    assert {"finding_id", "rule_id", "severity", "subject_kind", "subject", "excerpt"} <= set(
        findings.columns
    )
    assert findings["finding_id"].n_unique() == summary["counts"]["findings"] == len(findings)


def test_the_same_inputs_give_the_same_bytes(incident, case):
    case.scan(incident.policy)
    for name in RESULTS:
        assert (case.path / name).read_bytes() == (incident.case.path / name).read_bytes()


def test_scans_at_the_same_time_leave_one_whole_result(incident, case):
    scans = [spawn("scan", case.path, *more) for more in ([], ["--policy", incident.policy])]
    assert [(scan.communicate()[1], scan.returncode) for scan in scans] == [("", 1), ("", 1)]
    assert case.report().summary.counts.findings == len(case.findings())


def test_a_case_on_read_only_media_can_be_examined(incident, case, tmp_path, monkeypatch):
    # Permissions do not bind root, so the one probe for a writable case is answered here.
    for module in (folder, known_secrets, reader):
        monkeypatch.setattr(module, "cache_folder", lambda path: None)
    shutil.rmtree(case.path / "cache")
    before = sorted(case.path.rglob("*"))
    trace = case.trace(incident.answers["suspect"])
    assert len(case.plan(tmp_path / "plan", sources=trace.source.sha256).revoke) == 201
    assert case.report(tmp_path / "report.html").verdict == incident.report.verdict
    with pytest.raises(memaudit.MemauditError, match="read-only"):
        case.scan()
    assert sorted(case.path.rglob("*")) == before


def test_a_case_that_was_never_scanned(incident, tmp_path):
    case = memaudit.Case.create(incident.store, tmp_path / "case")
    assert case.query("SELECT count(*) FROM coverage WHERE class = 'gap'").item() == 8
    assert case.trace(incident.answers["suspect"]).policy.today.policy_version.startswith(
        "memaudit"
    )
    for needs_a_scan in (case.findings, case.report):
        with pytest.raises(memaudit.MemauditError, match="memaudit scan"):
            needs_a_scan()


def test_postgres_gives_the_same_findings_as_sqlite(incident, postgres_store, tmp_path):
    postgres_store.copy_from(incident.store)
    report = memaudit.audit(postgres_store.location, tmp_path / "case", policy=incident.policy)
    findings = memaudit.Case(tmp_path / "case").findings()
    assert findings.drop("locator").equals(incident.case.findings().drop("locator"))
    assert report.summary.boundary == incident.report.summary.boundary
