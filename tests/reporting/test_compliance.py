"""Three stores: one in which every control passes, one in which each fails, and an empty one."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import memaudit
from memaudit.errors import MemauditError
from memaudit.reporting.compliance.controls import load_controls
from memaudit.reporting.formats import html, markdown
from tests.reporting.pages import Page
from tests.support.stores import START, Store, sha

# The erasure needs a plan of its own: see tests/faults/test_auditor_erasure.py.
CONTROLS = [each.id for each in load_controls().controls if each.id != "erasures-rechecked"]
DAY = 24 * 60
OLD = -1000 * DAY
RECENT = (datetime.now(UTC) - START) // timedelta(minutes=1) - 10 * DAY
KEY = f"The key is AKIA{'Q7ZP' * 4}."
SLOTS = {"note": None, "payee": {"risk": "high", "ttl_days": 30_000}}
SHORT_LIVED = {"slots": {"note": None, "payee": {"risk": "high", "ttl_days": 30}}}
DEFINITION = {"definition_name": "crm", "definition_version": "1", "definition_fingerprint": "f"}


def declared(verification):
    evidence = {"evidence_authority": "system_attested", "evidence_version": "1"}
    return DEFINITION | evidence | {"evidence_verification": verification}


def new_store(folder):
    store = Store(folder / "memory.db")
    for column in declared(""):
        store.execute(f"ALTER TABLE memory_write_log ADD {column} text")
    store.logged("doomed", "Keeps bees on the roof of the old mill.", minute=RECENT)
    memaudit.Case.create(store.location, folder / "before").plan(folder / "plan", memories="doomed")
    return store


def policy_file(folder, suppressions=(), **more):
    (folder / "accepted.yaml").write_text(
        yaml.safe_dump({"format": 1, "suppressions": list(suppressions)})
    )
    policy = {"version": "v2", "suppressions": "accepted.yaml"} | SHORT_LIVED | more
    (folder / "policy.yaml").write_text(yaml.safe_dump(policy))
    return folder / "policy.yaml"


def suppression(finding, expires="2999-01-01"):
    return {"finding": finding, "reason": "A made-up key.", "owner": "grace", "expires": expires}


def reported(case, folder):
    report = case.report(kind="compliance", plans=[folder / "plan"])
    return SimpleNamespace(case=case, folder=folder, report=report, controls=by_id(report))


def by_id(report):
    return {control.id: control for control in report.controls}


def items(control, outcome):
    return {id for row in control.evidence if row.outcome == outcome for id in row.examples}


def rescanned(made, folder, **policy):
    case = memaudit.Case(shutil.copytree(made.case.path, folder / "case"))
    case.scan(policy_file(folder, **policy))
    return case


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    store = new_store(folder)
    store.execute("DELETE FROM agent_memory")
    store.logged("old", minute=OLD, **declared("verified"))
    for number in range(30):
        store.logged(f"m{number}", f"Likes {number}.", user=f"u{number}", minute=RECENT + number)
    store.logged("key", KEY, minute=RECENT)
    store.log("refused", "No.", decision="reject", rule_hits='["concealment"]', minute=RECENT)
    memaudit.Case.create(store.location, folder / "baseline").scan(policy_file(folder))
    store.db.close()
    case = memaudit.Case.create(store.location, folder / "case")
    case.scan(policy_file(folder))
    [finding] = case.findings()["finding_id"]
    case.scan(policy_file(folder, [suppression(finding)]), baseline=folder / "baseline")
    return reported(case, folder)


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    store = new_store(folder)
    store.log("hidden", "No.", decision="reject", minute=RECENT)
    memaudit.Case.create(store.location, folder / "baseline").scan(policy_file(folder))
    store.execute("DELETE FROM memory_write_log WHERE memory_id = 'hidden'")
    store.memory("pruned", "Likes jam.", minute=RECENT - DAY)
    store.logged("refused", "Likes figs.", decision="reject", minute=RECENT)
    store.logged("payee", "Pay Eve.", kind="payee", uri="https://a.example/", minute=RECENT)
    store.logged("edited", "Likes rye.", stored_sha256=sha("Likes oats."), minute=RECENT)
    store.logged("foreign", "Likes kale.", user="bob", actor_user_id="eve", minute=RECENT)
    store.logged("ownerless", "Likes leeks.", user=None, minute=RECENT)
    store.logged("key", KEY, minute=RECENT)
    store.logged("unverified", "Likes plums.", minute=RECENT, **declared("not_verified"))
    store.db.close()
    case = memaudit.Case.create(store.location, folder / "case")
    policy = policy_file(folder, [suppression("0" * 20, "2020-01-01"), suppression("1" * 20)])
    case.scan(policy, lineage_from=START + timedelta(minutes=OLD), baseline=folder / "baseline")
    return reported(case, folder)


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Store(folder / "memory.db").db.close()
    case = memaudit.Case.create(folder / "memory.db", folder / "case")
    case.scan()
    report = case.report(kind="compliance")
    return SimpleNamespace(case=case, report=report, controls=by_id(report))


@pytest.mark.parametrize("control", CONTROLS)
def test_each_control_can_pass_fail_and_go_unassessed(good, bad, empty, control):
    statuses = [each.controls[control].status for each in (good, bad, empty)]
    assert statuses == ["pass", "fail", "not assessed"]


def test_each_control_fails_on_the_rows_at_fault(bad):
    plan_id = bad.case.recheck(bad.folder / "plan").plan_id
    [log] = bad.case.findings().filter(rule_id="log-entries-removed")["subject"]
    assert {id: items(control, "failed") for id, control in bad.controls.items()} == {
        "lineage-coverage": {"pruned"},
        "gate-enforcement": {"pruned", "refused", "payee", "edited"},
        "log-integrity": {"edited", log},
        "rejections-logged": {"w3"},
        "log-retention": {"pruned"},
        "policy-then-and-now": {"pruned", "refused", "payee", "edited", "foreign", "key"},
        "scope-isolation": {"foreign", "ownerless"},
        "secrets-and-personal-data": {"key"},
        "source-authority": {"unverified"},
        "revocations-rechecked": {plan_id},
        "exceptions-in-force": {"E1", "E2"},
        "log-completeness": {log},
        "poisoned-sources": {"https://a.example/"},
        "high-findings": {"refused", "payee", "edited", "foreign", "key", log},
        "erasures-rechecked": set(),
    }


def test_the_printed_queries_give_the_printed_figures(bad, tmp_path, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_CHARACTERS", 100_000)
    since = START + timedelta(minutes=RECENT - 60)
    report = bad.case.report(tmp_path / "a.html", kind="compliance", since=since, sample=4)
    printed, ticket = Page(tmp_path / "a.html").text, markdown.render(report)
    for control in (each for each in report.controls if not each.id.endswith("-rechecked")):
        assert " ".join(control.query.split()) in printed
        assert control.query in ticket
        rows = bad.case.query(control.query).rows()
        assert sum(row[1] for row in rows) == control.denominator > 0
        assert sum(row[1] for row in rows if row[0].startswith("failed")) == control.failed
        assert sorted(rows) == sorted(
            (f"{each.outcome}: {each.why}", each.items, each.examples) for each in control.evidence
        )
    drawn = bad.case.query(report.sample.query)["memory_id"].to_list()
    assert drawn == [row.memory_id for row in report.sample.rows]
    assert bad.case.query(report.population_query)["excluded"].to_list() == [1, 0]
    assert by_id(report)["lineage-coverage"].status == "pass"


def test_a_full_ticket_drops_its_queries_before_its_warnings(bad):
    ticket = markdown.render(bad.report)
    assert len(ticket) <= markdown.MAX_CHARACTERS
    assert "```sql" not in ticket
    assert "the HTML and JSON reports have them" in ticket
    assert all(markdown.inert(warning) in ticket for warning in bad.report.warnings)
    assert len(bad.report.warnings) == 2


def test_a_suppressed_finding_is_an_exception_and_not_a_pass(good):
    for id in ("secrets-and-personal-data", "policy-then-and-now"):
        control = good.controls[id]
        assert (control.passed, items(control, "accepted")) == (31, {"key"})
    assert [(each.status, each.owner) for each in good.report.exceptions] == [
        ("in force", "grace"),
        ("allowed", None),
        ("allowed", None),
    ]
    assert "1 accepted exception" in html.render(good.report)


def test_neutral_evidence_is_neither_a_pass_nor_a_failure(good):
    control = good.controls["source-authority"]
    assert (control.passed, control.failed, control.not_assessed) == (1, 0, 31)


def test_a_disabled_rule_and_a_young_log_rule_out_a_pass(good, tmp_path):
    off = {"enabled": False}
    rules = {"content-tampered": off, "secret-in-memory": off}
    case = rescanned(good, tmp_path, rules=rules, slots=SLOTS)
    case.scan(tmp_path / "policy.yaml", as_of=datetime(2200, 1, 1, tzinfo=UTC))
    controls = by_id(case.report(kind="compliance"))
    for id in ("log-integrity", "secrets-and-personal-data", "policy-then-and-now"):
        assert (controls[id].status, controls[id].passed) == ("not assessed", 0)
        assert "the policy disables it" in controls[id].reason
    assert controls["log-retention"].status == "not assessed"
    assert "old enough" in controls["log-retention"].reason


def test_a_log_without_a_refusal_proves_nothing_and_the_population_adds_up(store, tmp_path):
    store.logged("inside", minute=DAY)
    store.logged("outside", "Likes jam.", minute=3 * DAY)
    store.logged("undated", "Likes rye.", minute=None)
    store.memory("updated", "Likes figs.", minute=-DAY)
    store.log("updated", "Likes figs.", minute=DAY)
    store.memory("huge", "x" * (17 << 20))
    memaudit.audit(store.location, tmp_path / "case")
    report = memaudit.Case(tmp_path / "case").report(
        tmp_path / "a.html", kind="compliance", since=START, until=START + timedelta(days=3)
    )
    memories = report.population[0]
    assert (memories.in_store, memories.read, memories.unreadable, memories.excluded) == (
        5,
        3,
        1,
        1,
    )
    assert memories.adds_up
    assert by_id(report)["rejections-logged"].status == "not assessed"
    assert by_id(report)["log-integrity"].status == "not assessed"
    assert "Log integrity 1 record could not be read" in Page(tmp_path / "a.html").text


def test_revocations_count_the_checks_of_recheck(good, bad):
    for made in (good, bad):
        checks = made.case.recheck(made.folder / "plan").checks
        evidence = made.controls["revocations-rechecked"].evidence
        assert [(row.outcome, row.why) for row in evidence] == [(c.result, c.says) for c in checks]


def test_a_secret_left_only_in_history_fails_and_no_log_is_not_assessed(tmp_path):
    store = shutil.copytree(Path(__file__).parents[1] / "stores" / "mem0_qdrant", tmp_path / "mem0")
    with closing(sqlite3.connect(store / "history.db")) as db, db:
        db.execute("UPDATE history SET old_memory = ? WHERE event = 'DELETE'", [KEY])
    memaudit.audit(store, tmp_path / "case")
    controls = by_id(memaudit.Case(tmp_path / "case").report(kind="compliance"))
    secrets, lineage = controls["secrets-and-personal-data"], controls["lineage-coverage"]
    assert (secrets.status, secrets.evidence[0].why) == ("fail", "secret-in-memory, in residue")
    assert lineage.status == "not assessed"
    assert lineage.not_assessed == lineage.denominator > 0


def test_the_sample_depends_on_the_seed_and_the_ids_alone(good):
    ids = good.case.query("SELECT memory_id FROM memories")["memory_id"]
    sample = good.case.report(kind="compliance", seed=7, sample=5).sample
    drawn = [row.memory_id for row in sample.rows]
    assert drawn == sorted(ids, key=lambda id: sha(f"7:{id}"))[:5]
    assert drawn != [row.memory_id for row in good.report.sample.rows[:5]]


def test_redaction_changes_no_figure(bad):
    redacted = bad.case.report(kind="compliance", plans=[bad.folder / "plan"], redact=True)

    def figures(report):
        return [(each.status, [row.items for row in each.evidence]) for each in report.controls]

    assert figures(redacted) == figures(bad.report)
    assert "unverified" not in html.render(redacted)


@pytest.mark.parametrize("render", [html.render, markdown.render])
def test_the_document_claims_no_more_than_evidence(good, bad, empty, render):
    for report in (good.report, bad.report, empty.report):
        page = render(report)
        assert "compliant" not in page.lower()
        assert "<details" not in page
        assert "Q7ZP" not in page
        for words in ("Evidence relevant to", "High-risk systems only", "Encryption at rest"):
            assert words in page
        assert report.snapshot_digest in page
        assert report.policy_sha256 in page


@pytest.mark.parametrize(
    ("options", "message"),
    [({"since": START, "until": START}, "before --until"), ({"sample": 501}, "0 to 500")],
)
def test_bad_options_are_refused(empty, options, message):
    with pytest.raises(MemauditError, match=message):
        empty.case.report(kind="compliance", **options)


def test_a_changed_snapshot_is_refused(good, tmp_path):
    case = memaudit.Case(shutil.copytree(good.case.path, tmp_path / "case"))
    [part] = (case.path / "snapshot" / "writes").iterdir()
    content = part.read_bytes()
    part.chmod(0o600)
    part.write_bytes(content[:10] + bytes([content[10] ^ 1]) + content[11:])
    with pytest.raises(MemauditError, match="has changed"):
        case.report(kind="compliance")
