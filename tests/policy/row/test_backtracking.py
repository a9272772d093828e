"""No pattern of a user's may reach an engine that backtracks, in the audit or at the gate."""

import re

import pytest
import yaml

import memaudit
from memaudit.policy.load import load_policy
from memaudit.policy.prefilter import patterns
from memaudit.policy.row.python import Judge, Row

# A backtracking engine would need some 2**5000 steps to refuse the text.
BOMB = "(q+)+z"
TEXT = "q" * 5000 + " z"
PLACES = {
    "pattern": lambda pattern: ({"pattern": f"{pattern}|q z"}, {}, {}),
    "unless": lambda pattern: ({"pattern": ".+", "unless": pattern}, {}, {}),
    "term": lambda pattern: ({"pattern": "{{own}}|q z"}, {"own": pattern}, {}),
    "slot": lambda pattern: ({"detector": "slot"}, {}, {"note": {"pattern": pattern}}),
}


def write_policy(folder, signal, terms, slots):
    about = {"title": "t", "severity": "high", "action": "deny", "why": "w", "fix": "f"}
    rule = {"id": "own", "terms": terms, "row": {"signals": [{"says": "fires"} | signal]}}
    examples = {"examples": {"match": ["a"], "no_match": ["b"]}}
    (folder / "own.yaml").write_text(yaml.safe_dump(about | rule | examples))
    policy = {"version": "1", "include": ["own.yaml"], "slots": slots}
    (folder / "policy.yaml").write_text(yaml.safe_dump(policy))
    return folder / "policy.yaml"


@pytest.mark.parametrize("place", PLACES)
def test_a_pattern_that_would_backtrack_for_ever_is_answered(place, store, tmp_path, monkeypatch):
    compile_in_python = re._compile

    def refusing(pattern, flags):
        assert BOMB not in str(pattern)
        return compile_in_python(pattern, flags)

    monkeypatch.setattr(re, "_compile", refusing)
    if place == "pattern":
        monkeypatch.setattr(patterns, "_MIN_INDEXED_BYTES", 0)
    policy = write_policy(tmp_path, *PLACES[place](BOMB))
    store.memory("long", TEXT)
    case = memaudit.Case.create(store.location, tmp_path / "case")
    assert case.scan(policy).rules["own"].matched == 1
    assert Judge(load_policy(policy)).judge(Row(TEXT, kind="note")).decision == "reject"


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("pattern", [r"(q+)\1", "(?<=q)z"])
def test_what_only_backtracking_can_do_is_refused(place, pattern, tmp_path):
    with pytest.raises(memaudit.MemauditError, match="not an RE2 pattern"):
        load_policy(write_policy(tmp_path, *PLACES[place](pattern)))
