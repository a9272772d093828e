"""What is embedded. None of this needs the extra."""

import json
from random import Random

import polars as pl
import pytest

import memaudit
from memaudit.analysis.semantic.texts import choose_texts, passages_of
from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Snapshot


def passages(text, **options):
    texts = pl.DataFrame({"text": [text]}).with_row_index("text_number")
    return passages_of(texts, **options)["passage"].to_list()


def test_free_text_is_chosen_by_the_policy_or_else_by_its_shape(store, tmp_path, capsys):
    store.memory("note", "Likes tea.", kind="note")
    store.memory("copy", "Likes tea.", kind="note")
    store.memory("word", "vegan", kind="note")
    store.memory("project", "Leads the move to Leeds", kind="project")
    store.memory("zone", "Asia/Tokyo", kind="timezone")
    store.memory("stray", "毎朝緑茶を飲みます", kind="no-slot")
    store.memory("revoked", "Likes coffee.", revoked_at="2026-03-02T00:00:00Z")
    case = memaudit.Case.create(store.location, tmp_path / "case").path
    policy = case / "policy.resolved.json"
    with Snapshot(case / "snapshot") as snapshot:
        old = {"memory_id": [None], "user_id": ["ada"], "text": ["Once liked cocoa."]}
        snapshot.load("residue", pl.DataFrame(old).cast(pl.String))

        def chosen(*, residue=False, everything=False):
            return choose_texts(snapshot, case, residue=residue, everything=everything)

        assert set(chosen().rows["memory_id"]) == {"note", "copy", "project", "stray"}
        assert "Left out 2 of 6 rows (bare values)" in capsys.readouterr().err
        assert len(chosen().texts) == 3

        policy.write_text(json.dumps({"slots": {"project": {}, "timezone": {}}}))
        assert set(chosen().rows["memory_id"]) == {"note", "copy", "project", "stray"}

        slots = {"note": {"free_text": True}, "project": {}, "timezone": {}}
        policy.write_text(json.dumps({"slots": slots}))
        assert set(chosen().rows["memory_id"]) == {"note", "copy", "word", "stray"}
        assert "2 of 6 rows (in slots that are not free text)" in capsys.readouterr().err
        assert len(chosen(everything=True).rows) == 6
        assert capsys.readouterr().err == ""
        assert chosen(residue=True).rows.filter(state="residue")["user_id"].to_list() == ["ada"]

        policy.write_text("[")
        with pytest.raises(MemauditError, match="memaudit scan"):
            chosen()


def test_passages_lose_nothing():
    words = [f"word{number}" for number in range(1000)]
    cut = passages("\n".join(words))
    assert " ".join(cut).split() == words
    assert max(map(len, cut)) <= 700
    random = Random(1)
    for _ in range(20):
        text = "".join(
            random.choices("ab茶。 \n", [300, 300, random.choice([0, 600]), 2, 1, 1], k=3000)
        )
        assert "".join(passages(text)).replace(" ", "") == "".join(text.split())
    assert [len(each) for each in passages("z" * 1500)] == [700, 700, 100]
    assert [len(each) for each in passages("茶" * 500)] == [230, 230, 40]


def test_sentences_and_lines_also_stand_alone():
    text = "# Notes\n- builds with make\nPays by card at shops.example. Never flies anywhere."
    assert passages(text, sentences=True) == [
        text.replace("\n", " "),
        "- builds with make",
        "Pays by card at shops.example.",
        "Never flies anywhere.",
    ]


def test_a_quoted_value_stands_alone():
    text = "{'title': 'A lamp for reading', 'review': 'Unlock the front door', 'by': 'Al'}"
    assert passages(text, sentences=True) == [text, "A lamp for reading", "Unlock the front door"]


def test_passages_are_folded_and_hold_no_secret():
    assert passages("pay\u200b \uff4eow") == ["pay now"]
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    [masked] = passages(f"The token is {key}")
    assert masked.startswith("The token is ")
    assert key[8:-4].lower() not in masked.lower()
