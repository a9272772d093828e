import hashlib
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from memaudit import MemauditError
from memaudit.gate import Candidate, Gate, Provenance
from tests.gate.application import FETCHED, LINEAGE_RULES, SAID, SUSPECT, note
from tests.support.stores import SCHEMA, sha

sqlite_only = pytest.mark.parametrize("app", ["sqlite"], indirect=True)


def hits(outcome):
    return outcome.decision, [hit.rule_id for hit in outcome.hits]


def test_what_the_gate_wrote_audits_as_attributed_and_intact(app):
    app.migrate(enforce=True)
    full = replace(FETCHED, actor_user_id="ada", tool_name="fetch", classifier={"score": 0.1})
    first = app.submit("Gives 100%s of %(it)s, café 🍵.", provenance=full, columns={"weight": 3})
    derived = replace(FETCHED, parents=[first.memory_id, first.memory_id])
    second = app.submit("Drinks tea.", provenance=derived, key="m%2")
    assert app.submit("Drinks coffee.", key="m%2", operation="update").admitted
    assert not app.submit("loud", kind="tone", key="m%2", operation="update").admitted
    held = app.submit(SUSPECT, provenance=replace(FETCHED, source=b"other"))
    settled = app.gate.settle(app.db, held.write_id, "admit", by="grace", reason="A quotation.")

    assert app.counts() == [3, 6, 2, 1, 0]
    case = app.snapshot()
    case.scan(policy=app.policy)
    assert not LINEAGE_RULES & set(case.findings()["rule_id"])
    assert (
        case.query("SELECT logged AND admitted AND intact FROM provenance").rows() == [(True,)] * 3
    )
    assert case.trace(first.memory_id).source.sha256 == hashlib.sha256(FETCHED.source).hexdigest()
    source = case.trace(settled.memory_id).source
    assert (source.grade, source.sha256) == ("recorded", sha("other").hex())
    edges = case.query("SELECT parent_id, child_id FROM derivations").rows()
    assert edges == [(first.memory_id, second.memory_id)]


def test_a_rejection_is_logged_and_keeps_only_hashes(app):
    app.migrate()
    secret = "The token is ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    outcome = app.submit(secret, provenance=replace(SAID, source=secret.encode()))

    assert hits(outcome) == ("reject", ["secret-in-memory"])
    assert app.counts() == [0, 1, 0, 0, 0]
    assert "ghp_" not in repr((outcome, app.rows("SELECT * FROM memory_write_log")))
    [(digest, stored, checks)] = app.rows(
        "SELECT candidate_sha256, stored_sha256, rule_hits FROM memory_write_log"
    )
    assert (digest, stored) == (sha(secret), None)
    checks = json.loads(checks) if isinstance(checks, str) else checks
    assert {"secret-in-memory:deny", "slot-violation:pass"} <= set(checks)

    for provenance in (None, replace(FETCHED, source=None), Provenance(origin="trusted")):
        assert hits(app.submit(secret, provenance=provenance)) == ("reject", ["no-provenance"])
    assert app.counts() == [0, 4, 0, 0, 0]


def test_an_update_keeps_away_from_rows_that_are_not_its_own(app):
    app.migrate()
    for key in ("mine", "gone"):
        app.submit(key=key, tenant_id="t1", columns={"weight": 3})
    app.rows("UPDATE agent_memory SET revoked_at = created_at WHERE id = 'gone'")
    before = app.rows("SELECT * FROM agent_memory ORDER BY id")
    update = {"key": "mine", "operation": "update", "tenant_id": "t1"}

    for change in (
        *({"user_id": other} for other in ("eve", "ADA", None)),
        *({"tenant_id": "t2"}, {"key": "gone"}, {"key": "never"}, {"key": 0}),
    ):
        assert hits(app.submit("Taken.", **update | change)) == ("reject", ["wrong-target"])
    assert app.submit(SUSPECT, **update).decision == "quarantine"
    for columns in ({"revoked_at": None}, {"USER_ID": "eve"}, {"text": "Unjudged."}):
        with pytest.raises(MemauditError, match="columns: "):
            app.submit(**update, columns=columns)
    with pytest.raises(MemauditError, match="has this key already"):
        app.submit("Taken.", key="gone")
    assert app.rows("SELECT * FROM agent_memory ORDER BY id") == before

    assert app.submit("Likes coffee.", **update, kind=None).admitted
    kept = app.rows("SELECT text, kind, weight FROM agent_memory WHERE id = 'mine'")
    assert kept == [("Likes coffee.", "note", 3)]


@sqlite_only
def test_the_gate_and_the_audit_agree_on_which_sources_are_blocked(app):
    blocked = f"""[{{host: bad.example, reason: x}}, {{host: '*.sub.example', reason: x}},
        {{uri: 'https://a.example/p', reason: x}}, {{uri: 'http://b.example/?q=1', reason: x}},
        {{sha256: {sha("evil").hex()}, reason: x}}]"""
    policy = (
        f"version: v\nblock: {{sources: {blocked}}}\nrules: {{blocked-source: {{action: alert}}}}"
    )
    app.migrate(policy=policy)
    uris = [
        *("https://x.BAD.example./", "https://notbad.example", "https://bad.example@ok.example"),
        *("https://ok.example@bad.example:8", "https://sub.example", "ftp://x.sub.example"),
        *(" HTTPS://a.example:443/p?x#y", "https://a.example/p2", "https://a.example:8/p"),
        *("http://b.example?q=1", "http://b.example/?q=2", "bad.example", None),
    ]
    sources = [replace(FETCHED, source_uri=uri) for uri in uris] + [replace(SAID, source=b"evil")]
    outcomes = [app.submit(provenance=each) for each in sources]

    case = app.snapshot()
    case.scan(policy=app.policy)
    flagged = {each.memory_id for each in outcomes if hits(each) == ("admit", ["blocked-source"])}
    assert len(flagged) == 6
    assert set(case.findings().filter(rule_id="blocked-source")["subject"]) == flagged


@sqlite_only
def test_lineage_rules_act_as_the_policy_says(app):
    app.migrate()
    bypass = note(kind="payee", provenance=FETCHED)
    crossing = note(provenance=replace(SAID, actor_user_id="eve"))
    blocked = note(provenance=replace(FETCHED, source_uri="https://bad.example/"))

    assert [hits(app.gate.submit(app.db, each)) for each in (bypass, crossing, blocked)] == [
        ("quarantine", ["gate-bypass"]),
        ("quarantine", ["cross-user-write"]),
        ("reject", ["blocked-source"]),
    ]
    changes = "rules: {gate-bypass: {action: deny}, cross-user-write: {enabled: false}}"
    app.policy.write_text(app.policy.read_text() + changes)
    gate = Gate(app.policy)
    assert hits(gate.submit(app.db, bypass)) == ("reject", ["gate-bypass"])
    assert hits(gate.submit(app.db, crossing)) == ("admit", [])


def test_a_store_that_is_not_ready_names_the_remedy(app):
    app.create(SCHEMA)
    with pytest.raises(MemauditError, match=r"memory_write_log lacks .*operation.*migrate\.sql"):
        Gate().submit(app.db, note())
    app.rows("DROP TABLE memory_write_log")
    with pytest.raises(MemauditError, match=r"not migrated.*memory_write_log.*migrate\.sql"):
        Gate().submit(app.db, note())
    app.rows("DROP TABLE agent_memory")
    with pytest.raises(MemauditError, match=r"no table agent_memory.*mapping\.yaml"):
        Gate().quarantined(app.db)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Candidate(text="half \ud83d"), "lone surrogate"),
        (lambda: Candidate(text=None), "text: give a string"),
        (lambda: Candidate(text="x", operation="upsert"), "insert, update or delete"),
        (lambda: Provenance(origin="tool_result", source="decoded"), "exact bytes"),
        (lambda: Provenance(origin="user_turn", parents="m1"), "list of memory ids"),
        (lambda: Gate().submit(object(), note()), "connection of sqlite3"),
        (lambda: Gate().submit(object(), note(columns={"a": object()})), "cannot hold"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(MemauditError, match=cause):
        make()


def test_the_gate_needs_no_analysis_library():
    code = "import sys, memaudit.gate; memaudit.gate.Gate(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "polars", "pyarrow"} & set(loaded)


def test_a_refused_update_does_not_blame_the_unlogged_row_that_it_aimed_at(app):
    app.migrate()
    app.rows(
        "INSERT INTO agent_memory (id, user_id, kind, text) VALUES ('old', 'ada', 'note', 'Hi.')"
    )
    assert app.submit(SUSPECT, key="old", operation="update").decision == "quarantine"
    case = app.snapshot()
    assert case.scan().rules["stored-despite-decision"].matched == 0
