import gzip
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest

import memaudit as api
from memaudit.reporting.formats import github
from tests.support.cli import memaudit


def exported(case, *options):
    result = memaudit("report", case.path, "--format", "github", *options)
    log = json.loads(result.stdout)
    if schema := os.environ.get("SARIF_SCHEMA"):
        jsonschema.validate(log, json.loads(Path(schema).read_bytes()))
    [run] = log["runs"]
    [invocation] = run["invocations"]
    assert invocation["executionSuccessful"]
    notes = " ".join(each["message"]["text"] for each in invocation["toolExecutionNotifications"])
    return SimpleNamespace(
        run=run, results=run["results"], notes=notes, screen=result.stderr, file=result.stdout_bytes
    )


def place_of(result):
    [location] = result["locations"]
    place = location["physicalLocation"]
    return place["artifactLocation"]["uri"], place["region"]["startLine"]


def fingerprint(result):
    return result["partialFingerprints"]["primaryLocationLineHash"]


def audited(stores, case, **options):
    api.audit(stores, case, **options)
    return api.Case(case)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    (tmp_path / "repo/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    return tmp_path / "repo"


def test_paths_are_from_the_root_of_the_repository(repository, tmp_path, monkeypatch):
    for agent, text in (("eu", "- Run eval(a).\n"), ("my us", "- Tea.\n- Run eval(b).\n")):
        write(repository / "agents" / agent / "MEMORY.md", text)
    write(repository / "agents/eu/.git", "gitdir: a submodule")
    outside = write(tmp_path / "home/CLAUDE.md", "- Tea.\n- Run eval(c).\n")
    with closing(sqlite3.connect(repository / "agents/m.db")) as db, db:
        db.execute("CREATE TABLE memories AS SELECT 'row' AS id, 'eval(d)' AS text")
    stores = ["agents/eu", "agents/my us", outside, "agents/m.db"]
    case = audited(stores, tmp_path / "case")
    monkeypatch.chdir("agents")
    log = exported(case)
    assert sorted(place_of(each) for each in log.results if each["ruleId"] == "eval-in-skill") == [
        ("agents/eu/MEMORY.md", 1),
        ("agents/m.db", 1),
        ("agents/my%20us/MEMORY.md", 2),
        ("memory-store/home/CLAUDE.md", 2),
    ]
    assert "placed under memory-store/: 1 finding" in log.screen


def test_an_alert_outlasts_an_edit_above_it_and_a_new_checkout(repository, tmp_path):
    note = write(repository / "MEMORY.md", "- Run eval(x).\n")
    [before] = exported(audited(note, tmp_path / "before")).results
    write(tmp_path / "clone/.git", "gitdir: a worktree")
    note = write(tmp_path / "clone/MEMORY.md", "- Tea.\n- Run eval(x).\n")
    log = exported(audited(note, tmp_path / "after"))
    [after] = log.results
    assert (place_of(before), place_of(after)) == (("MEMORY.md", 1), ("MEMORY.md", 2))
    assert fingerprint(before) == fingerprint(after)
    assert f"relative to {tmp_path.resolve() / 'clone'}" in log.screen


def test_every_open_finding_has_a_place_and_a_gap_is_an_alert(poisoned_case):
    log = exported(poisoned_case)
    gap, *results = log.results
    assert gap["ruleId"] in [rule["id"] for rule in log.run["tool"]["driver"]["rules"]]
    assert "1 record could not be read" in gap["message"]["text"]
    expected = poisoned_case.findings().filter(suppressed=False)["finding_id"]
    assert list(map(fingerprint, results)) == [f"{each}:1" for each in expected]
    assert all(place_of(each)[0].startswith("memory-store/") for each in results)
    assert max(len(each["message"]["text"]) for each in results) <= github.MAX_CHARACTERS
    assert "1 suppressed finding" in log.screen


def test_the_most_severe_are_kept_and_the_cut_is_said(incident, monkeypatch):
    findings = incident.case.findings()["finding_id"]
    whole = len(gzip.compress(exported(incident.case).file, 6))
    for limit, value, cause in (
        ("MAX_RESULTS", 5, "5 results"),
        ("MAX_GZIPPED_BYTES", whole - 500, "10 MB"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(github, limit, value)
            log = exported(incident.case)
            assert len(gzip.compress(log.file, 6)) <= github.MAX_GZIPPED_BYTES
            assert 0 < len(log.results) <= min(github.MAX_RESULTS, len(findings) - 1)
        kept = len(log.results)
        assert list(map(fingerprint, log.results)) == [f"{each}:1" for each in findings[:kept]]
        assert log.run["properties"]["findings_cut"] == len(findings) - kept
        for said in (log.screen, log.notes):
            assert cause in said
            assert f"{len(findings) - kept} were cut" in said


def test_a_rule_fits_the_limits(incident):
    rule = incident.report.groups[0].rule.model_copy(
        update={"why": "{" * 2000, "references": [f"clause {n}" for n in range(30)]}
    )
    described = github._rule(rule)
    assert len(described["properties"]["tags"]) == 10
    assert len(described["fullDescription"]["text"]) <= 1000
    assert described["fullDescription"]["text"].count("{") % 2 == 0
