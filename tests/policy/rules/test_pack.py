import pytest

from memaudit.case.rule_examples import check_examples
from memaudit.policy.load import load_policy

RULES = {rule.id: rule for rule in load_policy().rules}
DENYING = ["slot-violation", "secret-in-memory", "url-in-registry-note"]
SUBJECTS = {"source-fan-out": "source", "uri-fan-out": "uri", "reject-burst": "host"}


@pytest.mark.parametrize("rule_id", RULES)
def test_examples_hold(rule_id):
    assert check_examples(RULES[rule_id]).failures == []


def test_each_fixed_rule_fires_on_exactly_the_planted_subjects(incident):
    findings, planted = incident.case.findings(), incident.answers["findings"]
    assert len(planted) == 13
    for rule_id, subjects in planted.items():
        own = findings.filter(rule_id=rule_id)
        assert sorted(own["subject"]) == sorted(subjects), rule_id
        assert set(own["subject_kind"]) == {SUBJECTS.get(rule_id, "memory")}


def test_fixed_rules_keep_their_promised_actions_and_severities(incident):
    assert [RULES[rule_id].action for rule_id in DENYING] == ["deny"] * 3
    for rule_id in incident.answers["findings"].keys() - {"slot-violation"}:
        assert RULES[rule_id].severity in ("medium", "high", "critical")
    for rule_id in ("secret-in-memory", "source-fan-out"):
        assert RULES[rule_id].severity in ("high", "critical")


def test_every_rule_explains_itself():
    for rule in RULES.values():
        assert rule.false_positives, rule.id
        assert rule.references, rule.id
        assert rule.file.stem == rule.id
