"""Each release's cases and plans for other systems still work. See systems.py for the folders."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import memaudit
from memaudit.gate import Gate
from tests.releases.kept import RELEASES
from tests.releases.systems import PARTS, POISON, mapping, parts, selectors

ROWS = """
SELECT memory_id, container, user_id, content_sha256, created_at FROM memories ORDER BY memory_id
"""


def for_each(*systems):
    found = [(release, system) for release in RELEASES for system in systems]
    return pytest.mark.parametrize(
        ("release", "system"),
        [(release, system) for release, system in found if (release / "systems" / system).is_dir()],
        ids=lambda each: Path(each).name,
    )


@pytest.fixture(autouse=True)
def _in_a_copy(release, system, tmp_path, monkeypatch):
    others = shutil.ignore_patterns(*PARTS.keys() - {system, "chroma"})
    copy = shutil.copytree(release, tmp_path / "kept", ignore=others)
    monkeypatch.chdir(copy / "systems" / system)


def kept(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def finding_ids(case):
    return set(case.findings()["finding_id"])


def grades(trace):
    answers = {name: part for name, part in trace.items() if isinstance(part, dict)}
    return {name: answer["grade"] for name, answer in answers.items() if "grade" in answer}


def steps(plan):
    return [(each["rows"], each["apply"], each["rollback"]) for each in plan["methods"]]


def passed(recheck):
    return {check["name"] for check in recheck["checks"] if check["result"] == "passed"}


@for_each(*PARTS)
def test_the_case_answers_as_it_did(system):
    """With no plug-in installed: a case needs no connector."""
    case, plan, trace = memaudit.Case("case"), kept("plan/plan.json"), kept("trace.json")
    assert case.verify().ok

    traced = case.trace(plan["revoke"][0]).model_dump(mode="json")
    assert grades(traced).items() >= grades(trace).items()

    page = io.BytesIO()
    case.report(page)
    assert case.digest.encode() in page.getvalue()

    again = case.plan("again", **selectors(system)).model_dump(mode="json")
    assert (again["revoke"], steps(again)) == (plan["revoke"], steps(plan))

    found = finding_ids(case)
    case.scan()
    assert finding_ids(case) >= found


@for_each(*PARTS)
def test_the_store_has_the_same_ids_and_the_plan_is_rechecked(release, system, monkeypatch):
    monkeypatch.syspath_prepend(Path("../../plugin").resolve())
    case, recheck = memaudit.Case("case"), kept("recheck.json")
    before = memaudit.Case.create(parts(system, "store"), "before", mapping=mapping(system))
    assert before.query(ROWS).rows() == case.query(ROWS).rows()
    assert before.recheck("plan").targets.still_live == kept("plan/plan.json")["revoke"]

    after = memaudit.Case.create(parts(system, "revoked"), "after", mapping=mapping(system))
    checked = after.recheck("plan").model_dump(mode="json")
    # The first release's plan only expired a mem0 memory, which the next extraction is still shown.
    failed = {check["name"] for check in checked["checks"] if check["result"] == "failed"}
    assert (checked["held"], failed) == (
        (False, {"retrievable"}) if (release.name, system) == ("0.1.0", "mem0") else (True, set())
    )
    assert checked["targets"].items() >= recheck["targets"].items()
    assert passed(checked) >= passed(recheck)


@for_each("retrofitted")
def test_a_candidate_that_the_release_quarantined_can_be_settled(system):
    gate = Gate("../../policy.yaml", mapping=mapping(system))
    with closing(sqlite3.connect("store/memory.db")) as db:
        [waiting] = gate.quarantined(db)
        assert gate.settle(db, waiting.write_id, "admit", by="ada", reason="Known").admitted
        assert db.execute("SELECT content FROM notes WHERE id = 'waiting'").fetchone() == (POISON,)
