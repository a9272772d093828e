"""The live memories that one owner holds more than once."""

import polars as pl

from memaudit.lineage.views import exists
from memaudit.snapshot.reader import Snapshot

_OWNER = ("tenant_id", "user_id", "scope")
_SHORTEST = 10

# Punctuation inside a text may carry meaning, as in 1.5 and 15. That at its end does not.
_TRIMMED = pl.col("text").str.strip_chars(" \t\r\n.!;,。")
_PLAIN = (
    pl.when(_TRIMMED.str.contains("  ", literal=True) | _TRIMMED.str.contains(r"[\t\r\n]"))
    .then(_TRIMMED)
    .str.replace_all(r"[ \t\r\n]+", " ")
    .fill_null(_TRIMMED)
    .str.to_lowercase()
)
# Typed values such as "en" or "Europe/Lisbon" repeat by nature. A statement has several words.
_IS_STATEMENT = (
    f"strlen(plain) >= {_SHORTEST} AND (contains(plain, ' ') OR strlen(plain) > 2 * length(plain))"
)


def load_repeated_texts(snapshot: Snapshot) -> None:
    """Create `repeated_texts`, with a row for each copy. Case and spacing are ignored."""
    if exists(snapshot, "repeated_texts"):
        return
    snapshot.db.execute(
        """
        CREATE TABLE repeated_texts (cluster_id TEXT, memory_id TEXT, user_id TEXT,
                                     tenant_id TEXT, created_at TIMESTAMPTZ, text TEXT)
        """
    )
    parts = [
        pl.scan_parquet(part, glob=False, hive_partitioning=False)
        for part in snapshot.parts("memories")
    ]
    if not parts:
        return
    # Hashes first, so that only the few texts that repeat are ever held.
    may_count = (pl.col("state") == "live") & (pl.col("text").str.len_bytes() >= _SHORTEST)
    owner = pl.col("tenant_id").hash(1) ^ pl.col("user_id").hash(2) ^ pl.col("scope").hash(3)
    copy = pl.when(may_count).then(_PLAIN.hash() ^ owner)
    hashes = [part.select(copy=copy).collect(engine="streaming").to_series() for part in parts]
    ordered = pl.concat(hashes).drop_nulls().sort()
    repeated = ordered.filter(ordered == ordered.shift()).unique().implode()
    for part, own in zip(parts, hashes, strict=True):
        if len(wanted := own.is_in(repeated).arg_true()):
            rows = part.select("memory_id", "created_at", "text", *_OWNER).with_row_index()
            rows = rows.filter(pl.col("index").is_in(wanted.implode())).with_columns(plain=_PLAIN)
            _keep(snapshot, rows.collect(engine="streaming"))


def _keep(snapshot: Snapshot, copies: pl.DataFrame) -> None:
    snapshot.load("_copies", copies)
    snapshot.db.execute(
        f"""
        INSERT INTO repeated_texts
        SELECT 'copies-' || left(sha256(to_json([{", ".join(_OWNER)}, plain])::VARCHAR), 12),
               memory_id, user_id, tenant_id, created_at, text
        FROM _copies WHERE {_IS_STATEMENT}
        """
    )
