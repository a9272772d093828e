"""Only an erasure that leaves nothing of the person passes the control for GDPR Article 17."""

import shutil

import pytest

from memaudit import Case, MemauditError, audit
from tests.faults.test_auditor_controls import ORDER, app, retrofitted  # noqa: F401
from tests.support.erasures import apply, traces

THEIRS = ["greta", "Holm", "clinic", "Invented Road"]


def article_17(case, plan):
    controls = case.report(kind="compliance", plans=plan).controls
    [control] = [each for each in controls if "GDPR Art. 17" in each.relevant_to]
    return control.status


def test_a_delete_does_not_pass_for_an_erasure(app):  # noqa: F811
    store, delete, erase = (app.folder / name for name in ("m.db", "delete", "erase"))
    letter = {"source": b"Dear Ms Holm, your clinic visit", "source_uri": "https://m.example/greta"}
    app.put("bo", "Likes jam.")
    app.put("greta", f"{ORDER} Greta Holm says so.")
    app.put("greta", "Has an appointment.", origin="tool_result", **letter)
    app.put("greta", "Lives at 1 Invented Road.", "soft")
    app.db.execute("UPDATE memories SET deleted_at = '2026-03-01T00:00:00Z' WHERE id = 'soft'")

    apply(app.audit().plan(delete, users="greta", delete=True), delete)
    deleted = app.audit()
    assert traces(store, *THEIRS) == THEIRS
    assert article_17(deleted, delete) == "not assessed"

    plan = deleted.plan(erase, users="greta", erase=True)
    assert article_17(app.audit(), erase) == "fail"
    with pytest.raises(MemauditError, match="--kind compliance"):
        deleted.report(kind="response", plans=erase)
    apply(plan, erase)
    assert traces(store, *THEIRS, "Likes jam") == ["Likes jam"]
    assert article_17(app.audit(), erase) == "pass"

    app.put("bo", "Has lunch with Greta.")
    assert article_17(app.audit(), erase) == "not assessed"
    app.put("greta", "Is back.")
    assert article_17(app.audit(), erase) == "fail"


def test_an_erasure_in_the_sample_incident_raises_no_new_finding(incident, tmp_path):
    """Its victim shares the poisoned page with others, and its log allows few nulls."""
    store, plan = shutil.copy(incident.store, tmp_path / "store.db"), tmp_path / "plan"
    [(user,)] = incident.case.query(
        "SELECT min(user_id) FROM memories JOIN writes USING (memory_id) WHERE len(sources) > 0"
    ).rows()
    apply(Case.create(store, tmp_path / "before").plan(plan, users=user, erase=True), plan)
    audit(store, tmp_path / "after", policy=incident.policy, baseline=incident.case.path)
    after = Case(tmp_path / "after")
    assert after.findings().filter(is_new=True)["rule_id"].to_list() == []
    assert traces(store, user) == []
    assert article_17(after, plan) == "pass"
