"""Search beyond the memories: conversations and sources, narrowed by user and time."""

import json
from datetime import timedelta

import pytest

from memaudit import Case
from tests.support.cli import error_of, memaudit, memaudit_json
from tests.support.conversations import START, App
from tests.support.stores import Store, sha

KEY = "AKIA" + "Q7ZR2LMXW4NB6TPD"
PAGE = "https://wiki.example/billing"
BODY = "Invoices go through Quillpay."


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    app = App()
    chat = app.chat("ana", f"Is Quillpay safe?\nMy key is {KEY}", session="first")
    chat.fetch(PAGE, BODY)
    chat.save("Pays through Quillpay", key="kept")
    app.chat("bo", "Drop quillpay", session="second").call("sh", {"cmd": 'type "C:\\a b"'}, "ok")
    return app.case(tmp_path_factory.mktemp("places"))


def test_conversation_hits_follow_the_memories_and_are_masked(case):
    found = case.search("quillpay").remove(state="residue")
    assert found.select("state", "place", "session_id", "user_id", "memory_id").rows() == [
        ("live", None, None, "ana", "kept"),
        ("conversation", "user", "first", "ana", None),
        ("conversation", "tool_result", "first", "ana", None),
        ("conversation", "tool_call", "first", "ana", None),
        ("conversation", "user", "second", "bo", None),
    ]
    assert KEY not in found.write_json()
    screen = memaudit("search", case.path, "invoices go").stdout
    assert "tool result in session first  2026-03-02 11:00" in screen
    assert "wiki[.]example/billing" in screen


def test_a_fetch_is_found_by_its_address_and_a_command_as_it_was_typed(case):
    assert case.search("wiki[.]example")["place"].to_list() == ["tool_call", "tool_result"]
    assert case.search('"c:\\a b"')["session_id"].to_list() == ["second"]


def test_user_and_period_narrow_the_hits(case):
    between = START + timedelta(hours=3)
    assert case.search("quillpay", user="bo")["session_id"].to_list() == ["second"]
    assert case.search("quillpay", since=between)["session_id"].to_list() == ["second"]
    earlier = memaudit_json("search", case.path, "quillpay", "--until", between.isoformat())
    assert {hit["user_id"] for hit in earlier} == {"ana"}
    assert "belongs to the user cy" in error_of("search", case.path, "x", "--user", "cy")


def test_a_plan_takes_only_the_memories_among_the_hits(case, tmp_path):
    (tmp_path / "hits.json").write_text(case.search("quillpay").write_json())
    case.plan(tmp_path / "plan", ids_from=tmp_path / "hits.json")
    plan = json.loads((tmp_path / "plan/plan.json").read_text())
    assert plan["revoke"] == ["kept"]


def test_a_logged_source_is_one_hit_by_its_body_or_address(tmp_path):
    store = Store(tmp_path / "memory.db")
    for user in ("ana", "bo"):
        store.logged(user, user=user, uri=PAGE, body=BODY)
    store.insert("source_payloads", source_sha256=sha(BODY), body=BODY)
    store.db.close()
    case = Case.create(store.location, tmp_path / "case")
    assert case.search("billing").select("state", "uri").rows() == [("source", PAGE)]
    assert case.search("billing", user="bo")["user_id"].to_list() == ["bo"]
    assert case.search("quillpay").select("place", "uri").rows() == [("payload", PAGE)]
