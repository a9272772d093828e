import random

import pytest

from memaudit import Case
from memaudit.errors import MemauditError
from memaudit.lineage.views import create_views
from memaudit.plans.select.request import Request
from memaudit.plans.select.selection import select_rows
from memaudit.snapshot.reader import Snapshot
from sample_data.generate import PAGE, PAGE_URI
from tests.support.stores import at, sha

URI = "https://evil.example/p"
BAD = {"uri": URI}
AGENT = {"origin": "agent_inference"}


def codes(store, tmp_path, *, inferred=False, include_inferred=False):
    case = Case(tmp_path / "c") if include_inferred else Case.create(store.location, tmp_path / "c")
    with Snapshot(case.path / "snapshot") as snapshot:
        create_views(snapshot)
        if inferred:  # The write log records its sources; other stores only suggest them.
            snapshot.db.execute(
                "CREATE TABLE guessed AS SELECT * REPLACE ('inferred' AS grade) FROM write_sources;"
                "CREATE OR REPLACE VIEW write_sources AS FROM guessed"
            )
        request = Request(uris=[URI], include_inferred=include_inferred)
        selection = select_rows(snapshot, request, members=None, policy=None)
        return dict(snapshot.frame(f"SELECT memory_id, code FROM {selection.rows}").iter_rows())


def derive(store, parent, child, **more):
    store.logged(child, **AGENT | more)
    link(store, parent, child)


def link(store, parent, child):
    store.insert("memory_derivations", parent_id=parent, child_id=child)


def test_the_sample_incident(incident, tmp_path):
    page = incident.answers["page"]
    digest = sha(PAGE).hex()
    plan = incident.case.plan(tmp_path / "source", sources=digest[:10].upper())
    assert plan.revoke == sorted(page["live"] + page["derived"])
    assert {row.memory_id: row.code for row in plan.review} == (
        dict.fromkeys(page["corrected"], "corrected")
        | dict.fromkeys(page["same_session"], "same_session")
        | dict.fromkeys(page["legacy"], "similar_text")
    )
    left = {group.code: group.rows for group in plan.groups if group.disposition == "leave"}
    assert left == {"already_revoked": 7, "spared": 4}
    assert plan.selectors[0].value == digest
    assert [(each.uri, each.rows) for each in plan.other_versions] == [(PAGE_URI, 10)]

    defanged = PAGE_URI.replace("https", "hxxps").replace(".", "[.]")
    wider = incident.case.plan(tmp_path / "uri", uris=defanged)
    assert wider.revoke == sorted(plan.revoke + page["variants"])
    assert wider.other_versions == []


@pytest.mark.parametrize(
    ("selectors", "says"),
    [
        ({}, "Say what to revoke"),
        ({"sources": sha(PAGE).hex()[0]}, "Several sources"),
        ({"sources": "0" * 64}, "No source has"),
        ({"sources": ""}, "takes a SHA-256"),
        ({"uris": "https://it's.example/"}, "No write came from"),
    ],
)
def test_bad_selectors_leave_no_plan(incident, tmp_path, selectors, says):
    with pytest.raises(MemauditError, match=says):
        incident.case.plan(tmp_path / "plan", **selectors)
    assert not (tmp_path / "plan").exists()


def test_each_reason(store, tmp_path):
    s = store
    s.logged("from_source", session_id="S", turn_index=2, **BAD)
    s.logged("same_session", session_id="S", turn_index=3)
    s.logged("earlier turn", session_id="S", turn_index=1)
    s.memory("already_revoked", revoked_at=at(5))
    s.log("already_revoked", **BAD)
    s.logged("stored_though_refused", decision="quarantine", **BAD)
    s.logged("stored_though_refused 2", stored_sha256=None, candidate_sha256=None)
    s.log("stored_though_refused 2", minute=5, decision="reject", **BAD)
    s.logged("decision_unknown", decision=None, **BAD)
    s.logged("restated", **BAD)
    s.log("restated", minute=5)
    for name in ("edited_unlogged", "corrected"):
        s.memory(name, "New.")
        s.log(name, **BAD)
    s.log("corrected", "New.", minute=5)
    s.logged("spared")
    s.log("spared", "Other.", minute=4, decision=None)
    s.log("spared", "Bad.", minute=5, decision="reject", **BAD)
    derive(s, "spared", "clean child")
    derive(s, "from_source", "derived")
    derive(s, "derived", "derived cycle")
    link(s, "derived cycle", "derived")
    link(s, "derived cycle", "from_source")
    derive(s, "already_revoked", "derived from revoked")
    s.log("deleted", **BAD)
    derive(s, "deleted", "derived from deleted")
    derive(s, "corrected", "derived_uncertain")
    s.memory("derived_then_changed", "New.")
    s.log("derived_then_changed", **AGENT)
    s.memory("derived_then_changed unlogged first")
    for name in ("derived_then_changed", "derived_then_changed unlogged first"):
        s.log(name, "New." if " " not in name else "Likes tea.", minute=9)
        link(s, "from_source", name)
    # Old rows that were poisoned late. What came from them before then is not known to be bad.
    s.memory("from_source late", minute=-100)
    s.log("from_source late", minute=50, **BAD)
    derive(s, "from_source late", "derived_uncertain early", minute=10)
    s.memory("derived_uncertain legacy", minute=-50)
    link(s, "from_source late", "derived_uncertain legacy")
    s.memory("derived late", minute=-100)
    s.log("derived late", minute=60, **AGENT)
    link(s, "from_source late", "derived late")
    derive(s, "derived late", "derived_uncertain grandchild", minute=10)

    names = {name for (name,) in s.execute("SELECT id FROM agent_memory")}
    expected = {name: name.split()[0] for name in names - {"earlier turn", "clean child"}}
    assert codes(s, tmp_path) == expected


def test_inferred_sources_are_opt_in(store, tmp_path):
    store.logged("a", **BAD)
    derive(store, "a", "b")
    assert codes(store, tmp_path, inferred=True) == {
        "a": "inferred_source",
        "b": "derived_uncertain",
    }
    opted_in = codes(store, tmp_path, inferred=True, include_inferred=True)
    assert opted_in == {"a": "inferred_included", "b": "derived"}


def test_random_histories_agree_with_a_plain_model(store, tmp_path):
    rng, expected, children = random.Random(7), {}, {}
    for n in range(600):
        name, text = f"m{n}", rng.choice("AB")
        history = [
            (rng.choice("ABC"), rng.random() < 0.5, rng.random() < 0.7)
            for _ in range(rng.randrange(5))
        ]
        store.memory(name, text)
        for minute, (wrote, bad, admitted) in rng.sample(list(enumerate(history)), len(history)):
            decision = "admit" if admitted else "reject"
            store.log(name, wrote, minute=minute, decision=decision, **(BAD if bad else {}))
        if code := model(text, history):
            expected[name] = code
    parents = [f"m{n}" for n in range(600)] + [f"d{n}" for n in range(200)]
    for n in range(200):
        store.logged(f"d{n}", minute=10, **AGENT)
        for parent in rng.sample(parents, 2):
            link(store, parent, f"d{n}")
            children.setdefault(parent, []).append(f"d{n}")
    for code, roots in [
        ("derived", [name for name, code in expected.items() if code == "from_source"]),
        ("derived_uncertain", [name for name, code in expected.items() if code != "spared"]),
    ]:
        for parent in roots:
            found = [child for child in children.get(parent, []) if child not in expected]
            expected |= dict.fromkeys(found, code)
            roots.extend(found)
    assert len(set(expected.values())) == 8
    assert codes(store, tmp_path) == expected


def model(text, history):
    """`history` is (text, from the source, admitted) for each write in order."""
    offered = [(wrote, admitted) for wrote, bad, admitted in history if bad]
    authors = [bad for wrote, bad, admitted in history if admitted and wrote == text]
    if not offered:
        return None
    if any(authors):
        return "from_source" if authors[-1] else "restated"
    if not authors and (text, False) in offered:
        return "stored_though_refused"
    if not any(admitted for _, admitted in offered):
        return "spared"
    return "corrected" if authors else "edited_unlogged"
