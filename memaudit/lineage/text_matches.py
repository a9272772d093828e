"""Narrows the memories to those that may have one of some texts, ahead of an exact comparison."""

import polars as pl

from memaudit.lineage.subset import MOST_COPIED, scan
from memaudit.lineage.text_hashes import CLOSING, DOTTED_I, plain_column
from memaudit.snapshot.reader import Snapshot
from memaudit.text.fold import FOLDABLE

# Normalising any other text comes down to putting it in lower case and trimming it.
_IRREGULAR = rf"{FOLDABLE}|{DOTTED_I}|[^\S ]|  "


def load_alike(snapshot: Snapshot, texts: str) -> None:
    """Create the view `alike`: `memory_id`, `state` and `text`.

    It has at least each memory that equals one of the SELECT `texts`, in lower case or normalised.
    """
    wanted = snapshot.frame(
        f"SELECT DISTINCT text, lower(text) AS lower FROM ({texts}) WHERE text NOT NULL "
        f"LIMIT {MOST_COPIED + 1}"
    )
    found = _candidates(snapshot, wanted) if len(wanted) <= MOST_COPIED else None
    source = "memories"
    if found is not None and len(found) <= MOST_COPIED:
        source = "_alike"
        snapshot.load(source, found)
    snapshot.db.execute(
        f"CREATE OR REPLACE VIEW alike AS SELECT memory_id, state, text FROM {source}"
    )


def _candidates(snapshot: Snapshot, wanted: pl.DataFrame) -> pl.DataFrame:
    forms = pl.concat([wanted["lower"], plain_column(wanted["text"])])
    text = pl.col("text")
    is_form = (
        text.str.strip_chars(CLOSING)
        .str.to_lowercase()
        .is_in(forms.str.strip_chars(CLOSING).implode())
    )
    return (
        scan(snapshot, "memories")
        .select("memory_id", "state", "text")
        .filter(is_form | text.str.contains(_IRREGULAR))
        .head(MOST_COPIED + 1 if len(wanted) else 0)
        .collect(engine="streaming")
    )
