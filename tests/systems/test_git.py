import os
import subprocess

import pytest

from memaudit import Case
from memaudit.connectors.history.git import commits, repository
from tests.support import require_program
from tests.support.cli import memaudit


def git(root, *arguments, by="rui", day=1):
    require_program("git")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        environment[f"GIT_{role}_NAME"] = by
        environment[f"GIT_{role}_EMAIL"] = f"{by}@a.example"
        environment[f"GIT_{role}_DATE"] = f"2024-03-{day:02}T12:00:00Z"
    command = ["git", *map(str, arguments)]
    done = subprocess.run(command, cwd=root, env=environment, check=True, capture_output=True)
    return done.stdout.decode().strip()


def commit(root, files, **who):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    git(root, "add", ".")
    git(root, "commit", "-m", "Change", **who)
    return git(root, "rev-parse", "HEAD")


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "repo"
    git(tmp_path, "init", "-b", "main", root)
    commit(root, {"notes/a.md": "- First\n- Gone\n", "notes/HANDOFF.md": "Next", "b.md": "Out"})
    commit(root, {"notes/a.md": "- First\n- Second\n", "b.md": "Side"}, by="noor", day=2)
    return root


def authors(case):
    query = "SELECT text, actor_user_id FROM memories JOIN writes USING (memory_id)"
    return {text: actor.split()[0] for text, actor in case.query(query).rows()}


def notices(case):
    return (case.path / "snapshot" / "manifest.json").read_text()


def test_commits_become_writes_and_removed_entries_residue(root, tmp_path):
    git(root, "checkout", "-b", "side")
    added = commit(root, {"notes/a.md": "- First\n- Second\n- Third\n"}, by="eva", day=3)
    git(root, "checkout", "main")
    git(root, "merge", "--no-ff", "side", "-m", "Merge", by="merger", day=4)
    commit(root, {"notes/a.md": "- First\n- Third\n"}, day=5)
    git(root, "gc")
    (root / "notes/a.md").write_text("- First\n- Second\n- Third\n- New\n")
    case = Case.create(root / "notes", tmp_path / "case")
    assert authors(case) == {"First": "rui", "Next": "rui", "Third": "eva"}
    assert case.query("SELECT text, place FROM residue").rows() == [("Gone", "git")]
    assert case.scan().lineage_from is None
    [(third,)] = case.query("SELECT memory_id FROM memories WHERE text = 'Third'").rows()
    found = case.trace(third)
    assert f"commit {added[:12]}, which names eva" in found.conclusion
    assert (found.coverage, found.source.grade) == ("undated", "unknown")
    stale = case.query("SELECT detail FROM findings WHERE rule_id = 'stale-handoff'").rows()
    assert stale == [("Commits since this file last changed on 2024-03-01: 4.",)]
    assert "gate" not in memaudit("trace", case.path, third).stdout


def test_nothing_configured_runs_and_nothing_changes(root, tmp_path):
    program = tmp_path / "mark"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    blob = git(root, "rev-parse", "HEAD~:b.md")
    (root / ".git/objects" / blob[:2] / blob[2:]).unlink()  # Would be fetched lazily.
    (root / ".gitattributes").write_text("* filter=x diff=x\n")
    (root / ".git/hooks").mkdir(exist_ok=True)
    for hook in ("reference-transaction", "post-index-change"):
        (root / ".git/hooks" / hook).symlink_to(program)
    settings = {"remote.origin.url": tmp_path, "remote.origin.promisor": "true"}
    for key in ("core.pager", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
        settings[key] = program
    settings |= {"remote.origin.uploadpack": program, "core.fsmonitor": program}
    for key, value in settings.items():
        git(root, "config", key, value)

    def state():
        return {path: path.lstat()[6:9:2] for path in (root / ".git").rglob("*")}

    before = state()
    case = Case.create(root, tmp_path / "case")
    assert (state(), (tmp_path / "ran").exists()) == (before, False)
    assert authors(case) == {"First": "rui", "Next": "rui", "Second": "noor"}
    assert "a version of b.md is missing" in notices(case)


def test_a_shallow_clone_blames_nobody(root, tmp_path):
    git(tmp_path, "clone", "--depth=1", root.as_uri(), "clone")
    case = Case.create(tmp_path / "clone", tmp_path / "case")
    assert authors(case) == {}
    assert "shallow clone" in notices(case)


def test_a_history_that_is_cut_short(root, tmp_path, monkeypatch):
    monkeypatch.setattr(commits, "MAX_COMMITS", 1)
    case = Case.create(root / "notes", tmp_path / "case")
    assert authors(case) == {"Second": "noor"}
    assert "more than 1 commits" in notices(case)


def test_an_object_that_never_answers(root, tmp_path, monkeypatch):
    monkeypatch.setattr(repository, "MAX_SECONDS", 0.3)
    head = git(root, "rev-parse", "HEAD")
    (path := root / ".git/objects" / head[:2] / head[2:]).unlink()
    os.mkfifo(path)
    assert "took more than" in notices(Case.create(root, tmp_path / "case"))


def test_without_git(root, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git is not installed" in notices(Case.create(root, tmp_path / "case"))


def test_repositories_below_are_read_and_none_that_a_link_names(root, tmp_path, tmp_path_factory):
    cases = tmp_path_factory.mktemp("cases")
    git(root, "worktree", "add", tmp_path / "linked")
    assert authors(Case.create(tmp_path / "linked", cases / "a"))["Second"] == "noor"
    assert authors(Case.create(tmp_path, cases / "b"))["Second"] == "noor"
    (tmp_path / "linked/.git").write_text(f"gitdir: {root}/.git\n")
    assert "does not belong" in notices(Case.create(tmp_path / "linked", cases / "c"))
