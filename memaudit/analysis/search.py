"""Finds the live rows and the residue that contain a text."""

import polars as pl

from memaudit.errors import MemauditError
from memaudit.lineage.text_hashes import DOTTED_I
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.decode import ENCODED
from memaudit.text.display import refang
from memaudit.text.fold import FOLDABLE, fold
from memaudit.text.variants_column import STORED, with_variants

_BATCH_ROWS = 30_000
_READABLE_OTHERWISE = f"{FOLDABLE}|{ENCODED}"
# A longer pattern would rule out hardly more rows, and could push RE2 off its DFA.
_CLUE_CHARACTERS = 16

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


def matching(snapshot: Snapshot, wanted: str) -> str:
    """SQL for the live rows and the residue that contain `wanted`, valid until the next search.

    Case is ignored, and the folded and the decoded variants count.
    """
    forms = [snapshot.value("SELECT lower($form)", form=form) for form in spellings(wanted)]
    contains = " OR ".join(f"contains(lower(text), {literal(form)})" for form in forms)
    clues = "|".join(
        "".join(rf"\x{{{ord(character):X}}}" for character in form[:_CLUE_CHARACTERS])
        for form in forms
    )
    may_match = f"(?i:{clues})|{DOTTED_I}|{_READABLE_OTHERWISE}"
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE _candidates AS
        FROM {_LIVE_AND_RESIDUE} WHERE regexp_matches(text, {literal(may_match)});
        CREATE OR REPLACE TABLE _disguised (stored VARCHAR);
        CREATE OR REPLACE TABLE _readable_otherwise AS
        SELECT DISTINCT text FROM _candidates
        WHERE regexp_matches(text, {literal(_READABLE_OTHERWISE)})
        """
    )
    for rows in snapshot.batches(
        "SELECT text, text AS stored FROM _readable_otherwise", _BATCH_ROWS
    ):
        snapshot.load("_other_variants", with_variants(rows).filter(pl.col("variant") != STORED))
        snapshot.db.execute(
            f"INSERT INTO _disguised SELECT stored FROM _other_variants WHERE {contains}"
        )
    return f"(FROM _candidates WHERE {contains} OR text IN (FROM _disguised))"
