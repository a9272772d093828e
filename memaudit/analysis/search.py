"""Finds the live rows and the residue that contain a text."""

import polars as pl

from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.decode import ENCODED
from memaudit.text.display import refang
from memaudit.text.fold import FOLDABLE, fold
from memaudit.text.normalise import DOTTED_I
from memaudit.text.variants_column import STORED, with_variants

_BATCH_ROWS = 30_000
_MAY_BE_DISGUISED = f"{FOLDABLE}|{ENCODED}"
# A longer pattern would rule out hardly more rows, and could push RE2 off its DFA.
_PREFILTER_CHARACTERS = 16

_LIVE_AND_RESIDUE = """(
    SELECT memory_id, state, NULL::VARCHAR AS place, user_id, tenant_id, created_at, locator, text
    FROM memories WHERE state = 'live'
    UNION ALL
    SELECT memory_id, 'residue', place, user_id, tenant_id, written_at, locator, text FROM residue
)"""


def spellings(wanted: str) -> list[str]:
    """As typed, and as a link that was pasted defanged; each also folded."""
    if not fold(wanted).strip():
        raise MemauditError("There is nothing to search for. Give some visible text.")
    typed = wanted.encode(errors="replace").decode()
    return sorted({form for each in (typed, refang(typed)) for form in (each, fold(each))})


def matching(snapshot: Snapshot, wanted: str) -> Relation:
    """The live rows and the residue that contain `wanted`.

    Case is ignored, and the folded and the decoded variants count.
    """
    forms = [snapshot.value("SELECT lower($form)", form=form) for form in spellings(wanted)]
    contains = " OR ".join(f"contains(lower(text), {literal(form)})" for form in forms)
    prefixes = "|".join(
        "".join(rf"\x{{{ord(character):X}}}" for character in form[:_PREFILTER_CHARACTERS])
        for form in forms
    )
    may_match = f"(?i:{prefixes})|{DOTTED_I}|{_MAY_BE_DISGUISED}"
    candidates = snapshot.keep(
        f"FROM {_LIVE_AND_RESIDUE} WHERE regexp_matches(text, {literal(may_match)})", "candidates"
    )
    disguised = _matching_in_disguise(snapshot, candidates, contains)
    return snapshot.view(
        f"FROM {candidates} WHERE {contains} OR text IN (FROM {disguised})", "matching"
    )


def _matching_in_disguise(snapshot: Snapshot, candidates: Relation, test: str) -> Relation:
    """The stored texts that have a folded or decoded variant for which the SQL `test` holds."""
    found = snapshot.create("stored TEXT", "disguised")
    distinct = f"""
        SELECT DISTINCT text FROM {candidates}
        WHERE regexp_matches(text, {literal(_MAY_BE_DISGUISED)})
    """
    with snapshot.temporary(distinct, "may_be_disguised") as texts:
        for rows in snapshot.batches(f"SELECT text, text AS stored FROM {texts}", _BATCH_ROWS):
            variants = with_variants(rows).filter(pl.col("variant") != STORED)
            with snapshot.temporary(variants, "variants") as batch:
                snapshot.append(found, f"SELECT stored FROM {batch} WHERE {test}")
    return found
