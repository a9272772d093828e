"""Hashes of normalised text, by which a text is known again in another snapshot."""

import polars as pl

from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import fold_column

_BATCH_ROWS = 50_000

CLOSING = " .!;,。"
# The one letter that folding keeps, and whose lower case has an ASCII letter in it.
DOTTED_I = "\u0130"

# Typed values such as "en" or "Europe/Lisbon" recur by nature. A sentence or an address does not.
IS_DISTINCTIVE = """(
    strlen(plain) >= 32 OR strlen(plain) >= 10
    AND (regexp_matches(plain, '[ @]|://') OR strlen(plain) > 2 * length(plain))
)"""


def plain_column(texts: pl.Series) -> pl.Series:
    """Without disguises, case, extra spacing and closing punctuation. Plans store its hashes."""
    spaced = fold_column(texts).str.to_lowercase().str.replace_all(r"[^\S ]\s*| \s+", " ")
    return spaced.str.strip_chars_start(" ").str.strip_chars_end(CLOSING).replace("", None)


def load_plain(snapshot: Snapshot, name: str, query: str) -> None:
    """Create a table of `query`'s rows, with `plain_sha256` and `is_distinctive` for its `text`."""
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE {name} AS
        SELECT * EXCLUDE (text), '' AS plain_sha256, false AS is_distinctive FROM ({query}) LIMIT 0
        """
    )
    for rows in snapshot.batches(query, _BATCH_ROWS):
        snapshot.load("_plain", rows.with_columns(plain=plain_column(rows["text"])).drop("text"))
        snapshot.db.execute(
            f"INSERT INTO {name} SELECT * EXCLUDE (plain), sha256(plain), {IS_DISTINCTIVE} "
            "FROM _plain"
        )
