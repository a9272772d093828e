"""The examples in the manual are run, and its lists are checked against the product."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from docs.write_reference import PAGE, reference
from memaudit.cli import main
from memaudit.policy.load import load_policy
from memaudit.systems import built_in
from tests.support import require_program
from tests.support.cli import memaudit

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read(name):
    [page] = (ROOT / "docs").rglob(name)
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link within the project."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def type_in(line):
    program, *arguments = shlex.split(line, comments=True)
    if program != "memaudit":
        return subprocess.check_output(["sh", "-c", line], text=True)
    result = memaudit(*arguments)
    assert result.exit_code == int("# exits with 1" in line), result.output
    return result.stdout


def test_the_responders_guide_word_for_word(tmp_path, monkeypatch):
    require_program("sqlite3")
    monkeypatch.chdir(tmp_path)
    guide = read("responder/guide.md")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language == "sh":
            printed = "".join(map(type_in, block.splitlines())).splitlines()
        else:
            assert [line for line in block.splitlines() if line not in printed] == []
    assert any(line.startswith("The plan held") for line in printed)
    assert "The plan held." in Path("case/response.html").read_text(encoding="utf-8")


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
    assert [name for name in main.commands if f"`{name}`" not in commands] == []
    assert [rule.id for rule in load_policy().rules if f"`{rule.id}`" not in rules] == []


def test_the_map_names_every_package_and_no_other():
    source = ROOT / "memaudit"
    folders = {path.parent.relative_to(source) for path in source.glob("*/**/__init__.py")}
    # A system is a row of the systems page instead, so that adding one leaves the map alone.
    packages = {f"{folder.as_posix()}/" for folder in folders if folder.parent.name != "systems"}
    packages = {name for name in packages if name.count("/") <= 2}
    named = set()
    for package, rest in re.findall(r"^\| `(\w+/)` \|(.*)", read("code-map.md"), re.MULTILINE):
        named |= {package, *(package + part for part in re.findall(r"`(\w+/)`", rest))}
    assert named == packages


def test_every_system_has_a_row():
    rows = [line for line in read("systems.md").splitlines() if line.startswith("| [")]
    titles = [re.sub(r"[^a-z0-9]", "", row.split("|")[1].lower()) for row in rows]
    names = [system.package.rpartition(".")[2] for system in built_in()]
    assert [name for name in names if not any(name.replace("_", "") in t for t in titles)] == []


def test_the_index_lists_every_page():
    readme, index = ROOT / "README.md", ROOT / "docs/README.md"
    assert set(PAGES) - {path for path, _ in links(index)} == {readme, index}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [(path, name) for path, name in links(page) if name and name not in anchors(path)] == []
