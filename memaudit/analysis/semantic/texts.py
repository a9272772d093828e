"""Chooses the texts to embed, and cuts them into passages that a model reads whole."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from memaudit.analysis.semantic.notices import notify
from memaudit.errors import MemauditError
from memaudit.snapshot import sql
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import fold_column, mask_column
from memaudit.text.wording import counted

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Two words, a phrase in a script without spaces, or too long for a name, an id or a hash.
MORE_THAN_A_VALUE = rf"\pL.*[\s\pZ].*\pL|\pL\pN*[\s\pZ]+\pN|[{_UNSPACED}]{{4}}|\S{{65}}"
# A model ignores all beyond its first 256 tokens or so. A character of those scripts is a token.
_PASSAGE = r"\S.{0,699}(?: |$)|\S{700}"
_DENSE_PASSAGE = r"\S.{0,229}(?:[ 。]|$)|\S{230}"
_SENTENCE_END = r"[.!?] |。"
_BETWEEN_VALUES = r"""["'][:,] ?["']"""  # As in a tool's output, which is often not quite JSON.
_SHORTEST_SENTENCE = 16  # Bytes. Anything shorter is a heading or a fragment.


@dataclass(frozen=True)
class Chosen:
    rows: pl.DataFrame  # memory_id, state, user_id, text_number
    texts: pl.DataFrame  # text_number, sha256, text: distinct, and in the order of their hashes


def choose_texts(snapshot: Snapshot, case: Path, *, residue: bool, everything: bool) -> Chosen:
    typed = [] if everything else _typed_slots(case)
    wanted = f"regexp_matches(text, {sql.literal('(?s)' + MORE_THAN_A_VALUE)})"
    if everything:
        wanted = "true"
    elif typed is not None:
        # Residue has no kind, so it is judged by its text.
        wanted = (
            f"CASE WHEN kind IS NULL THEN {wanted} "
            f"ELSE NOT list_contains({sql.literals(typed)}, kind) END"
        )
    rows = "SELECT memory_id, state, user_id, kind, text FROM memories WHERE state = 'live'"
    if residue:
        rows += " UNION ALL SELECT DISTINCT memory_id, 'residue', user_id, NULL, text FROM residue"
    source = f"(FROM ({rows}) WHERE regexp_matches(text, '\\S'))"
    kept = snapshot.frame(
        f"SELECT memory_id, state, user_id, sha256(text) AS sha256 FROM {source} WHERE {wanted}"
    )
    texts = snapshot.frame(
        f"SELECT sha256(text) AS sha256, text FROM {source} WHERE {wanted} GROUP BY text ORDER BY 1"
    ).with_row_index("text_number")
    total = snapshot.value(f"SELECT count(*) FROM {source}")
    if total > len(kept):
        reason = "bare values" if typed is None else "in slots that are not free text"
        notify(
            f"Left out {total - len(kept):,} of {counted(total, 'row')} ({reason}). "
            "--everything compares them too."
        )
    numbered = kept.join(texts.select("sha256", "text_number"), on="sha256").drop("sha256")
    return Chosen(numbered, texts)


def passages_of(texts: pl.DataFrame, *, sentences: bool = False) -> pl.DataFrame:
    """Folded, so that a disguise changes nothing. Masked, since a vector can betray its text.

    One sentence among others barely moves their vector, so `sentences` adds each on its own.
    """
    pieces = texts.select("text_number", piece=fold_column(mask_column(texts["text"])))
    if sentences:
        values = pl.col("piece").str.replace_all(_BETWEEN_VALUES, "\n")
        split = values.str.replace_all(_SENTENCE_END, "${0}\n").str.split("\n")
        singles = (
            pieces.with_columns(split)
            .filter(pl.col("piece").list.len() > 1)
            .explode("piece")
            .filter(pl.col("piece").str.len_bytes() >= _SHORTEST_SENTENCE)
        )
        pieces = pl.concat([pieces, singles])
    spaced = pl.col("piece").str.replace_all(r"\s+", " ")
    return (
        pieces.select(
            "text_number",
            passage=pl.when(spaced.str.contains(f"[{_UNSPACED}]{{4}}"))
            .then(spaced.str.extract_all(_DENSE_PASSAGE))
            .otherwise(spaced.str.extract_all(_PASSAGE)),
        )
        .explode("passage")
        .drop_nulls()
        .with_columns(pl.col("passage").str.strip_chars_end())
    )


def _typed_slots(case: Path) -> list[str] | None:
    """The slots that are not free text, or None if the policy does not say which are."""
    path = case / "policy.resolved.json"
    try:
        slots = json.loads(path.read_bytes()).get("slots", {})
        typed = [kind for kind, slot in slots.items() if not slot.get("free_text")]
    except FileNotFoundError:
        return None
    except (OSError, ValueError, AttributeError):
        raise MemauditError(f"{path} is damaged. Run `memaudit scan` on the case.") from None
    return typed if len(typed) < len(slots) else None
