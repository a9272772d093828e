"""Plans against files, run as a person would."""

import json
import os
import subprocess
import sys
from itertools import count

import pytest

import memaudit

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Workbench:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = count()

    def snapshot(self, store):
        return memaudit.Case.create(store, self.folder / f"case-{next(self._numbers)}")

    def records(self, store):
        """From a new snapshot, which is kept in `latest`."""
        self.latest = self.snapshot(store)
        return dict(self.latest.query("SELECT memory_id, text FROM memories").rows())

    def plan(self, store, **selectors):
        """Also notes the records as they were, in `before`."""
        self.before = self.records(store)
        self.path = self.folder / f"plan-{next(self._numbers)}"
        return self.latest.plan(self.path, **selectors)

    def run(self, script, *flags, status=0, python=()):
        done = subprocess.run(
            [sys.executable, *python, self.path / f"{script}.py", *flags],
            env=os.environ | {"XDG_STATE_HOME": str(self.folder / "state")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def also(self):
        lines = (self.path / "targets.jsonl").read_text().splitlines()
        return {each for line in lines for each in json.loads(line)["also"]}

    def others(self, gone):
        return {key: text for key, text in self.before.items() if key not in gone}


def contents(folder):
    """Lock files aside."""
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


def round_trip(bench, root, **selectors):
    """The plan, and the files while it is applied. Only the standard library is at hand."""
    original = contents(root)
    plan = bench.plan(root, **selectors)
    assert f"{len(plan.revoke)} to revoke" in bench.run("revoke", python=["-S"])
    assert contents(root) == original
    bench.run("revoke", "--apply", python=["-S"])
    applied = contents(root)
    assert bench.records(root) == bench.others({*plan.revoke, *bench.also()})
    assert f"{len(plan.revoke)} already revoked" in bench.run("revoke", "--apply", python=["-S"])
    assert contents(root) == applied
    assert all(mode == original[name][1] for name, (_, mode) in applied.items())
    bench.run("rollback", "--apply", python=["-S"])
    assert contents(root) == original
    return plan, {name: content for name, (content, _) in applied.items()}
