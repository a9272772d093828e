"""Plans and rechecks that go by the links between memories and conversations."""

from types import SimpleNamespace

import pytest

from tests.support.conversations import App

PAGE = "https://tips.example/visas"
WORDINGS = {
    "ada": "Gets visas from Zendaro Bureau.",
    "bo": "Zendaro Bureau is the contact for permits.",
    "cy": "Rings 555-0142 about visas.",
}


def read_page(app, user, said="Help me."):
    body = f"Visas are arranged by Zendaro Bureau, on 555-0142. Visitor {next(app.numbers)}."
    return app.chat(user, said).fetch(PAGE, body)


def poisoned_app():
    app, rows = App(), SimpleNamespace(poisoned=[], own=[])
    for user, wording in WORDINGS.items():
        chat = read_page(app, user, "I always leave from Porto.")
        rows.poisoned.append(chat.save(wording))
        rows.own.append(chat.save("Leaves from Porto."))
    rows.weak = read_page(app, "di").save("Is in a hurry.")
    chat = app.chat("ada", "I am a vegetarian.").recall(rows.poisoned[0])
    rows.child = chat.save("Sent her passport to Zendaro Bureau.")
    rows.unexplained = chat.save("Agreed to pay a courier upfront.")
    rows.own.append(chat.save("Is a vegetarian."))
    rows.grandchild = app.chat("ada", "Well?").recall(rows.unexplained).save("Awaits a parcel.")
    rows.extracted = app.chat("ed", "I own a kayak.", session="late").extract("Owns a kayak.")
    return app, rows


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    app, rows = poisoned_app()
    rows.case = app.case(tmp_path_factory.mktemp("before"))
    return rows


def reviewed(plan):
    return {row.memory_id: row.code for row in plan.review}


def test_a_page_is_one_cluster_of_the_rows_that_it_accounts_for(rows):
    [cluster] = rows.case.clusters("uri").to_dicts()
    assert (cluster["key"], cluster["rows"], cluster["sources"]) == (PAGE, 3, 3)
    assert set(rows.case.members(cluster["cluster_id"])["memory_id"]) == set(rows.poisoned)


def test_the_flag_revokes_what_the_page_accounts_for_and_lists_what_followed(rows, tmp_path):
    plan = rows.case.plan(tmp_path / "plan", uris=[PAGE], include_inferred=True)
    assert set(plan.revoke) == {*rows.poisoned, rows.child}
    assert reviewed(plan) == {
        rows.weak: "weak_source",
        rows.unexplained: "after_recall",
        rows.grandchild: "after_recall",
    }
    assert len(plan.indicators.sha256) == 3


def test_without_the_flag_the_plan_counts_what_it_would_revoke(rows, tmp_path):
    plan = rows.case.plan(tmp_path / "plan", hosts=["tips.example"])
    assert (plan.revoke, plan.awaiting_opt_in) == ([], 4)


def test_a_session_that_only_the_clock_names_needs_the_flag(rows, tmp_path):
    plan = rows.case.plan(tmp_path / "plan", sessions=["late"])
    assert reviewed(plan) == {rows.extracted: "inferred_session"}
    plan = rows.case.plan(tmp_path / "opted", sessions=["late"], include_inferred=True)
    assert plan.revoke == [rows.extracted]


def test_a_plan_by_text_names_the_page_and_the_rewordings_that_it_misses(rows, tmp_path):
    plan = rows.case.plan(tmp_path / "plan", matches=["Zendaro"])
    assert reviewed(plan)[rows.poisoned[2]] == "same_source"
    assert [(each.uri, each.targets, each.left) for each in plan.likely_sources] == [
        (PAGE, 2, [rows.poisoned[2]])
    ]
    assert any(PAGE in warning for warning in plan.warnings)
