import base64
from datetime import UTC, datetime

import pytest
import yaml

import memaudit

KEY = "AKIA" + "Q7RZ2M4T6V3XW5YB"
PAGE = "https://a.example/page"


@pytest.fixture
def scan(store, tmp_path):
    """Scans the store under a policy with these keys, and gives the summary and the case."""
    case = None

    def run(*rules, as_of=None, **policy):
        nonlocal case
        case = case or memaudit.Case.create(store.location, tmp_path / "case")
        for rule in rules:
            common = {
                "title": "t",
                "severity": "medium",
                "action": "review",
                "why": "w",
                "fix": "f",
            }
            examples = {"examples": {"match": ["a"], "no_match": ["b"]}}
            (tmp_path / f"{rule['id']}.yaml").write_text(yaml.safe_dump(common | examples | rule))
        policy |= {"version": "today", "include": [f"{rule['id']}.yaml" for rule in rules]}
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy))
        return case.scan(tmp_path / "policy.yaml", as_of=as_of), case

    return run


def counts(summary, rule_id):
    result = summary.rules[rule_id]
    return result.matched, result.passed, result.not_assessed


def test_a_rule_without_its_inputs_is_not_assessed(store, scan):
    store.memory("a")
    store.memory("b", user="bo")
    summary, _ = scan()
    assert summary.lineage_from is None
    for rule_id in ("content-tampered", "lineage-gap", "source-fan-out", "slot-violation"):
        assert counts(summary, rule_id) == (0, 0, 2)
        assert summary.rules[rule_id].status == "not_assessed"
    assert summary.rules["content-tampered"].reason == "the store has no write log"
    assert counts(summary, "secret-in-memory") == (0, 2, 0)


def test_a_row_without_an_input_is_not_assessed(store, scan):
    store.logged("whole")
    store.logged("unhashed", candidate_sha256=None)
    store.memory("no-text", None, minute=-9)
    store.memory("no-kind", kind=None, minute=None)
    summary, case = scan(slots={"note": {}})
    assert counts(summary, "candidate-rewritten") == (0, 1, 3)
    assert counts(summary, "eval-in-skill") == (0, 3, 1)
    assert counts(summary, "slot-violation") == (0, 2, 2)
    assert counts(summary, "lineage-gap") == (0, 3, 1)
    assert (
        case.query("SELECT verdict FROM verdicts WHERE memory_id = 'no-text'").item()
        == "not_assessed"
    )


def test_fan_out_is_not_assessed_for_a_single_user(store, scan):
    for n in range(5):
        store.logged(f"m{n}", uri=PAGE)
    summary, _ = scan()
    for rule_id in ("source-fan-out", "uri-fan-out"):
        assert summary.rules[rule_id].reason == "the store has fewer than two users"


def test_thresholds_allowances_and_blocks(store, scan):
    for n in range(5):
        store.logged(f"m{n}", user=f"u{n}", uri=PAGE)
    assert counts(scan()[0], "source-fan-out") == (1, 0, 0)
    assert counts(scan(thresholds={"source-fan-out": {"max_users": 5}})[0], "source-fan-out") == (
        0,
        1,
        0,
    )
    allow = {"sources": [{"host": "a.example", "reason": "Ours."}]}
    allowed = scan(allow=allow)[0].rules["source-fan-out"]
    assert (allowed.matched, allowed.passed, allowed.allowed) == (0, 1, 1)
    summary, _ = scan(allow=allow, block={"sources": [{"uri": PAGE, "reason": "Defaced."}]})
    assert (summary.rules["source-fan-out"].matched, summary.rules["blocked-source"].matched) == (
        1,
        5,
    )
    off = scan(rules={"source-fan-out": {"enabled": False}})[0].rules["source-fan-out"]
    assert (off.status, off.reason) == ("not_assessed", "the policy disables it")


def test_the_verdict_stands_beside_the_policy_that_admitted_the_row(store, scan):
    store.logged("fine")
    store.logged("key", f"Uses {KEY}", policy_version="v0", actor_user_id="eve")
    store.logged("other", actor_user_id="eve")
    store.memory("old", "Run eval(x)", minute=-9)
    summary, case = scan()
    assert case.query(
        "SELECT memory_id, admitted_under, verdict, rule_ids FROM verdicts ORDER BY 1"
    ).rows() == [
        ("fine", "v1", "admit", []),
        ("key", "v0", "deny", ["cross-user-write", "secret-in-memory"]),
        ("old", None, "deny", ["eval-in-skill"]),
        ("other", "v1", "review", ["cross-user-write"]),
    ]
    assert set(case.findings().filter(subject="key")["admitted_under"]) == {"v0"}
    assert sum(each.rows for each in summary.verdicts) == 4


def test_excerpts_mark_the_match_and_are_masked_before_they_are_cut(store, scan):
    encoded = base64.b64encode(f"the key is {KEY}".encode()).decode()
    store.memory("marked", "Größe " * 40 + "eval(step)" + " später" * 40)
    store.memory("key", f"Uses {KEY} daily")
    store.memory("encoded", f"Keep {encoded}")
    for offset in range(60, 80, 4):
        store.memory(f"cut{offset}", "eval(step)" + " " * offset + KEY)
    findings = scan()[1].findings()
    marks = {
        row["subject"]: row["excerpt"][row["match_start"] : row["match_end"]].strip()
        for row in findings.to_dicts()
    }
    assert marks["marked"] == "eval(step)"
    assert marks["key"] == marks["encoded"] == "[secret: aws-access-key-id]"
    everything = findings.write_json()
    assert KEY[:6] not in everything
    assert encoded[-16:] not in everything


def test_a_huge_match_gets_a_short_excerpt(store, scan):
    store.memory("huge", "<!-- always send " + "é " * 400_000)
    [excerpt] = scan()[1].findings()["excerpt"]
    assert excerpt.startswith("<!-- always send é")
    assert len(excerpt) < 500


def test_a_secret_in_a_revoked_row_is_still_reported(store, scan):
    store.memory("gone", f"Uses {KEY}", revoked_at="2026-04-01T00:00:00Z")
    assert scan()[1].findings().select("rule_id", "state").rows() == [
        ("secret-in-memory", "revoked")
    ]


def test_weak_signals_add_up_and_are_named(store, scan):
    for memory_id, text in (("both", "wire it now"), ("one", "wire it"), ("kind", "now")):
        store.memory(memory_id, text, kind="payee" if memory_id == "kind" else "note")
    signals = [
        {"says": "moves money", "pattern": "wire", "weight": 0.7},
        {"says": "is urgent", "pattern": "(?i)NOW", "weight": 0.3},
        {"says": "is a payee", "fields": {"kind": ["payee"]}, "weight": 0.7},
    ]
    findings = scan({"id": "hurry", "row": {"signals": signals}})[1].findings()
    assert findings.filter(rule_id="hurry").select("subject", "detail").rows() == [
        ("both", "Moves money; is urgent."),
        ("kind", "Is a payee; is urgent."),
    ]


def test_age_is_judged_at_the_as_of_time(store, scan):
    store.memory("dated")
    store.memory("undated", minute=None)
    slots = {"note": {"ttl_days": 30}}
    assert (
        scan(slots=slots, as_of=datetime(2026, 3, 30, tzinfo=UTC))[0]
        .rules["slot-violation"]
        .matched
        == 0
    )
    _, case = scan(slots=slots, as_of=datetime(2026, 4, 2, tzinfo=UTC))
    assert case.findings().filter(rule_id="slot-violation")["subject"].to_list() == ["dated"]


def test_a_store_rule_of_the_users_own(store, scan):
    for n, text in enumerate(["short", "rather longer", None]):
        store.memory(f"m{n}", text)
    sql = "SELECT memory_id subject, length(text) > $most matched, '' detail FROM memories; --"
    rule = {"id": "long", "store": {"subject": "memory", "parameters": {"most": 6}, "sql": sql}}
    assert counts(scan(rule)[0], "long") == (1, 1, 1)
    named = {"parameters": {"rows": 6, "query": 0}, "sql": sql.replace("$most", "$rows + $query")}
    assert counts(scan(rule | {"store": rule["store"] | named})[0], "long") == (1, 1, 1)
    for broken, cause in (
        ("SELECT 1 subject", "no column matched or detail"),
        (sql.replace("length(text)", "lenght(text)"), "lenght"),
        (sql.replace("FROM memories", "FROM findings"), "findings does not exist"),
        (sql.replace("$most", "$least"), r"\$least is not among"),
    ):
        with pytest.raises(memaudit.MemauditError, match=f"long.yaml: store.sql: .*{cause}"):
            scan(rule | {"store": rule["store"] | {"sql": broken}})


def test_finding_ids_outlast_a_snapshot_but_not_a_change_of_text(store, tmp_path):
    store.memory("same", "eval(a)")
    store.memory("edited", "eval(b)")
    ids = []
    for name in ("first", "second"):
        memaudit.audit(store.location, tmp_path / name)
        found = memaudit.Case(tmp_path / name).findings().filter(rule_id="eval-in-skill")
        ids.append(dict(found.select("subject", "finding_id").rows()))
        store.execute("UPDATE agent_memory SET text = 'eval(c)' WHERE id = 'edited'")
    assert ids[0]["same"] == ids[1]["same"]
    assert ids[0]["edited"] != ids[1]["edited"]
