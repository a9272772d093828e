"""Narrows the memories to those that may have one of some texts, ahead of an exact comparison."""

import polars as pl

from memaudit.lineage.subset import MOST_COPIED
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.fold import FOLDABLE
from memaudit.text.normalise import CLOSING_PUNCTUATION, DOTTED_I, normalise_column

# Normalising any other text comes down to putting it in lower case and trimming it.
_IRREGULAR = rf"{FOLDABLE}|{DOTTED_I}|[^\S ]|  "
_MOST_STARTS = 300  # With many more, the pattern would fall off the fast DFA.


def possible_text_matches(snapshot: Snapshot, texts: str) -> Relation:
    """`memory_id`, `state` and `text` of a superset of the memories that match the SELECT `texts`.

    A memory matches if it equals one of them in lower case, or once normalised.
    """
    wanted = snapshot.frame(
        f"SELECT DISTINCT text, lower(text) AS lower FROM ({texts}) WHERE text NOT NULL "
        f"LIMIT {MOST_COPIED + 1}"
    )
    if len(wanted) <= MOST_COPIED and len(found := _candidates(snapshot, wanted)) <= MOST_COPIED:
        return snapshot.keep(found, "text_matches")
    return snapshot.view("SELECT memory_id, state, text FROM memories", "text_matches")


def _candidates(snapshot: Snapshot, wanted: pl.DataFrame) -> pl.DataFrame:
    forms = pl.concat([wanted["lower"], normalise_column(wanted["text"])])
    forms = forms.str.strip_chars(CLOSING_PUNCTUATION)
    text = pl.col("text")
    is_form = (
        pl.when(text.str.contains(_starts_like(forms)))
        .then(text)
        .str.strip_chars(CLOSING_PUNCTUATION)
        .str.to_lowercase()
        .is_in(forms.implode())
    )
    return (
        snapshot.scan("memories")
        .select("memory_id", "state", "text")
        .filter(is_form | text.str.contains(_IRREGULAR))
        .head(MOST_COPIED + 1 if len(wanted) else 0)
        .collect(engine="streaming")
    )


def _starts_like(forms: pl.Series) -> str:
    """A pattern that turns most other texts away at their first letters, before they are copied."""
    for length in (32, 16, 4, 1):
        starts = forms.str.extract(rf"^[ -~]{{0,{length}}}", 0).drop_nulls().unique()
        if len(starts) <= _MOST_STARTS:
            break
    return f"^[{CLOSING_PUNCTUATION}]*(?i:{'|'.join(starts.str.escape_regex())})"
