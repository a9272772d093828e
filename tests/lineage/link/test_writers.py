"""Which conversation wrote a memory, and which loaded it."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.support.conversations import App

KEY, OTHER_KEY = "7f3a9c1e-55d0-4b1f-9e77-0c2d8a41b6f3", "0b9d2e64-13aa-4c58-8f20-77e1c5d39a04"
PRIVATE = "Has a hearing on the custody case in June."
ARTICLE = "The ferry to Lundholm leaves from the north pier at dawn."


def scenes(app):
    def chat(user, session, **how):
        return app.chat(user, "Hello there.", session=session, **how)

    yield "text", chat("ann", "ann-1").save('Says "ciao" to all,\nand is fond of crème brûlée.')
    chat("bo", "bo-1").call("keep", {"about": "diet"}, f"created {KEY}")
    yield "key", app.store("bo", "Avoids shellfish.", KEY)
    yield "background", chat("cy", "cy-1").extract("Keeps two ferrets.")
    chat("cy", "cy-2").call("search", {"q": "pets"}, ["Keeps two ferrets."])
    chat("cy", "cy-3").step("system", "Known facts:\n- Keeps two ferrets\n- Other")
    chat("cy", "cy-4").step("system", "Never keeps two ferrets indoors.")
    chat("cy", "cy-5").call("mail", {"body": "Keeps two ferrets."}, "sent")
    yield "same text", chat("di", "di-1").save("Keeps two ferrets.")
    chat("di", "di-2").recall(app.store("di", "Keeps two ferrets."))
    yield "long after", chat("ed", "ed-1").extract("Plays the oboe.", timedelta(hours=9))
    nightly = app.chat("fay", "I play the bassoon.", session="fay-1")
    yield "overnight", nightly.extract("Plays the bassoon.", timedelta(hours=9))
    app.chat("gus", "My boat is called Marguerite.", session="gus-1")
    later = chat("gus", "gus-2", after=timedelta(seconds=5))
    yield "overtaken", later.extract("Owns the boat Marguerite.")
    yield "nameless", chat("hu", "hu-1", named=False).extract("Is left-handed.")
    yield "private", chat("ivy", "ivy-1").save(PRIVATE, OTHER_KEY)
    chat("jo", "jo-1").recall(OTHER_KEY)
    chat("jo", "jo-2").step("state", {"ids": [OTHER_KEY]})
    yield "quoted", chat("kim", "kim-1").call("wiki", {"q": "ferry"}, ARTICLE).save(ARTICLE)
    chat("jo", "jo-3").call("wiki", {"q": "ferry"}, ARTICLE)
    chat("kim", "kim-2").call("wiki", {"q": "ferry"}, ARTICLE)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    app = App()
    ids = dict(scenes(app))
    case = app.case(tmp_path_factory.mktemp("writers"))
    return SimpleNamespace(
        ids=ids, writes=case.query("FROM writes"), recalls=case.query("FROM recalls")
    )


@pytest.mark.parametrize(
    ("scene", "writers"),
    [
        ("text", [("ann-1", "recorded")]),
        ("key", [("bo-1", "recorded")]),
        ("same text", [("di-1", "recorded")]),
        ("background", [("cy-1", "inferred")]),
        ("overnight", [("fay-1", "inferred")]),
        ("overtaken", [("gus-1", "inferred")]),
        ("nameless", [("hu-1", "inferred")]),
        ("long after", []),
    ],
)
def test_the_writer(linked, scene, writers):
    assert (
        linked.writes.filter(memory_id=linked.ids[scene])["session_id", "grade"].rows() == writers
    )


def test_only_a_call_that_holds_the_text_vouches_for_it(linked):
    hashed = dict(linked.writes["memory_id", "stored_sha256"].rows())
    scenes = ["text", "key", "background"]
    assert [hashed[linked.ids[each]] is not None for each in scenes] == [True, False, False]


@pytest.mark.parametrize(
    ("scene", "sessions"),
    [
        ("background", ["cy-2", "cy-3"]),
        ("same text", ["di-2"]),
        ("private", ["jo-1", "jo-2"]),
        ("key", []),
        ("quoted", []),
    ],
)
def test_the_loads(linked, scene, sessions):
    assert sorted(linked.recalls.filter(memory_id=linked.ids[scene])["session_id"]) == sessions
