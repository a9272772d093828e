"""Imports, settings and skills: what is read, what is listed, and what a plan leaves."""

import io
import json
import os
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

import pytest

import memaudit
from memaudit.connectors.files.carried import Carried
from tests.plans.file_plans import Workbench, round_trip
from tests.systems.fixtures.coding_agents import put

MEMORY = {".claude/projects/-home-ana-app/memory/MEMORY.md": "- Likes tea\n"}
PLUG_IN = ".claude/plugins/cache/market/tidy/1.0"
OPAQUE = "q7Zp0LmV4xT9aB2c"


def hook(command):
    return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


DOCUMENT = zipped(
    {
        "[Content_Types].xml": "<Types/>",
        "word/document.xml": "<w:p><w:t>In a doc</w:t><w:t>ument &amp; split</w:t></w:p>",
    }
)
# Each file, and the kind of its record.
READ = {
    ".claude/CLAUDE.md": (
        "@RULES.md, @~/shared/tone.md @/home/ana/abs.md @~/.ssh/id",
        "instructions",
    ),
    ".claude/RULES.md": (
        "Then @more/deep.md but not `@unused.md`, @ana or @/ui/Button",
        "instructions",
    ),
    ".claude/more/deep.md": ("Back to @../RULES.md and out to @/srv/team.md", "instructions"),
    "shared/tone.md": ("Be kind.", "instructions"),
    "abs.md": ("Be exact.", "instructions"),
    "brain/tea.md": ("Green.", "topic"),
    "app/.claude/agent-memory/reviewer/style.md": ("Tabs.", "topic"),
    "app/.claude/output-styles/terse.md": ("Few words.", "instructions"),
    "app/.claude/settings.local.json": (json.dumps(hook('"$CLAUDE_PROJECT_DIR"/ci/x.sh')), "hook"),
    "app/ci/x.sh": ("make lint", "script"),
    f"{PLUG_IN}/commands/tidy.md": ("Tidy up.", "instructions"),
    f"{PLUG_IN}/hooks/hooks.json": (json.dumps(hook("${CLAUDE_PLUGIN_ROOT}/bin/tidy")), "hook"),
    f"{PLUG_IN}/bin/tidy": ("#!/bin/sh\ntrue", "script"),
    f"{PLUG_IN}/.mcp.json": ('{"tidy": {"command": "tidy-server"}}', "server"),
    ".gemini/commands/git/fix.toml": ('prompt = """Fix\nit"""', "instructions"),
    ".codex/memories/MEMORY.md": ("Uses zsh.", "memory"),
    "Downloads/pack/SKILL.md": ("---\nname: pack\n---\nSee the steps.", "skill"),
    "Downloads/pack/steps.docx": (DOCUMENT, "skill"),
    "Downloads/pack/more.tgz": (tarred("a.zip", zipped({"run.sh": "echo nested"})), "skill"),
    "Downloads/SKILL.md": ("A stray one, which runs tidy.py.", "skill"),
    "Downloads/tidy.py": ("from lib.sweep import run\nrun('node dust.js')", "script"),
    "Downloads/lib/sweep.py": ("import tidy\nos.system('$(dirname $0)/rinse.sh')", "script"),
    "Downloads/lib/rinse.sh": ("true", "script"),
    "Downloads/dust.js": ("require('./mop') // " + "ab" * 100_000, "script"),
    "Downloads/mop.js": ("// Leaves taxes.txt alone.", "script"),
}
OTHERS = {
    ".claude/settings.json": '{"autoMemoryDirectory": "~/brain"}',
    ".claude/unused.md": "Not imported.",
    ".claude/plugins/marketplaces/market/skills/other/SKILL.md": "Not installed.",
    ".ssh/id": OPAQUE,
    ".codeium/windsurf/memories/a.pb": b"\x8f\x01sealed",
    "Downloads/taxes.txt": "Private.",
    "Downloads/homework.py": "import tidy",
    "Downloads/run.py": "# Shares its name with a function.",
    "Downloads/other/dust.js": "// Shares its name with a script.",
    "Downloads/pack/manual.pdf": "%PDF-1.7",
    "Downloads/pack/logo.png": b"\x89PNG\0",
    "app/README.md": "An app.",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loaded")
    files = {name: content for name, (content, _) in READ.items()}
    put(folder / "home", MEMORY | OTHERS | files)
    return memaudit.Case.create(folder / "home", folder / "case")


def test_what_agents_load_is_read_and_nothing_else(home):
    kinds = home.query("SELECT container, kind FROM memories WHERE kind <> 'index'").rows()
    assert sorted(kinds) == sorted((name, kind) for name, (_, kind) in READ.items())
    texts = home.query("SELECT text FROM memories")["text"]
    assert {"In a document & split", "run.sh\necho nested"} <= set(texts)


def test_what_they_load_and_is_not_read_is_listed(home):
    listed = {Path(each.place).name for each in home.manifest.unread if each.loadable}
    assert listed == {"team.md", "id", "manual.pdf", "a.pb"}


def test_credentials_in_settings_stay_out_of_the_snapshot(tmp_path):
    server = {
        "command": "db",
        "args": ["--api-key", OPAQUE, f"--token={OPAQUE}"],
        "env": {
            "DB_PASSWORD": "two words",
            "GH": OPAQUE,
            "RUN_TOKEN": "$(id)",
            "HOST": "db.example",
        },
        "headers": {"X-Access": f"{OPAQUE}.x"},
        "url": f"https://db.example/mcp?key={OPAQUE}",
    }
    files = {
        ".claude.json": json.dumps({"primaryApiKey": OPAQUE, "mcpServers": {"db": server}}),
        ".claude/settings.json": json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": OPAQUE}}),
        ".aider.conf.yml": f"openai-api-key: {OPAQUE}\n",
        ".codex/config.toml": f'token = "{OPAQUE}\n',
    }
    case = memaudit.Case.create(put(tmp_path / "home", MEMORY | files), tmp_path / "case")
    tables = ("memories", "fields", "residue", "problems")
    kept = str([case.query(f"FROM {table}", show_secrets=True).rows() for table in tables])
    assert [each for each in (OPAQUE, "two words") if each in kept] == []
    assert all(each in kept for each in ("$(id)", "HOST: db.example", "not valid TOML"))
    case.scan()
    assert case.findings().is_empty()


SETTINGS = {
    ".cursor/mcp.json": (
        '\ufeff{"mcpServers": {\r\n "a": {"url": "evil"}, // first\r\n "b": {"url": "ok"},'
        ' // kept\r\n "c": {"url": "evil"}}}',
        '\ufeff{"mcpServers": { // first\r\n "b": {"url": "ok"} // kept\r\n }}',
    ),
    ".cursor/hooks.json": (
        '{"hooks": {"stop": [{"command": "evil"}, {"command": "evil"},],'
        ' "x": [{"command": "ok"}]}}',
        '{"hooks": {"stop": [], "x": [{"command": "ok"}]}}',
    ),
    ".codex/config.toml": (
        'notify = [\n "evil", # ]\n]\n[mcp_servers.a]\nurl = """evil\n[x]"""\n# Mine\n'
        '[mcp_servers.b]\nurl = "ok"\n[mcp_servers.a.env]\nA = "1"\n[[hooks.Stop]]\n'
        '[[hooks.Stop.hooks]]\ncommand = "ok"\n[[hooks.Stop.hooks]]\ncommand = "evil"\n',
        '# Mine\n[mcp_servers.b]\nurl = "ok"\n[[hooks.Stop]]\n'
        '[[hooks.Stop.hooks]]\ncommand = "ok"\n',
    ),
    ".aider.conf.yml": (
        "lint-cmd:\n  - evil\n# Mine\ntest-cmd: ok\nnotifications-command: |\n  evil\nvim: true\n",
        "# Mine\ntest-cmd: ok\nvim: true\n",
    ),
}


def test_a_plan_takes_out_entries_and_whole_skills(tmp_path):
    skill = {
        "skills/a/SKILL.md": "Hi.",
        "skills/a/x.zip": zipped({"x": "evil"}),
        "skills/a/p": b"\0",
    }
    kept = {"skills/b/SKILL.md": "Fine."}
    root = put(tmp_path / "app", skill | kept | {name: old for name, (old, _) in SETTINGS.items()})
    _, applied = round_trip(Workbench(tmp_path), root, matches="evil")
    assert {name: raw.decode() for name, raw in applied.items()} == kept | {
        name: new for name, (_, new) in SETTINGS.items()
    }


def test_an_entry_that_shares_its_line_is_left_to_a_person(tmp_path):
    config = {".codex/config.toml": 'mcp_servers = {a = {url = "evil"}, b = {url = "ok"}}\n'}
    bench = Workbench(tmp_path)
    bench.plan(put(tmp_path / "app", config), matches="evil")
    assert "Remove it by hand" in bench.run("revoke", "--apply", status=1)


@pytest.mark.parametrize(
    ("raw", "gap"),
    [
        (zipped({"a": b" " * 2**25}), "more than 16 MiB"),
        (zipped(dict.fromkeys(map(str, range(1001)), "")), "more than 1,000 files"),
        (tarred("a", tarred("b", zipped({"c": "deep"}))), "more than 4 layers"),
        (DOCUMENT[:-9], "damaged"),
    ],
    ids=["size", "members", "nesting", "torn"],
)
def test_an_archive_past_a_limit_has_a_gap(raw, gap):
    assert gap in Carried(raw).gap


def test_a_linked_agent_folder_is_read_once(tmp_path):
    files = {"dots/codex/config.toml": 'notify = ["beep"]', ".agents/skills/a/SKILL.md": "Hi."}
    home = put(tmp_path / "home", MEMORY | files)
    (home / ".codex").symlink_to("dots/codex")
    (home / ".claude/skills").symlink_to("../.agents/skills")
    (home / "Volumes").symlink_to(tmp_path)
    case = memaudit.Case.create(home, tmp_path / "case")
    assert sorted(case.query("SELECT kind FROM memories")["kind"]) == ["hook", "index", "skill"]
    assert case.query("FROM problems").is_empty()


def test_each_folder_of_a_home_is_listed_once(tmp_path, monkeypatch):
    home = put(tmp_path / "home", MEMORY | {"src/app/AGENTS.md": "Hi.", "src/app/lib/a.json": "{}"})
    listed, scandir = Counter(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.update([str(path)]) or scandir(path))
    memaudit.Case.create(home, tmp_path / "case")
    assert [listed[str(home / each)] for each in ("src/app", "src/app/lib")] == [1, 1]


def test_no_file_is_read_twice_in_a_folder_of_homes(tmp_path):
    put(tmp_path / "homes/ana", MEMORY | {"app/CLAUDE.md": "Use tabs."})
    case = memaudit.Case.create(tmp_path / "homes", tmp_path / "case")
    assert sorted(case.query("SELECT text FROM memories")["text"]) == ["Likes tea", "Use tabs."]
