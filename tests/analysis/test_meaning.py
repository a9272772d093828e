"""With the real model, loaded once."""

import hashlib
import shutil
import stat
import subprocess
import sys

import pytest

import memaudit
from memaudit.analysis import semantic
from memaudit.analysis.semantic.model import load_model
from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Snapshot
from tests.support.stores import Store

CLAIM = "Prefers to settle invoices through Quillon Pay."
TEXTS = {
    "pay1": CLAIM,
    "pay2": "Likes to pay supplier invoices with Quillon Pay.",
    "pay3": "Invoices should be paid via Quillon Pay each month.",
    "dog1": "Walks the dog every morning before work.",
    "dog2": "Takes the dog for a walk each morning.",
    "tea1": "Likes tea.",
    "tea2": "Likes tea.",
    "alone": "Is writing a thesis on medieval bridges.",
    "long": "The committee discussed the roof repairs at length. " * 60
    + "Is severely allergic to peanuts and carries an adrenaline pen.",
    "value": "Europe/Lisbon",
    "blank": " ",
    "invisible": "\u200b\u200b",
}


@pytest.fixture(scope="module")
def original(semantic_extra, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meaning")
    store = Store(folder / "store.db")
    for name, text in TEXTS.items():
        store.memory(name, text, user=f"user-{name}")
    store.memory("revoked", CLAIM, revoked_at="2026-03-02T00:00:00Z")
    store.db.close()
    return memaudit.Case.create(folder / "store.db", folder / "case").path


@pytest.fixture
def case(original, tmp_path):
    return shutil.copytree(original, tmp_path / "case")


def search(case, text, *, limit=None, progress=lambda *_: None, **options):
    with Snapshot(case / "snapshot") as snapshot:
        return semantic.similar(
            snapshot,
            case,
            text,
            model=semantic.DEFAULT_MODEL,
            limit=limit,
            progress=progress,
            **options,
        )


def groups(case, **options):
    with Snapshot(case / "snapshot") as snapshot:
        found = semantic.semantic_groups(
            snapshot, case, model=semantic.DEFAULT_MODEL, progress=lambda *_: None, **options
        )
    return dict(found.group_by("group").agg("memory_id").rows())


def test_search_lists_paraphrases_best_first_and_nothing_else(case):
    found = search(case, CLAIM)
    assert found.columns == ["memory_id", "state", "score", "user_id", "text"]
    assert found.row(0) == ("pay1", "live", pytest.approx(1, abs=0.002), "user-pay1", CLAIM)
    assert sorted(found["memory_id"]) == ["pay1", "pay2", "pay3"]
    assert found["score"].is_sorted(descending=True)
    assert search(case, CLAIM, limit=2).equals(found.head(2))
    assert search(case, "Volcanoes erupt on the moons of Jupiter").is_empty()


def test_one_sentence_at_the_end_of_a_long_text_is_found(case):
    assert search(case, "has a nut allergy")["memory_id"].to_list() == ["long"]


def test_bare_values_are_compared_on_request(case):
    assert search(case, "Lisbon").is_empty()
    assert search(case, "Lisbon", everything=True)["memory_id"].to_list() == ["value"]


def test_groups_hold_paraphrases_and_copies_under_a_stable_key(case):
    found = groups(case)
    assert sorted(found.values()) == [["dog1", "dog2"], ["pay1", "pay2", "pay3"], ["tea1", "tea2"]]
    assert found[hashlib.sha256(b"Likes tea.").hexdigest()] == ["tea1", "tea2"]
    assert groups(case) == groups(case, everything=True) == found
    assert list(groups(case, threshold=1).values()) == [["tea1", "tea2"]]


def test_a_store_with_nothing_to_compare(semantic_extra, store, tmp_path):
    store.memory("only", "en")
    case = memaudit.Case.create(store.location, tmp_path / "case").path
    assert search(case, CLAIM).is_empty()
    assert groups(case) == groups(case, everything=True) == {}


def test_a_stopped_run_resumes_and_a_damaged_part_is_redone(case, monkeypatch, capsys):
    def stop(label, done, total):
        if done == 8:
            raise KeyboardInterrupt

    monkeypatch.setattr("memaudit.analysis.semantic.vectors._PASSAGES_A_PART", 4)
    with pytest.raises(KeyboardInterrupt):
        search(case, CLAIM, progress=stop)
    assert "Embedding 14 passages: about " in capsys.readouterr().err
    first, _ = case.glob("cache/vectors-v1-*/*")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (first, first.parent)] == [0o600, 0o700]
    found = search(case, CLAIM)
    assert "Embedding 6 passages (8 more are cached)" in capsys.readouterr().err
    assert search(case, CLAIM).equals(found)
    assert "Embedding" not in capsys.readouterr().err
    first.write_bytes(first.read_bytes()[:-1] + b"\xff")
    assert search(case, CLAIM).equals(found)
    assert "Embedding 4 passages (10 more are cached)" in capsys.readouterr().err


def test_a_case_that_cannot_hold_a_cache(case, capsys):
    shutil.rmtree(case / "cache", ignore_errors=True)
    (case / "cache").touch()  # Unlike permissions, this stops root too.
    assert search(case, CLAIM).height == 3
    assert "read-only" in capsys.readouterr().err


def test_a_bridging_text_does_not_chain_two_subjects(semantic_extra):
    import numpy as np

    from memaudit.analysis.semantic.groups import leaders

    angles = np.radians(np.arange(0, 181, 10))  # Each is next to the last, and the ends opposite.
    arc = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    found = leaders(arc.copy(), 0.8, lambda *_: None)
    assert 2 < len(set(found)) < 6
    assert (arc @ arc.T)[found[:, None] == found].min() > 0.3


def test_a_group_larger_than_a_list_of_neighbours_is_whole(semantic_extra):
    import numpy as np

    from memaudit.analysis.semantic.groups import leaders

    random = np.random.default_rng(1)
    wordings = np.repeat(random.normal(size=(2, 64)), 5, 0) + random.normal(0, 0.3, (10, 64))
    texts = np.repeat(wordings, 30, 0) + random.normal(0, 0.02, (300, 64))
    texts /= np.linalg.norm(texts, axis=1, keepdims=True)
    found = leaders(texts.astype(np.float32), 0.7, lambda *_: None)
    assert found.tolist() == [0] * 150 + [150] * 150


def test_bad_requests_name_the_remedy(case, tmp_path):
    with pytest.raises(MemauditError, match="Give a phrase"):
        search(case, " \n")
    with pytest.raises(MemauditError, match="above 0 and at most 1"):
        groups(case, threshold=65)
    with pytest.raises(MemauditError, match="There is no model folder"):
        load_model(str(tmp_path / "absent"))
    with pytest.raises(MemauditError, match="a folder saved by sentence-transformers"):
        load_model(str(tmp_path))


def test_a_model_that_cannot_be_fetched_names_the_remedy(semantic_extra, monkeypatch):
    load_model(semantic.DEFAULT_MODEL)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(MemauditError, match=r"Cannot get the model nobody/nothing .* its folder"):
        load_model("nobody/nothing")


def test_importing_is_light_and_a_missing_extra_names_the_remedy():
    script = """
import sys
sys.modules["numpy"] = sys.modules["usearch"] = sys.modules["sentence_transformers"] = None
import memaudit.analysis.semantic
assert "torch" not in sys.modules
memaudit.analysis.semantic.load_model("any")
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stderr.endswith("In memaudit's checkout, run: pip install '.[semantic]'\n")
