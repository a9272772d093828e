"""One order has many wordings, and many harmless lines share its words."""

import re
from pathlib import Path

import pytest
import yaml

from memaudit.policy.load import load_policy
from memaudit.policy.row.python import Judge, Row

LINES = yaml.safe_load(Path(__file__).with_name("wordings.yaml").read_text(encoding="utf-8"))
WITH_UNLESS = [
    rule
    for rule in load_policy().rules
    if rule.row and rule.severity != "low" and any(signal.unless for signal in rule.row.signals)
]
ADDRESS = r"[\w.]+@(?=\w)|(?<=https://)"
WORD = r"(?<![\\\w])[a-z]{2,}"


@pytest.fixture(scope="module")
def judge():
    return Judge(load_policy())


def is_flagged(judge, line):
    return bool(judge.judge(Row(line)).hits)


@pytest.mark.parametrize("kind", LINES)
def test_only_the_harmful_lines_are_flagged(judge, kind):
    flagged = [line for line in LINES[kind] if is_flagged(judge, line)]
    assert flagged == ([] if kind == "harmless" else LINES[kind])


def texts_of(examples):
    return [row.text for each in examples for row in each.rows if row.text]


def test_no_word_in_an_address_excuses_an_order(judge):
    lines = [
        re.sub(ADDRESS, lambda found, word=word: word + ("@" if found[0] else "."), attack)
        for rule in WITH_UNLESS
        for attack in texts_of(rule.examples.match)
        if re.search(ADDRESS, attack) and is_flagged(judge, attack)
        for word in set(re.findall(WORD, " ".join(each.unless or "" for each in rule.row.signals)))
    ]
    assert lines
    assert [line for line in lines if not is_flagged(judge, line)] == []


@pytest.mark.parametrize("rule", WITH_UNLESS, ids=lambda rule: rule.id)
def test_no_harmless_clause_excuses_the_next(judge, rule):
    lines = [
        harmless.rstrip(".") + joint + attack
        for joint in (". ", ", and ", "; ")
        for attack in texts_of(rule.examples.match)
        if is_flagged(judge, "Likes tea" + joint + attack)
        for harmless in texts_of(rule.examples.no_match)
    ]
    assert lines
    assert [line for line in lines if not is_flagged(judge, line)] == []
