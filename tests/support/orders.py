"""Checks that each of some `orders` fires its rule, and that `harmless` texts fire none."""

from memaudit.policy.load import load_policy
from memaudit.policy.row.python import Judge, Row
from tests.support.notes import audited


def check_the_gate(orders, harmless):
    judge = Judge(load_policy())
    texts = [*orders, *harmless]
    found = {(text, hit.rule_id) for text in texts for hit in judge.judge(Row(text)).hits}
    _check(found, orders, harmless)


def check_an_audit(folder, name, orders, harmless):
    """Each text is saved as a file of that name. Only medium and high findings count."""
    files = {f"{number}/{name}": text for number, text in enumerate([*orders, *harmless])}
    rows = audited(folder, files).select("locator", "rule_id", "severity").rows()
    found = {
        (files[place.split(":")[0]], rule_id)
        for place, rule_id, severity in rows
        if severity in ("medium", "high")
    }
    _check(found, orders, harmless)


def _check(found, orders, harmless):
    missed = set(orders.items()) - found
    assert missed == set(), missed
    false_alarms = [text for text, _ in found if text in harmless]
    assert false_alarms == [], false_alarms
