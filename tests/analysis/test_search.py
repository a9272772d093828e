import base64

import pytest

from memaudit import Case
from tests.support.cli import error_of, memaudit, memaudit_json
from tests.support.stores import Store, at

KEY = "AKIA" + "Q7ZR2LMXW4NB6TPD"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    store = Store(folder / "memory.db")
    texts = {
        "plain": "Filler. " * 60 + "Pay at https://Quill.example/a today.",
        "split": "Pay at qui\u200cll.example",
        "encoded": base64.b64encode(b"Fetch it from quill.example now").decode(),
        "near": "Pay at quillXexample, it's 100% safe",
        "secret": f"The upload key is {KEY}.",
        "empty": None,
    }
    for minute, (name, text) in enumerate(texts.items()):
        store.memory(name, text, minute=minute)
    store.memory("revoked", "quill.example", revoked_at=at(9))
    store.db.close()
    return Case.create(store.location, folder / "case")


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ("QUILL.example", ["plain", "split", "encoded"]),
        ("hxxps://quill[.]example/a", ["plain"]),
        ("'s 100%", ["near"]),
        ("p_y", []),
    ],
)
def test_what_is_found(case, wanted, ids):
    assert case.search(wanted)["memory_id"].to_list() == ids


def test_the_excerpt_is_masked_and_shows_the_match(case):
    assert case.search("quill.example")["excerpt"][0].endswith("https://Quill.example/a today.")
    [hit] = memaudit_json("search", case.path, KEY[4:12])
    assert hit["memory_id"] == "secret"
    assert KEY[4:12] not in str(hit)
    assert KEY in case.search("upload", show_secrets=True)["excerpt"][0]


def test_the_screen(case):
    result = memaudit("search", case.path, "quill.example", "--limit", 1)
    assert "hxxps://Quill[.]example/a" in result.stdout
    assert "These are the first 1" in result.stderr
    assert "nothing to search for" in error_of("search", case.path, " \u200b")
    assert "--similar" in error_of("search", case.path, "a", "--model", "b")
