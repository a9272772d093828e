"""What an auditor must be able to rely on: the policy, the results and the activity log."""

import json
import shutil

import polars as pl
import pytest

import memaudit
from tests.support.bags import members_of, relisted, rewrite, zipped
from tests.support.cli import memaudit as run
from tests.support.stores import Store

PASSWORD = "Kw4n" + "Tq81zzRv"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    store = Store(folder / "memory.db")
    store.logged("k", "Fine.")
    store.logged("p", f"The billing password is {PASSWORD}")
    store.execute("UPDATE agent_memory SET text = 'Edited.' WHERE id = 'k'")
    (folder / "policy.yaml").write_text("version: p1\nslots:\n  note: {max_length: 9}\n")
    memaudit.audit(store.location, folder / "case", policy=folder / "policy.yaml")
    return folder / "case"


@pytest.fixture
def case(audited, tmp_path):
    return memaudit.Case(shutil.copytree(audited, tmp_path / "case"))


def activity(case):
    return [json.loads(line) for line in (case.path / "activity.jsonl").read_text().splitlines()]


def drop_the_tampering(case):
    def drop(path):
        pl.read_parquet(path).filter(pl.col("rule_id") != "content-tampered").write_parquet(path)

    rewrite(case.path, "findings.parquet", drop)


def test_the_cases_own_policy_gives_the_same_scan(case):
    findings, summary = case.findings(), (case.path / "summary.json").read_text()
    assert {"slot-violation", "content-tampered"} <= set(findings["rule_id"])
    again = case.scan(policy=case.path / "policy.resolved.json")
    assert case.findings().equals(findings)
    assert again.policy_sha256 == json.loads(summary)["policy_sha256"]


def test_results_that_were_edited_after_the_seal_fail_its_digest(case, tmp_path):
    seal = case.seal(tmp_path / "case.zip")
    assert memaudit.verify(seal.path, seal.digest).ok
    drop_the_tampering(case)
    names = ("findings.parquet", "summary.json")
    edited = {f"data/{name}": (case.path / name).read_bytes() for name in names}
    forged = zipped(tmp_path / "forged.zip", relisted(members_of(seal.path) | edited))
    assert run("verify", forged, "--digest", seal.digest).exit_code == 1
    alone = run("verify", forged)
    assert (alone.exit_code, "only internal consistency" in alone.stdout) == (0, True)


def test_results_that_were_edited_before_the_seal_fail_a_second_scan(case, tmp_path):
    drop_the_tampering(case)
    said = run("verify", case.path, "--digest", case.digest).stdout
    assert "does not cover activity.jsonl, findings.parquet, policy.resolved.json" in said
    seal = case.seal(tmp_path / "case.zip")
    for path, digest in ((case.path, case.digest), (seal.path, seal.digest)):
        result = memaudit.verify(path, digest, reperform=True)
        [difference] = result.reperformance.differences
        assert not result.ok
        assert (difference.kind, difference.rule_id) == ("missing", "content-tampered")


def test_each_call_is_logged_once(case):
    case.findings()
    case.search("Edited", limit=3)
    run("search", case.path, "Edited")
    case.verify("0" * 64)
    with pytest.raises(memaudit.MemauditError):
        case.trace("nobody")
    log = activity(case)
    assert [(each["via"], each["command"][0], each["exit_status"]) for each in log] == [
        ("python", "audit", 0),
        ("python", "findings", 0),
        ("python", "search", 0),
        ("command line", "search", 0),
        ("python", "verify", 1),
        ("python", "trace", 2),
    ]
    assert log[2]["command"] == ["search", "text=Edited", "limit=3"]


def test_a_call_on_two_cases_is_logged_in_both(case, tmp_path):
    later = memaudit.Case(shutil.copytree(case.path, tmp_path / "later"))
    case.diff(later)
    assert activity(case)[-1] == activity(later)[-1]
    assert activity(later)[-1]["command"] == ["diff", f"later={later.path}"]


def test_the_log_keeps_no_secret(case, tmp_path):
    unknown = "Zd3s" + "Wo55yyNa"
    case.query(f"SELECT '{PASSWORD}'", show_secrets=True)
    case.search(unknown)
    with pytest.raises(memaudit.MemauditError):
        case.timeline(matches=[unknown, "Edited"])
    with pytest.raises(memaudit.MemauditError):
        case.scan(baseline=f"postgresql://ada:{unknown}@db.example/app")
    log = (case.path / "activity.jsonl").read_text()
    assert [log.count(each) for each in (PASSWORD, unknown, "db.example", "\n")] == [0, 0, 1, 5]


def test_a_log_that_is_a_link_or_cannot_be_written_is_left_alone(case, tmp_path):
    log, other = case.path / "activity.jsonl", tmp_path / "other"
    log.unlink()
    log.symlink_to(other)
    assert case.verify().ok
    assert not other.exists()
    log.unlink()
    log.mkdir()
    assert len(case.findings())
