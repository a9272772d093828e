"""The generated SQL, run on real databases."""

import base64
import hashlib
import subprocess
import uuid
from collections import Counter

import pytest

from memaudit import Case
from tests.support import require_program
from tests.support.stores import SCHEMA, Store, at

URI = "https://evil.example/p"
TOKEN = "ghp" + "_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
HOSTILE = [
    "it's'); DROP TABLE agent_memory; --",
    'back\\slash\\\' "quoted"',
    "line\n\\echo meta\n.print meta\ngo\n/\n",
    "100% %s ? :name :'name' $1 $$",
    "caf\u00e9 \u202e\x1b[2J\U0001f600",
    "",
]


class Planned:
    def __init__(self, store, tmp_path):
        self.store, self.folder = store, tmp_path / "plan"
        self.case = Case.create(store.location, tmp_path / "case")
        self.plan = self.case.plan(self.folder, uris=URI)

    def run(self, name):
        self.store.script((self.folder / f"{name}.sql").read_text())

    def status(self):
        return [tuple(row) for row in self.store.execute((self.folder / "status.sql").read_text())]

    def through_client(self, name):
        """With no option to stop at an error, as a hurried person would run it."""
        program = "psql" if self.store.is_postgres else "sqlite3"
        require_program(program)
        command = [program, *(["-XAt"] if self.store.is_postgres else []), self.store.location]
        script = (self.folder / f"{name}.sql").read_text()
        return subprocess.run(command, input=script, capture_output=True, text=True, check=False)


def table(store):
    return Counter(store.execute("SELECT * FROM agent_memory"))


def revoked(store):
    return {key for (key,) in store.execute("SELECT id FROM agent_memory WHERE revoked_at NOTNULL")}


def test_revoke_skips_what_changed_and_rollback_undoes_only_itself(any_store, tmp_path):
    s = any_store
    for name in ("a", "noted", "edited", "deleted", "taken", "claimed"):
        s.logged(name, uri=URI)
    s.logged("other", uri="https://other.example/")
    s.logged("A")
    s.execute("UPDATE agent_memory SET revoked_reason = 'appeal won' WHERE id = 'noted'")
    planned = Planned(s, tmp_path)
    assert planned.status() == [("pending", 6, None)]

    planned.case.plan(tmp_path / "second", uris="https://other.example/")
    s.script((tmp_path / "second" / "revoke.sql").read_text())
    s.execute("UPDATE agent_memory SET text = 'Likes Tea.' WHERE id = 'edited'")
    s.execute("DELETE FROM agent_memory WHERE id = 'deleted'")
    s.execute("UPDATE agent_memory SET revoked_at = ? WHERE id = 'taken'", at(9))
    before = table(s)
    planned.run("revoke")
    assert revoked(s) == {"a", "noted", "claimed", "taken", "other"}
    assert planned.status() == [
        ("revoked by this plan", 3, None),
        ("skipped: edited since the snapshot", 1, "edited"),
        ("skipped: no longer in the store", 1, "deleted"),
        ("skipped: revoked by someone else", 1, "taken"),
    ]
    once = table(s)
    planned.run("revoke")
    assert table(s) == once
    s.execute("UPDATE agent_memory SET revoked_at = NULL WHERE id = 'noted'")
    planned.run("revoke")
    for _ in range(2):
        planned.run("rollback")
        assert table(s) == before

    planned.run("revoke")
    s.execute("UPDATE agent_memory SET revoked_reason = revoked_reason || '!' WHERE id = 'claimed'")
    planned.run("rollback")
    assert revoked(s) == {"claimed", "taken", "other"}


def test_hostile_values_stay_data_in_the_client(any_store, tmp_path):
    s = any_store
    values = HOSTILE + ([] if s.is_postgres else ["nul\0byte"])
    for value in values:
        s.logged(value, value, uri=URI)
        s.logged(value + " ", value)
    s.logged("nul")
    planned, before = Planned(s, tmp_path), table(s)
    assert all(path.read_text().isascii() for path in planned.folder.glob("*.sql"))
    done = planned.through_client("revoke")
    assert done.stderr == ""
    assert f"revoked by this plan|{len(values)}|" in done.stdout
    assert revoked(s) == set(values)
    assert planned.through_client("rollback").stderr == ""
    assert table(s) == before


def test_a_failure_midway_changes_nothing(any_store, tmp_path):
    s = any_store
    for n in range(501):
        s.logged(f"m{n:03}", uri=URI)
    s.script("CREATE UNIQUE INDEX one_only ON agent_memory (revoked_reason)")
    planned = Planned(s, tmp_path)
    assert "unique" in planned.through_client("revoke").stderr.lower()
    assert revoked(s) == set()

    s.script("DROP INDEX one_only")
    path = planned.folder / "revoke.sql"
    path.write_text(path.read_text().replace("('m500'", "(damaged"))
    assert "damaged" in planned.through_client("revoke").stderr
    assert revoked(s) == set()


def test_no_file_holds_a_secret(any_store, tmp_path):
    s = any_store
    s.logged("text", f"Use {TOKEN} for CI.", user=TOKEN, uri=f"{URI}?token={TOKEN}")
    s.logged("encoded", base64.b64encode(TOKEN.encode()).decode(), uri=URI)
    s.logged("edited", f"Use {TOKEN} for CI.", uri=URI)
    s.logged(TOKEN, uri=URI)
    planned = Planned(s, tmp_path)
    assert [row.code for row in planned.plan.review] == ["secret_in_key"]
    plain = [TOKEN[4:].encode(), base64.b64encode(TOKEN.encode())[8:-4]]
    forms = [form.lower() for each in plain for form in (each.decode(), each.hex())]
    for path in planned.folder.iterdir():
        assert not [form for form in forms if form in path.read_text("latin-1").lower()], path.name
    s.execute("UPDATE agent_memory SET text = ? WHERE id = 'edited'", f"Use {TOKEN} for QA.")
    planned.run("revoke")
    assert revoked(s) == {"text", "encoded"}


def test_nothing_left_to_revoke(any_store, tmp_path):
    any_store.memory("a", revoked_at=at(1))
    any_store.log("a", uri=URI)
    planned, before = Planned(any_store, tmp_path), table(any_store)
    planned.run("revoke")
    planned.run("rollback")
    assert (planned.plan.revoke, planned.status(), table(any_store)) == ([], [], before)


@pytest.mark.parametrize(
    ("server", "kind", "target", "bystander"),
    [
        ("sqlite", "integer", 2**53 + 1, 2**53),
        ("sqlite", "blob", b"\xff\0'", b"\xff"),
        ("sqlite", "text COLLATE NOCASE", "a", "A"),
        ("postgres", "bigint", -(2**53) - 1, -(2**53)),
        ("postgres", "uuid", uuid.UUID(int=1), uuid.UUID(int=2)),
        ("postgres", "bytea", b"\xff\0'", b"\xff"),
        ("postgres", "varchar(8)", "caf\u00e9", "cafe"),
    ],
)
def test_key_types(request, tmp_path, server, kind, target, bystander):
    location = tmp_path / "memory.db"
    if server == "postgres":
        location = request.getfixturevalue("postgres_server").new_database()
    schema = SCHEMA.replace("id text PRIMARY KEY", f"id {kind}")
    s = Store(location, schema.replace("memory_id text", f"memory_id {kind}"))
    s.logged(target, uri=URI)
    s.logged(bystander)
    planned = Planned(s, tmp_path)
    planned.run("revoke")
    assert (revoked(s), planned.status()) == ({target}, [("revoked by this plan", 1, None)])
    planned.run("rollback")
    assert revoked(s) == set()
    s.db.close()


def test_odd_rows_in_sqlite(tmp_path):
    s = Store(tmp_path / "memory.db", SCHEMA.replace("id text PRIMARY KEY", "id"))
    s.logged("twin", uri=URI)
    s.memory("twin")
    s.logged(7, uri=URI)
    s.memory("7")
    s.memory("blank", revoked_at="")
    s.log("blank", uri=URI)
    s.script(
        "INSERT INTO agent_memory (id, text) VALUES (CAST(X'ff41' AS TEXT), CAST(X'fe' AS TEXT))"
    )
    s.log(b"\xffA", uri=URI, stored_sha256=hashlib.sha256(b"\xfe").digest())
    planned = Planned(s, tmp_path)
    review = {row.memory_id: row.code for row in planned.plan.review}
    assert review == dict.fromkeys(["twin", "twin#2", "7", "7#2"], "no_unique_key")
    planned.run("revoke")
    signed = "SELECT typeof(id), hex(id) FROM agent_memory WHERE revoked_reason NOTNULL ORDER BY 1"
    assert sorted(s.execute(signed)) == [("text", b"blank".hex().upper()), ("text", "FF41")]
    planned.run("rollback")
    assert s.execute("SELECT revoked_at FROM agent_memory WHERE id = 'blank'") == [("",)]
    s.db.close()


def test_a_utf16_database(tmp_path):
    s = Store(tmp_path / "memory.db", "PRAGMA encoding = 'UTF-16le';" + SCHEMA)
    s.logged("caf\u00e9", f"Th\u00e9 {TOKEN} \u00e9", uri=URI)
    s.logged("b", "Th\u00e9", uri=URI)
    Planned(s, tmp_path).run("revoke")
    assert revoked(s) == {"caf\u00e9", "b"}
    s.db.close()


def test_a_postgres_database_that_holds_any_bytes(postgres_server, tmp_path):
    s = Store(postgres_server.new_database("ENCODING SQL_ASCII TEMPLATE template0"))
    s.script("SET client_encoding = 'UTF8'")
    s.logged("a", uri=URI, stored_sha256=hashlib.sha256(b"\xfe").digest())
    s.script(
        r"""
        UPDATE agent_memory SET id = E'\xff', text = E'\xfe';
        UPDATE memory_write_log SET memory_id = E'\xff';
        INSERT INTO agent_memory (id, text) VALUES ('ff', E'\xfe');
        """
    )
    Planned(s, tmp_path).run("revoke")
    assert s.execute("SELECT length(id) FROM agent_memory WHERE revoked_at NOTNULL") == [(1,)]
    s.db.close()
