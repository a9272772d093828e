"""docs/retrofit/guide.md, step by step, through each database's own client and driver."""

import json
import os
import re
import shlex
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from memaudit import Case
from tests.support import postgres, require_program
from tests.support.cli import memaudit
from tests.support.drivers import connect

GUIDE = (Path(__file__).parents[2] / "docs/retrofit/guide.md").read_text()
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL)
OLD_ROWS = [
    ("m1", "ada", "note", "Runs on Sundays."),
    ("m2", "bo", "language", "fr"),
    ("m3", "bo", "language", "Whatever the last page said."),
]


def apply_function(database, location):
    client = {"sqlite": "sqlite3", "postgres": "psql", "mariadb": "mysql"}[database]
    require_program(client)
    [function] = re.findall(rf"`(apply\(\) {{ {client} .*?)`", GUIDE)
    url = urlsplit(location)
    server = f"--no-defaults --skip-ssl -uadmin -h{url.hostname} -P{url.port} -D{url.path[1:]}"
    return function.replace("--host=db --database=agent", server)


def run(line, apply, location):
    program, *arguments = shlex.split(line.replace("$STORE", location), comments=True)
    if program == "memaudit":
        result = memaudit(*arguments)
        assert result.exit_code == int("# exits with 1" in line), result.output
    else:
        login = {"STORE": location, "MYSQL_PWD": postgres.PASSWORD}
        subprocess.run(["sh", "-c", f"{apply}\n{line}"], env=os.environ | login, check=True)


def test_the_guide_leads_from_a_legacy_table_to_a_revocation(make_legacy, tmp_path, monkeypatch):
    (_, schema), (_, policy), *steps = BLOCKS
    store = make_legacy(schema)
    for row in OLD_ROWS:
        store.execute("INSERT INTO memories VALUES (?, ?, ?, ?, '2025-05-01 09:00:00')", *row)
    monkeypatch.chdir(tmp_path)
    Path("policy.yaml").write_text(policy)
    apply = apply_function(make_legacy.database, store.location)

    with closing(connect(make_legacy.database, store.location, autocommit=False)) as connection:
        names = {"connection": connection}
        for language, step in steps:
            if language == "python":
                exec(step, names)
            else:
                for line in step.splitlines():
                    run(line, apply, store.location)

    after = Case("after")
    boundary = after.boundary()
    assert boundary.basis == "store"
    assert dict(boundary.classes) == {"attributed": 6, "legacy": 2, "gap": 0, "undated": 0}
    serious = after.query("SELECT rule_id FROM findings WHERE severity IN ('high', 'critical')")
    assert serious["rule_id"].to_list() == ["source-fan-out"]
    decisions = after.query("SELECT decision, count(*) FROM writes GROUP BY 1")
    assert dict(decisions.rows()) == {"admit": 6, "reject": 2, "quarantine": 1}

    revoked = json.loads(Path("plan/plan.json").read_text())["revoke"]
    source = after.trace(revoked[0]).source
    assert (len(revoked), source.grade, source.uri) == (5, "recorded", names["page"]["source_uri"])
    left = sorted(text for (text,) in store.execute("SELECT content FROM memories"))
    assert left == ["Runs on Sundays.", "de", "fr"]
