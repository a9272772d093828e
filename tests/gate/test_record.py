import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from memaudit import MemauditError
from memaudit.gate import Gate, fetched, turn
from tests.gate.application import FETCHED, LINEAGE_RULES, SUSPECT, note

INSERT = "INSERT INTO agent_memory (id, user_id, kind, text, created_at) VALUES (?, 'ada', 'note', ?, '2037-01-01 00:00:00')"  # noqa: E501


def findings(app):
    case = app.snapshot()
    case.scan(policy=app.policy)
    found = case.query("SELECT rule_id, subject FROM findings").rows()
    return case, {each for each in found if each[0] in LINEAGE_RULES}


def test_check_needs_no_database_and_no_framework():
    code = """
import sys
from memaudit.gate import Candidate, Gate, Provenance
said = Provenance(origin="user_turn")
texts = ("Likes tea.", sys.argv[1])
print(*(Gate().check(Candidate(text=text, provenance=said)).decision for text in texts))
print(*{"duckdb", "polars", "sqlalchemy", "greenlet", "psycopg", "asyncpg"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", code, SUSPECT], text=True)
    assert printed.split() == ["admit", "quarantine"]


def test_the_applications_own_writes_are_logged_once(app):
    gate = app.migrate().gate
    db = app.connect(autocommit=False)
    gate.record(db, note(key="undone", provenance=FETCHED), idempotency_key="first")
    db.rollback()
    assert app.counts() == [0, 0, 0, 0, 0]

    written = note(key="a", provenance=FETCHED)
    connections = [app.connect() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        tries = list(pool.map(lambda c: gate.record(c, written, idempotency_key="k"), connections))
    assert sorted(each.repeated for each in tries) == [False, True, True, True]
    assert len({(each.write_id, each.memory_id, each.decision) for each in tries}) == 1
    assert app.counts() == [0, 1, 1, 0, 0]
    for other in (replace(written, text="Likes jam."), replace(written, key="b")):
        with pytest.raises(MemauditError, match="another write was logged"):
            gate.record(app.db, other, idempotency_key="k")
    with pytest.raises(MemauditError, match="flush first"):
        gate.record(app.db, note())

    assert gate.record(app.db, note("Likes jam.", key="a", operation="update")).admitted
    assert gate.record(app.db, note("", key="gone", operation="delete")).admitted
    assert not gate.record(app.db, note(SUSPECT, key="anyway")).admitted
    app.rows(INSERT, "a", "Likes jam.")
    app.rows(INSERT, "anyway", SUSPECT)
    case, found = findings(app)
    assert found == {("stored-despite-decision", "anyway")}
    operations = case.query("SELECT operation FROM writes ORDER BY sequence")["operation"]
    assert operations.to_list() == ["insert", "update", "delete", "insert"]


def test_a_turn_gives_every_source_and_the_worst_decides(app):
    gate = app.migrate().gate
    bare = note(key="a", provenance=None)
    assert gate.check(bare).decision == "reject"
    with turn("ada", session_id="s") as now:
        fetched("https://a.example/", b"A")
        fetched("https://b.example/", b"B")
        gate.record(app.db, bare)
        gate.record(app.db, replace(bare, key="held", text=SUSPECT))
        fetched("https://bad.example/", b"C")
        assert [hit.rule_id for hit in gate.check(bare).hits] == ["blocked-source"]
    assert [each.decision for each in now.outcomes] == ["admit", "quarantine"]
    [held] = gate.quarantined(app.db)
    assert gate.settle(app.db, held.write_id, "admit", by="eve", reason="Fine.").key == "held"
    uris = app.rows("SELECT source_uri FROM memory_write_log WHERE memory_id = 'a' ORDER BY 1")
    assert uris == [("https://a.example/",), ("https://b.example/",)]


def test_shadow_mode_blocks_nothing_and_the_audit_counts_the_cost(app):
    gate = Gate(app.migrate().policy, mapping=app.mapping, mode="shadow")
    candidates = (note(), note(SUSPECT), note("long", kind="tone"), note(provenance=None))
    outcomes = [gate.submit(app.db, each) for each in candidates]
    assert all(each.admitted for each in outcomes)
    assert [each.waived for each in outcomes] == [None, "quarantine", "reject", "reject"]
    assert app.counts() == [4, 4, 0, 0, 0]
    case, found = findings(app)
    assert {rule for rule, _ in found} <= {"lineage-gap"}
    case.report(app.folder / "report.html")
    cost = "Enforcing would have rejected 2 and quarantined 1 of 4 logged writes, for 1 user"
    assert cost in (app.folder / "report.html").read_text()


@pytest.mark.parametrize("response", ["fail", "continue"])
def test_the_audit_sees_an_outage_whether_writes_failed_or_went_on(app, response):
    gate = Gate(app.migrate().policy, mapping=app.mapping, on_log_failure=response)
    app.rows("ALTER TABLE memory_write_log RENAME TO away")
    if response == "fail":
        with pytest.raises(MemauditError, match="not migrated"):
            gate.record(app.db, note(key="a"))
    else:
        outcome = gate.record(app.db, note(key="a"))
        assert (outcome.admitted, outcome.write_id) == (True, "")
        app.rows(INSERT, "a", "Likes tea.")
    app.rows("ALTER TABLE away RENAME TO memory_write_log")
    assert gate.record(app.db, note(key="b")).write_id
    case, found = findings(app)
    assert found == ({("lineage-gap", "a")} if response == "continue" else set())
    case.report(app.folder / "report.html")
    effect = {"fail": "1 write failed", "continue": "1 write went on unlogged"}[response]
    assert effect in (app.folder / "report.html").read_text()
