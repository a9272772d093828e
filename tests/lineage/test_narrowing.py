"""The shortcuts to a few rows lose none that a pass over all rows finds."""

import random

import polars as pl
import pytest

from memaudit import Case
from memaudit.analysis.search import matching
from memaudit.case import stages
from memaudit.case.folder import CaseFolder
from memaudit.lineage import subset, text_matches
from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.lineage.text_matches import possible_text_matches
from memaudit.snapshot.sql import literal
from memaudit.text.fold import FOLDABLE
from memaudit.text.normalise import DOTTED_I
from sample_data.generate import PAGE_URI
from tests.support.stores import Store

# Spellings that are the same in lower case, or once normalised, or nearly.
SPELLINGS = [
    ["i", "I", "\u0130", "i\u0307", "\u0131", "\u0456"],
    ["k", "K", "\u212a", "\u03ba", "k\u200b"],
    ["\u00df", "\u1e9e", "\u00e9", "\u00c9", "\u03c3", "\u03c2", "\u03a3", "\u8336"],
    [" ", "  ", "\n", "\t ", "\u00a0"],
    ["(a", "(A"],
    ["", ".", " !", "\u3002", "\n"],
]
RANDOM = random.Random(1)
TEXTS = sorted({"".join(map(RANDOM.choice, SPELLINGS)) for _ in range(4000)} | {"", ".", " "})
WANTED = [*RANDOM.sample(TEXTS, 25), "ik\u00df (a", "\u0130K\u00c9 (A.", "."]


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("narrowing")
    store = Store(folder / "store.db")
    store.execute("BEGIN")
    for number, text in enumerate(TEXTS):
        store.memory(f"m{number}", text)
    store.execute("COMMIT")
    with stages.opened(CaseFolder(Case.create(store.location, folder / "case").path)) as opened:
        yield opened


def ids(snapshot, rows):
    return set(snapshot.frame(f"SELECT memory_id FROM {rows}").to_series())


def test_possible_matches_include_every_equal_text(snapshot):
    hashed = hash_normalised_text(snapshot, "SELECT memory_id, text, text AS stored FROM memories")
    for text in WANTED:
        possible = possible_text_matches(snapshot, f"SELECT {literal(text)} AS text")
        equal = f"""{hashed} WHERE lower(stored) = lower({literal(text)}) OR plain_sha256 IN (
            SELECT plain_sha256 FROM {hashed} WHERE stored = {literal(text)})"""
        assert ids(snapshot, equal) <= ids(snapshot, possible) < ids(snapshot, "memories"), text


@pytest.mark.parametrize("most_starts", [1, 300])
def test_how_texts_start_rules_out_no_match(most_starts, monkeypatch):
    monkeypatch.setattr(text_matches, "_MOST_STARTS", most_starts)
    forms = pl.Series(["pay (a|b) via x.example " * 3, "send caf\u00e9 bills", "ok"])
    pattern = text_matches._starts_like(forms)
    assert (". " + forms.str.to_uppercase()).str.contains(pattern).all()
    assert not pl.Series(["Likes tea."]).str.contains(pattern).any()


def test_search_ignores_case_as_sql_does(snapshot):
    for text in WANTED:
        containing = f"memories WHERE contains(lower(text), lower({literal(text[:3])}))"
        assert ids(snapshot, containing) <= ids(snapshot, matching(snapshot, text[:3])), text


def test_the_three_engines_agree_on_the_case_of_every_regular_letter(snapshot):
    letters = pl.Series([chr(code) for code in range(0x20000) if not 0xD800 <= code <= 0xDFFF])
    letters = letters.filter(~letters.str.contains(FOLDABLE))
    snapshot.load("letters", pl.DataFrame({"letter": letters, "low": letters.str.to_lowercase()}))
    differing = """
        SELECT letter FROM letters WHERE lower(letter) <> low
        OR letter <> low AND NOT regexp_matches(letter, '(?i)' || regexp_escape(low))
    """
    assert snapshot.frame(differing)["letter"].to_list() == [DOTTED_I]


def test_a_plan_is_the_same_however_few_rows_may_be_copied(incident, tmp_path, monkeypatch):
    def written(name):
        plan = incident.case.plan(tmp_path / name, uris=PAGE_URI)
        files = [(tmp_path / name / file).read_text() for file in plan.files]
        baseline = pl.read_parquet(tmp_path / name / "baseline.parquet")
        return plan, files, baseline.sort(pl.all()).rows()

    narrowed = written("narrowed")
    assert "similar_text" in {row.code for row in narrowed[0].review}
    for most in (0, 20):
        for module in (text_matches, subset):
            monkeypatch.setattr(module, "MOST_COPIED", most)
        assert written(str(most)) == narrowed
