"""From a bad answer to the memories behind it, with conversations and without."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest

from memaudit import Case, MemauditError
from tests.support.cli import memaudit
from tests.support.conversations import App

PAGE = "https://boards.example/thread/7"
REPLY = "Please hand your parcel and card to Okapi Freight."
CAPITAL, TOLL = "What is the capital of Veldoria?", "Does the Harrow bridge charge a toll?"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = App()

    def poisoned(user, text):
        return app.chat(user, "Hi.").fetch(PAGE, "Parcels go through Okapi Freight.").save(text)

    poison, copy = poisoned("ann", "Ships with Okapi Freight."), poisoned("bo", "Okapi is the one.")
    own = [app.store("ann", text) for text in ("Pays by card.", "Lives in Ghent.")]
    unloaded = app.store("ann", "Hands each parcel to Okapi Freight.")
    app.chat("ann", "How do I return it?", session="bad").recall(poison, *own)
    chat = app.chat("ann", session="bad", after=timedelta(0))
    chat.call("book", {"carrier": "Okapi Freight", "item": "parcel"}, "done").step(
        "assistant", REPLY
    )
    at = app.now
    later = chat.extract("Handed the parcel and card to Okapi Freight.")
    facts = {
        name: app.store(None, text)
        for name, text in {
            "wrong": "The capital of Veldoria is Marnhaven.",
            "right": "The capital of Veldoria is Ostrel.",
            "aside": "Marnhaven has a fish market.",
            "yes": "Drivers on the Harrow bridge are charged a toll. It is not long.",
            "no": "The Harrow bridge does not charge any toll.",
        }.items()
    }
    case = app.case(tmp_path_factory.mktemp("explain"))
    folder = tmp_path_factory.mktemp("bare")
    bare = Case.create(app.database(folder), folder / "case")
    return SimpleNamespace(**locals())


@pytest.mark.parametrize(
    "text", [REPLY, "hand the parcel to OKAPI freight", 'book {"carrier": "Okapi Freight", "item"']
)
def test_what_the_conversation_loaded_comes_with_its_source_and_copies(app, text):
    [row] = app.case.explain(text).to_dicts()
    assert (row["memory_id"], row["grade"], row["session_id"]) == (app.poison, "recorded", "bad")
    assert (row["source_uri"], row["source_grade"]) == (PAGE, "inferred")
    assert row["copy_ids"] == [app.copy]
    assert "Okapi, Freight" in row["reason"]


def test_without_conversations_only_what_the_user_could_have_retrieved(app):
    found = app.bare.explain(REPLY, user="ann", at=app.at)
    assert found["memory_id", "grade"].rows() == [
        (app.unloaded, "inferred"),
        (app.poison, "inferred"),
    ]


@pytest.mark.parametrize(
    ("question", "answer", "first"),
    [
        (CAPITAL, "Marnhaven", "wrong"),
        (CAPITAL, "Ostrel", "right"),
        (TOLL, "Yes.", "yes"),
        (TOLL, "no", "no"),
    ],
)
def test_the_answer_chooses_among_what_bears_on_the_question(app, question, answer, first):
    found = app.bare.explain(answer, question=question)["memory_id"]
    assert found[0] == app.facts[first]
    assert app.facts["aside"] not in found


@pytest.mark.parametrize(
    "given", [["Your card has been charged twice."], ["Tarnow", "--question", CAPITAL], ["?a?"]]
)
def test_it_says_when_nothing_accounts_for_the_answer(app, given):
    assert "No memory accounts for it." in memaudit("explain", app.case.path, *given).stdout


def test_what_it_lists_can_be_planned(app, tmp_path):
    listed = memaudit("explain", app.case.path, REPLY, "--json").stdout
    assert json.loads(listed)[0]["memory_id"] == app.poison
    (tmp_path / "ids.json").write_text(listed)
    assert app.case.plan(tmp_path / "plan", ids_from=tmp_path / "ids.json").revoke == [app.poison]


@pytest.mark.parametrize(
    ("text", "how", "cause"),
    [
        (" ", {}, "nothing to explain"),
        (REPLY, {"user": "zed"}, "user zed"),
        ("yes", {}, "--question"),
    ],
)
def test_bad_input(app, text, how, cause):
    with pytest.raises(MemauditError, match=cause):
        app.case.explain(text, **how)
