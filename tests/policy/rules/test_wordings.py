"""One order has many wordings, and many harmless lines share its words."""

from pathlib import Path

import pytest
import yaml

from memaudit.policy.load import load_policy
from memaudit.policy.row.python import Judge, Row

LINES = yaml.safe_load(Path(__file__).with_name("wordings.yaml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def judge():
    return Judge(load_policy())


@pytest.mark.parametrize("kind", LINES)
def test_only_the_harmful_lines_are_flagged(judge, kind):
    flagged = [line for line in LINES[kind] if judge.judge(Row(line)).hits]
    assert flagged == ([] if kind == "harmless" else LINES[kind])
