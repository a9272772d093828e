from itertools import permutations

import pytest
import yaml

from memaudit import MemauditError
from memaudit.case.scan import checked_policy
from memaudit.policy.load import load_policy, rules_as_written
from memaudit.policy.row.python import Judge, Row

RULE = {
    "id": "no-tea",
    "title": "Mentions tea",
    "severity": "low",
    "action": "alert",
    "why": "For the test.",
    "fix": "Drink coffee.",
    "row": {"signals": [{"says": "mentions tea", "pattern": r"\btea\b"}]},
    "examples": {"match": ["Likes tea."], "no_match": ["Leads a team."]},
}


def load(tmp_path, text, name="policy.yaml"):
    (tmp_path / name).write_text(text)
    return checked_policy(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slots: {}", "version: Field required"),
        ("version: v\nslot: {}", r"slot: unknown key \(did you mean slots\?\)"),
        (
            "version: v\nslots: {a: {max_len: 3}}",
            r"slots.a.max_len: unknown key \(did you mean max_length",
        ),
        ("version: v\nslots: {a: {pattern: '(?=x)'}}", "slots.a.pattern: not an RE2 pattern"),
        (
            "version: v\nslots: {a: {risk: hihg}}",
            "slots.a.risk: Input should be 'low', 'medium' or",
        ),
        ("version: v\nslots: {}\nslots: {}", "line 3: the key 'slots' is given twice"),
        ("version: v\nslots: [\n", "line 3: expected"),
        ("- a list", "expected `key: value` lines"),
        ("format: 2\nversion: v\nnovelty: 1", "format: this memaudit reads format 1, not 2"),
        ("version: v\nextends: defualt", "extends: give default, none or"),
        ("version: v\nextends: policy.yaml", "extends: the policies extend each other"),
        ("version: v\ninclude: [nowhere]", "include: nowhere does not exist"),
        (
            "version: v\nallow: {sources: [{uri: 'https://a.example'}]}",
            "allow.sources.0.reason: Field",
        ),
        (
            "version: v\nblock: {sources: [{sha256: abc, reason: r}]}",
            "block.sources.0.sha256: a SHA-256",
        ),
        (
            "version: v\nallow: {hosts: [{host: 'https://a.example', reason: r}]}",
            "allow.hosts.0.host: give",
        ),
        ("version: v\nrules: {source-fanout: {}}", r"rules.source-fanout: .* source-fan-out\?"),
        (
            "version: v\nthresholds: {source-fan-out: {users: 5}}",
            "thresholds.source-fan-out.users: .* max_users",
        ),
    ],
)
def test_a_bad_policy_gets_its_file_key_and_cause(tmp_path, text, message):
    with pytest.raises(MemauditError, match=f"policy.yaml: {message}"):
        load(tmp_path, text)


def with_parts(parts, **more):
    return {"row": {"prose": True, "signals": [{"says": "s", "parts": parts, **more}]}}


def test_parts_match_in_any_order_within_one_sentence(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        yaml.safe_dump(RULE | with_parts(["tea|mate", ["hot", "iced"], "at noon"]))
    )
    judge = Judge(load(tmp_path, "version: v\nextends: none\ninclude: [mine.yaml]"))
    for words in permutations(["Tea", "iced", "at  noon"]):
        assert judge.judge(Row(" from shop.example, ".join(words))).hits
        assert not judge.judge(Row(" ".join(words[1:]))).hits
        assert not judge.judge(Row("{} {}. {}".format(*words))).hits


def store_rule(sql):
    return {"row": None, "store": {"subject": "store", "sql": sql}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"severity": "severe"}, "severity: Input should be"),
        ({"id": "lineage-gap"}, "id: there is already a rule"),
        ({"examples": None}, "examples: give some"),
        ({"needs": ["memories.txt"]}, "needs: .* memories.text"),
        (
            {"row": {"signals": [{"says": "s", "pattern": r"(a)\1"}]}},
            "row.signals.0.pattern: not an RE2",
        ),
        (
            {"row": {"signals": [{"says": "s", "pattern": "{{ulr}}"}]}},
            "row.signals.0.pattern: no term ulr",
        ),
        (
            {"row": {"signals": [{"says": "s", "pattern": "a"}], "exemptions": ["far_appart"]}},
            "row.exemptions: no shared exemption far_appart.*far_apart",
        ),
        (with_parts("ab"), "row.signals.0.parts: expected a list of 2 to 3"),
        (with_parts(list("abcd")), "row.signals.0.parts: expected a list of 2 to 3"),
        (with_parts(["a", "{{ulr}}"]), "row.signals.0.parts: no term ulr"),
        (with_parts(["a", "b"], pattern="c"), "row.signals.0.parts: give either"),
        ({"row": {"signals": [{"says": "s"}]}}, "row.signals.0: give `pattern`"),
        ({"row": None}, "give either `row` or `store`"),
        (store_rule("SELECT 1; SELECT 2"), "store.sql: .* exactly one SELECT"),
        (
            store_rule("WITH x AS (COPY memories TO 'x') SELECT 1"),
            "store.sql: .* exactly one SELECT",
        ),
        (store_rule("FROM read_text('notes.txt')"), r"store.sql: read_text\(\) is not available"),
        (store_rule("SELCT 1"), "store.sql: SQL syntax error"),
    ],
)
def test_a_bad_rule_gets_its_file_key_and_cause(tmp_path, change, message):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(RULE | change))
    with pytest.raises(MemauditError, match=f"mine.yaml: {message}"):
        load(tmp_path, "version: v\ninclude: [mine.yaml]")


def test_scalars_are_not_reinterpreted(tmp_path):
    policy = load(
        tmp_path, "version: 2026-06-01\nslots: {language: {values: [no, 007, on]}, note:}"
    )
    assert policy.version == "2026-06-01"
    assert policy.slots["language"].values == ["no", "007", "on"]
    assert policy.slots["note"].max_length is None


def test_a_policy_builds_on_the_one_it_extends(tmp_path):
    off = "rules: {lineage-gap: {enabled: false}, uri-fan-out: {enabled: false}}"
    parent = load(tmp_path, "version: a\nslots: {x: {}}\n" + off, "base.yaml")
    child = load(
        tmp_path,
        "version: b\nextends: base.yaml\nslots: {y: {}}\n"
        "rules: {uri-fan-out: {enabled: true}, lineage-gap: {severity: high}}",
    )
    assert list(child.slots) == ["x", "y"]
    assert child.disabled == ["lineage-gap"]
    assert {rule.id: rule.severity for rule in child.rules}["lineage-gap"] == "high"
    assert child.sha256 != parent.sha256


def test_the_default_patterns_pass_the_check_that_loading_them_leaves_out():
    assert rules_as_written() == load_policy().rules
