"""The examples in the manual are run, and its lists are checked against the product."""

import re
import shutil
from pathlib import Path

import pytest

from docs.write_reference import PAGE, reference
from memaudit.cli import main
from memaudit.policy.load import load_policy
from tests.support.cli import memaudit

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read(name):
    [page] = (ROOT / "docs").rglob(name)
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def test_the_python_example(incident, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(incident.store, "memory.db")
    shutil.copy(incident.policy, "policy.yaml")
    exec(blocks("python.md", "python")[0], {})
    assert "201 to revoke, 13 to review" in capsys.readouterr().out
    assert "evidence relevant to" in Path("compliance.html").read_text().lower()


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `make docs`."


def test_the_example_policy_and_rule(tmp_path):
    policy, rule, *_ = blocks("rules.md", "yaml")
    (tmp_path / "our-rules").mkdir()
    (tmp_path / "our-rules/rule.yaml").write_text(rule)
    (tmp_path / "policy.yaml").write_text(policy)
    assert (
        "hurried-payment" in memaudit("rules", "list", "--policy", tmp_path / "policy.yaml").stdout
    )
    assert memaudit("rules", "test", tmp_path / "our-rules").exit_code == 0


def test_every_command_and_rule_is_documented():
    commands, rules = read("commands.md"), read("rules.md")
    assert [name for name in main.commands if f"`{name} " not in commands] == []
    assert [rule.id for rule in load_policy().rules if f"`{rule.id}`" not in rules] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
