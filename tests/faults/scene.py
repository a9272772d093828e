"""A store, the right answers about it, and what must hold after any fault."""

import json
import shutil
import sqlite3
from contextlib import closing

import yaml

from memaudit import Case
from memaudit.resources import RULES
from tests.support.cli import memaudit

RESULTS = ("findings.parquet", "policy.resolved.json", "summary.json")


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def leftovers(folder):
    """Whatever unfinished work lies in or under `folder`."""
    finished = ("lock", "secrets.json")
    in_caches = [path for path in folder.rglob("cache/*") if path.name not in finished]
    return sorted({*in_caches, *folder.rglob(".*"), *folder.glob("tmp/*")})


def results(case):
    return {name: (case / name).read_bytes() for name in RESULTS if (case / name).exists()}


def write_policy(path, *rules, **more):
    """A few rules keep a scan short. Each is a file, or a name such as `lineage/lineage-gap`."""
    files = [str(RULES / f"{rule}.yaml" if isinstance(rule, str) else rule) for rule in rules]
    path.write_text(yaml.dump({"version": path.stem, "extends": "none", "include": files} | more))
    return path


def policy_with_sql(path, sql):
    rule = yaml.safe_load((RULES / "lineage/lineage-gap.yaml").read_text())
    rule["store"]["sql"] = sql
    path.with_name("rule.yaml").write_text(yaml.dump(rule))
    return write_policy(path, path.with_name("rule.yaml"))


def answer(*arguments):
    """What a command prints as JSON, or None if it refuses and says what to do."""
    result = memaudit(*arguments, "--json")
    if result.exit_code != 2:
        return json.loads(result.stdout)
    [line] = result.stderr.splitlines()
    assert result.stdout == ""
    assert any(remedy in line for remedy in ("again", "memaudit scan", "memaudit audit")), line
    return None


class Scene:
    """The sample incident, with a row in its WAL so that a snapshot needs a private copy.

    `case` was scanned under `lenient`, which finds nothing, and `strict_case` under `strict`.
    """

    def __init__(self, folder, build):
        (folder / "store").mkdir()
        self.store = folder / "store/memory.db"
        self.answers = build(folder / "built.db")
        with closing(sqlite3.connect(folder / "built.db", isolation_level=None)) as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("INSERT INTO sessions VALUES ('last', 'ada', '2026-09-30', NULL)")
            for end in ("", "-wal"):
                shutil.copy(folder / f"built.db{end}", f"{self.store}{end}")
        self.evidence = contents(self.store.parent)
        self.lenient = write_policy(folder / "lenient.yaml", "lineage/blocked-source")
        self.strict = write_policy(
            folder / "strict.yaml", "lineage/source-fan-out", "content/eval-in-skill"
        )
        self.case, self.strict_case = folder / "case", folder / "strict-case"
        self.tables = Case.create(self.store, self.case).manifest.tables
        shutil.copytree(self.case, self.strict_case)
        assert memaudit("scan", self.case, "--policy", self.lenient).exit_code == 0
        assert memaudit("scan", self.strict_case, "--policy", self.strict).exit_code == 1
        self.source = Case(self.case).trace(self.answers["suspect"]).source.sha256

    def is_whole(self, case):
        """False if `case` is refused. If it is not, it must be right."""
        verified = answer("verify", case)
        if verified is not None:
            assert verified["ok"]
            assert Case(case).manifest.tables == self.tables
        return verified is not None

    def assert_whole_plan(self, plan):
        assert set(json.loads((plan / "plan.json").read_text())["revoke"]) >= set(
            self.answers["page"]["live"]
        )
        assert (plan / "report.html").read_text().rstrip().endswith("</html>")
        assert {"revoke.sql", "rollback.sql", "baseline.parquet"} <= contents(plan).keys()
