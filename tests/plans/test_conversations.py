"""Plans and rechecks that go by the links between memories and conversations."""

import shutil
from types import SimpleNamespace

import pytest

import memaudit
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
    [cluster] = rows.case.clusters("auto").to_dicts()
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


def test_a_blocked_source_that_is_inferred_needs_the_flag_too(rows, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("version: '1'\nblock: {hosts: [{host: tips.example, reason: Poisoned.}]}")
    case = memaudit.Case(shutil.copytree(rows.case.path, tmp_path / "case"))
    case.scan(policy)

    plan = case.plan(tmp_path / "plan", rules="blocked-source")
    assert (plan.revoke, plan.awaiting_opt_in) == ([], 4)
    plan = case.plan(tmp_path / "wider", rules="blocked-source", include_inferred=True)
    assert set(plan.revoke) == {*rows.poisoned, rows.child}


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


def rechecked(rows, tmp_path, later=lambda app: None, **request):
    plan = rows.case.plan(tmp_path / "plan", **request)
    app, _ = poisoned_app()
    made = later(app)
    for memory_id in plan.revoke:
        del app.memories[memory_id]
    return app.case(tmp_path).recheck(tmp_path / "plan"), made


def failed(found):
    return [check.name for check in found.checks if check.result == "failed"]


def test_threads_that_keep_the_text_are_listed_and_fail_nothing(rows, tmp_path):
    def later(app):
        app.chat("bo", session="resumed").step("system", f"You know:\n- {WORDINGS['bo']}")
        return read_page(app, "fay").save("Seems tired.")

    found, weak = rechecked(rows, tmp_path, later, uris=[PAGE], include_inferred=True)
    assert found.held
    held = {each.session_id: each.memory_ids for each in found.threads}
    assert held.pop("resumed") == [rows.poisoned[1]]
    assert {frozenset(ids) for ids in held.values()} == {
        frozenset([rows.poisoned[0], rows.child]),
        *(frozenset([each]) for each in rows.poisoned),
    }
    assert any(weak in notice for notice in found.notices)


def test_a_new_memory_from_another_version_of_the_page_fails(rows, tmp_path):
    def later(app):
        return read_page(app, "fay").save("Will ask Zendaro Bureau on 555-0142.")

    found, new = rechecked(rows, tmp_path, later, uris=[PAGE], include_inferred=True)
    assert (failed(found), [each.memory_id for each in found.new_writes]) == (["new_writes"], [new])


def test_a_plan_by_text_that_missed_a_rewording_does_not_hold(rows, tmp_path):
    found, _ = rechecked(rows, tmp_path, matches=["Zendaro"])
    assert (failed(found), found.left_live) == (["same_source"], [rows.poisoned[2]])


def test_a_rewording_that_was_excluded_is_accepted(rows, tmp_path):
    found, _ = rechecked(rows, tmp_path, matches=["Zendaro"], exclude=[rows.poisoned[2]])
    assert found.held
