"""ADK's state as memory. Its schemas and PostgreSQL are in real_libraries."""

import json
import sqlite3
from contextlib import closing

from memaudit import Case
from tests.support.events import problems_in, sources_in
from tests.support.sql_plans import Applied
from tests.systems.fixtures.sessions import FACT, URL, adk_sessions


def run(store, sql, *values):
    with closing(sqlite3.connect(store)) as db, db:
        return db.execute(sql, values).fetchall()


def test_a_key_is_traced_through_the_event_that_set_it(tmp_path):
    case = Case.create(adk_sessions(tmp_path / "adk.db"), tmp_path / "case")
    assert sources_in(case) == [("port/oda/user:tip", "s1", URL)]
    assert case.query("SELECT text FROM residue").rows() == [("Buys tickets on board",)]


def test_a_torn_state_is_listed_and_scanned(tmp_path):
    case = Case.create(adk_sessions(tmp_path / "adk.db", '{"tip": "Half'), tmp_path / "case")
    assert problems_in(case) == [("lost", "the record is not valid JSON")]
    assert ('{"tip": "Half',) in case.query("SELECT text FROM residue").rows()


def test_a_plan_leaves_other_keys_and_edited_ones(tmp_path):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL2oR4"
    odd = {"a.b'; --": [" x ", {"y": None}], "é\\": 1e-7, "": None, "token": token}
    state = {"tip": FACT, "edited": "before", "kept": 0.1 + 0.2, **odd}
    store = adk_sessions(tmp_path / "adk.db", json.dumps(state, indent=1))
    applied = Applied(store, tmp_path, memories=[f"port/oda/user:{k}" for k in ("edited", *odd)])
    run(store, "UPDATE user_states SET state = replace(state, 'before', 'after')")
    state["edited"] = "after"

    def stored():
        return json.loads(run(store, "SELECT state FROM user_states")[0][0])

    assert not applied.holds(token)
    assert applied.run("apply") == [
        "removed by this plan|4|",
        "skipped: edited since the snapshot|1|port/oda/user:edited",
    ]
    assert stored() == {key: value for key, value in state.items() if key not in odd}
    assert applied.run("rollback") == ["restored|4|"]
    assert stored() == state


def test_an_unreadable_event_does_not_fail_a_recheck(tmp_path):
    store = adk_sessions(tmp_path / "adk.db")
    run(store, "UPDATE events SET event_data = '{' WHERE id = 0")
    applied = Applied(store, tmp_path, memories=["port/oda/user:tip"])
    applied.run("apply")
    assert run(store, "SELECT state FROM user_states") == [("{}",)]
    assert Case.create(store, tmp_path / "after").recheck(applied.folder).held
