"""The live memories that one owner holds more than once."""

from collections.abc import Iterator

import polars as pl

from memaudit.snapshot.reader import Relation, Snapshot, scan_parts
from memaudit.text.normalise import normalise_spacing_and_case

_OWNER = ("tenant_id", "user_id", "scope")
_SHORTEST = 10

_NORMALISED = normalise_spacing_and_case(pl.col("text"))
_IS_FILE = pl.col("tier") == "working"
# Headings, and the lines of manuals and scripts, repeat because people write them so.
_REPEATS_BY_DESIGN = (
    _IS_FILE
    & pl.col("locator").str.contains(r"\.\w+:\d+$")
    & (
        pl.col("kind").is_in(["note", "instructions", "skill", "script"])
        | pl.col("text").str.starts_with("#")
    )
).fill_null(False)
_COLUMNS = """
cluster_id TEXT, memory_id TEXT, user_id TEXT, tenant_id TEXT, created_at TIMESTAMPTZ, text TEXT
"""


def repeated_texts(snapshot: Snapshot) -> Relation:
    """A row for each copy. Case and spacing are ignored."""
    table = snapshot.create(_COLUMNS, "repeated_texts")
    for copies in _copies(snapshot):
        with snapshot.temporary(copies, "copies") as batch:
            snapshot.append(table, _statements_among(batch))
    return table


def _copies(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    """Compares hashes first, so that only the few texts that repeat are ever held."""
    parts = [scan_parts("memories", [part]) for part in snapshot.parts("memories")]
    if not parts:
        return
    hashes = list(map(_hashes, parts))
    ordered = pl.concat(hashes).drop_nulls().sort()
    repeated = ordered.filter(ordered == ordered.shift()).unique().implode()
    for part, own in zip(parts, hashes, strict=True):
        if len(wanted := own.is_in(repeated).arg_true()):
            rows = part.select("memory_id", "created_at", "text", *_OWNER).with_row_index()
            rows = rows.filter(pl.col("index").is_in(wanted.implode()))
            yield rows.with_columns(normalised=_NORMALISED).collect(engine="streaming")


def _hashes(part: pl.LazyFrame) -> pl.Series:
    """Of each row's owner and text, or null if it cannot be a copy of a statement."""
    text = pl.col("text")
    may_count = (pl.col("state") == "live") & (text.str.len_bytes() >= _SHORTEST)
    may_count &= text.str.contains(r"[^!-~]")
    if part.select(_IS_FILE.any()).collect().item():
        may_count &= ~_REPEATS_BY_DESIGN
    owner = pl.col("tenant_id").hash(1) ^ pl.col("user_id").hash(2) ^ pl.col("scope").hash(3)
    copy = pl.when(may_count).then(_NORMALISED.hash() ^ owner)
    return part.select(copy=copy).collect(engine="streaming").to_series()


def _statements_among(copies: Relation) -> str:
    """Typed values such as "en" or "Europe/Lisbon" repeat by nature. A statement has more words."""
    return f"""
    SELECT 'copies-' || left(sha256(to_json([{", ".join(_OWNER)}, normalised])::VARCHAR), 12)
               AS cluster_id,
           memory_id, user_id, tenant_id, created_at, text
    FROM {copies} WHERE strlen(normalised) >= {_SHORTEST}
    AND (contains(normalised, ' ') OR strlen(normalised) > 2 * length(normalised))
    """
