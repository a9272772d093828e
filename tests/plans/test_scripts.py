"""runner.py, which every script for an API runs on."""

import os
import subprocess
import sys

import pytest

from memaudit.plans.renderers.apis import without_masked_parameters
from memaudit.plans.renderers.base import SCRIPTS, script_files

# One file per record. It is killed on reaching the record that KILL_AT names.
FOLDER_STORE = """
import os, pathlib, sys

class Store:
    def __init__(self, settings):
        self.folder = pathlib.Path(settings["store"] or settings["location"])

    def inspect(self, target):
        path = self.folder / target["memory_id"]
        return {"text": path.read_text()} if path.exists() else "already gone"

    def revoke(self, target, saved):
        if target["memory_id"] == os.environ.get("KILL_AT"):
            os._exit(9)
        (self.folder / target["memory_id"]).unlink()

    def obstacle(self, target, saved):
        return "in use" if (self.folder / target["memory_id"]).exists() else None

    def restore(self, target, saved):
        (self.folder / target["memory_id"]).write_text(saved["text"])

if __name__ == "__main__":
    import runner
    sys.exit(runner.main(Store))
"""


def test_a_masked_password_is_not_offered_to_the_server():
    url = "postgresql://db/memory?password=***&sslmode=require&sslpassword=***"
    assert without_masked_parameters(url) == "postgresql://db/memory?sslmode=require"


def run(script, *arguments, **variables):
    state = {"XDG_STATE_HOME": str(script.parent.parent / "state")}
    return subprocess.run(
        [sys.executable, script, *arguments],
        env=os.environ | state | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def filled(folder):
    folder.mkdir()
    for name in "abcd":
        (folder / name).write_text(f"text of {name}")
    return folder


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    return filled(tmp_path / "records")


@pytest.fixture
def plan(folder, tmp_path):
    settings = {"system": "folder", "location": str(folder)}
    files = script_files(
        SCRIPTS / "runner.py", "p1", settings, [{"memory_id": name} for name in "abc"]
    )
    (tmp_path / "plan").mkdir()
    for name, content in (files | {"revoke.py": FOLDER_STORE}).items():
        (tmp_path / "plan" / name).write_text(content)
    return tmp_path / "plan"


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "state" / "memaudit" / "p1-folder.jsonl"


def test_records_are_saved_on_apply_only_and_for_the_owner_only(plan, folder, saved):
    assert run(plan / "revoke.py").stdout.startswith("3 to revoke\n")
    assert (len(contents(folder)), saved.exists()) == (4, False)
    assert run(plan / "revoke.py", "--apply").stdout.startswith("3 revoked\n")
    assert contents(folder) == {"d": "text of d"}
    assert (saved.stat().st_mode & 0o777, saved.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert run(plan / "rollback.py").stdout.startswith("3 to restore\n")
    assert (len(contents(folder)), saved.exists()) == (1, True)


def test_saving_inside_the_plan_is_refused(plan, folder):
    assert run(plan / "revoke.py", "--apply", "--saved", plan / "kept.jsonl").returncode == 2
    assert len(contents(folder)) == 4


def test_a_run_that_was_cut_short_is_resumed_and_undone(plan, folder, saved):
    before = contents(folder)
    assert run(plan / "revoke.py", "--apply", KILL_AT="b").returncode == 9
    with saved.open("a") as file:
        file.write('\n{"target": {"memory_')
    assert "1 skipped: already gone, 2 revoked" in run(plan / "revoke.py", "--apply").stdout
    assert run(plan / "rollback.py", "--apply").stdout == "3 restored\n"
    assert (contents(folder), saved.exists()) == (before, False)


def test_a_second_rollback_restores_only_what_the_first_could_not(plan, folder, saved):
    run(plan / "revoke.py", "--apply")
    (folder / "b").write_text("newer")
    assert "'b' skipped: in use" in run(plan / "rollback.py", "--apply").stdout
    assert contents(folder)["b"] == "newer"
    assert saved.stat().st_mode & 0o777 == 0o600
    for name in "ab":
        (folder / name).unlink()
    assert run(plan / "rollback.py", "--apply").stdout == "1 restored\n"
    assert run(plan / "rollback.py", "--apply").stdout == "Nothing to do\n"
    assert contents(folder) == {name: f"text of {name}" for name in "bcd"}


def test_a_rehearsal_on_a_copy_does_not_use_up_the_rollback(plan, folder, tmp_path):
    copy = filled(tmp_path / "copy")
    run(plan / "revoke.py", "--apply", "--store", folder)
    for script in ("revoke.py", "rollback.py"):
        run(plan / script, "--apply", "--store", copy)
    assert run(plan / "rollback.py", "--apply").stdout == "3 restored\n"
    assert contents(folder) == contents(copy)
