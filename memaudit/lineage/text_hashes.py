"""Hashes of normalised text, by which a text is known again in another snapshot."""

from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.normalise import normalise_column

_BATCH_ROWS = 50_000

# Typed values such as "en" or "Europe/Lisbon" recur by nature. A sentence or an address does not.
_IS_DISTINCTIVE = """(
    strlen(text) >= 32 OR strlen(text) >= 10
    AND (regexp_matches(text, '[ @]|://') OR strlen(text) > 2 * length(text))
)"""
# Plans store the hash as `plain_sha256`.
_HASHED = f"""
SELECT * EXCLUDE (text), sha256(text) AS plain_sha256, {_IS_DISTINCTIVE} AS is_distinctive
"""


def hash_normalised_text(snapshot: Snapshot, query: str) -> Relation:
    """The rows of `query`, with `plain_sha256` and `is_distinctive` in place of its `text`."""
    hashed = snapshot.keep(f"{_HASHED} FROM ({query}) LIMIT 0", "hashed")
    for rows in snapshot.batches(query, _BATCH_ROWS):
        normalised = rows.with_columns(text=normalise_column(rows["text"]))
        with snapshot.temporary(normalised, "normalised") as batch:
            snapshot.append(hashed, f"{_HASHED} FROM {batch}")
    return hashed
