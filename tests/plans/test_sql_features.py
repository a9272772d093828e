"""Plans where the schema or the server has a say, and the store changes between the scripts."""

import pytest

from memaudit.connectors.drivers.postgres import Postgres
from memaudit.connectors.drivers.sqlite.database import SQLite
from memaudit.snapshot.table_shape import TableShape, Traits
from tests.plans.test_round_trips import server, store  # noqa: F401
from tests.plans.test_sql_tables import NOTES, add, dump, ids, mapping
from tests.support.sql_plans import Applied

SIGNED = {"revoked_at": "gone", "revoked_reason": "why"}


def on(*servers):
    return pytest.mark.parametrize("server", servers)


@pytest.fixture
def s(store):  # noqa: F811
    return store


@pytest.fixture
def as_first_released(monkeypatch):
    """Snapshots record no more of a table than those of 0.1.0 did."""
    for driver in (SQLite, Postgres):
        monkeypatch.setattr(driver, "traits", lambda *_: Traits())
    made = TableShape.__init__
    monkeypatch.setattr(
        TableShape, "__init__", lambda self, traits=None, **fields: made(self, **fields)
    )


@on("sqlite")
@pytest.mark.parametrize("is_old", [False, True])
def test_a_rollback_replaces_no_newer_row(s, tmp_path, request, is_old):
    if is_old:
        request.getfixturevalue("as_first_released")
    s.script(NOTES.format(", slot, UNIQUE (slot) ON CONFLICT REPLACE"))
    add(s, "a", slot=1)
    add(s, "b", slot=2)
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    applied.run("apply")
    add(s, "newer", body="good", slot=1)
    assert applied.run("rollback") == ["restored|1|", "skipped: its key is in use again|1|a"]
    assert ids(s) == {"b", "newer"}
    s.execute("DELETE FROM notes WHERE id = 'newer'")
    assert applied.run("rollback") == ["restored|1|"]


@on("sqlite")
def test_a_flag_replaces_no_other_row(s, tmp_path):
    s.script(NOTES.format(", slot, gone int, UNIQUE (slot, gone) ON CONFLICT REPLACE"))
    add(s, "a", slot=1, gone=0)
    add(s, "older", body="good", slot=1, gone=1)
    before = dump(s)
    Applied(s.location, tmp_path, mapping(deleted="gone"), matches="bad").run("apply", fails=True)
    assert dump(s) == before


@on("postgres")
def test_an_heir_that_the_snapshot_does_not_know_stops_a_move(s, tmp_path, as_first_released):
    s.script(NOTES.format("") + "CREATE TABLE heir (url text) INHERITS (notes)")
    s.insert("heir", id="a", body="bad", url="kept")
    Applied(s.location, tmp_path, mapping(), matches="bad").run("apply", fails=True)
    assert s.execute("SELECT url FROM heir") == [("kept",)]


@on("sqlite")
def test_a_row_that_comes_back_altered_keeps_its_backup(s, tmp_path):
    s.script(NOTES.format(", hits"))
    add(s, "a", hits=7)
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    applied.run("apply")
    s.script("CREATE TRIGGER later AFTER INSERT ON notes BEGIN UPDATE notes SET hits = 0; END")
    assert applied.run("rollback")[0].startswith("skipped in part")
    assert s.execute(f"SELECT hits FROM memaudit_{applied.plan.plan_id}_backup") == [(7,)]


@on("sqlite")
@pytest.mark.parametrize("marks", [{"deleted": "gone"}, {"revoked_at": "gone"}, SIGNED])
def test_what_is_live_to_the_snapshot_is_live_to_the_plan(s, tmp_path, marks):
    s.script(NOTES.format(", gone, why"))
    blanks = [None, 0, "0", 0.0, "", -1, "NULL", "\\N", "infinity", 253402300799]
    blanks += ["0000-00-00 00:00:00", "0001-01-01T00:00:00Z", "1969-12-31 19:00", "9999-12-31"]
    for n, blank in enumerate(blanks):
        add(s, str(n), gone=blank)
    typed = "SELECT *, typeof(gone) FROM notes"
    before = s.execute(typed)
    applied = Applied(s.location, tmp_path, mapping(**marks), matches="bad")
    assert applied.run("apply") == [f"revoked by this plan|{len(blanks)}|"]
    applied.run("rollback")
    assert s.execute(typed) == before


@on("mysql")
@pytest.mark.parametrize("setting", ["require", "generate_invisible"])
@pytest.mark.parametrize("marks", [{}, {"revoked_at": "gone"}, SIGNED])
def test_a_server_that_wants_primary_keys(s, tmp_path, setting, marks):
    s.script(NOTES.format(", gone datetime, why text"))
    add(s, "a")
    before = dump(s)
    applied = Applied(s.location, tmp_path, mapping(**marks), matches="bad")
    s.script(f"SET GLOBAL sql_{setting}_primary_key = ON")
    try:
        assert applied.run("check") == ["pending|1|"]
        assert applied.run("apply")[0].endswith("by this plan|1|")
        applied.run("rollback")
    finally:
        s.script(f"SET GLOBAL sql_{setting}_primary_key = OFF")
    assert dump(s) == before


@on("postgres")
def test_a_role_that_cannot_pause_a_trigger_still_revokes(s, tmp_path, postgres_server):
    s.script(
        NOTES.format(", gone timestamptz, why text, edits int DEFAULT 0")
        + """CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.edits := NEW.edits + 1; RETURN NEW; END';
        CREATE TRIGGER touch BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION touch();
        CREATE ROLE responder LOGIN PASSWORD 'pw'; GRANT SELECT, UPDATE ON notes TO responder"""
    )
    add(s, "a")
    url = postgres_server.url(s.location.rpartition("/")[2], "responder", "pw")
    applied = Applied(url, tmp_path, mapping(**SIGNED), matches="bad")
    assert "for another role the triggers run" in " ".join(applied.plan.warnings)
    assert applied.run("apply") == ["revoked by this plan|1|"]
    assert s.execute("SELECT edits FROM notes") == [(1,)]


@on("postgres")
def test_psql_does_not_start_without_a_database_url(s, tmp_path):
    s.script(NOTES.format(""))
    add(s, "a")
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    assert applied.method.apply.startswith('psql "${DATABASE_URL:?}" ')


@on("sqlite")
def test_an_audit_trigger_runs_and_is_named(s, tmp_path):
    s.script(
        NOTES.format("")
        + """CREATE TABLE trail (what);
        CREATE TRIGGER "on delete" AFTER DELETE ON notes BEGIN -- DELETE FROM trail
            INSERT INTO "Trail" VALUES ('DELETE FROM notes'); END"""
    )
    add(s, "a")
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    assert "Triggers write to trail." in applied.plan.warnings[0]
    applied.run("apply")
    assert len(s.execute("SELECT * FROM trail")) == 1


@pytest.mark.parametrize(
    ("server", "schema", "named"),
    [
        ("postgres", "CREATE RULE keep AS ON DELETE TO notes DO INSTEAD NOTHING", "rule keep"),
        (
            "postgres",
            "ALTER TABLE notes RENAME TO whole; CREATE VIEW notes AS SELECT id, body FROM whole",
            "is a view",
        ),
        (
            "sqlite",
            "CREATE TRIGGER cap AFTER INSERT ON notes BEGIN DELETE FROM notes WHERE n < 9; END",
            "trigger cap",
        ),
    ],
)
def test_a_refusal_names_its_cause(s, tmp_path, schema, named):
    s.script(NOTES.format(", n int"))
    add(s, "a")
    s.script(schema)
    applied = Applied(s.location, tmp_path, mapping(), matches="bad")
    assert (applied.method.apply, applied.plan.revoke) == (None, ["a"])
    assert named in applied.plan.warnings[0]
