"""Groups live memories that have nearly the same words, without comparing all pairs.

Texts are sorted by MinHash signatures, and each is compared with its neighbour alone.
"""

import hashlib

import polars as pl

from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.normalise import tokenise_column

# The least Jaccard similarity of two texts' sets of words.
SIMILARITY = 0.7
# Two texts at that similarity meet in some band 99 times in 100.
_BANDS, _HASHES_PER_BAND = 12, 3
_BATCH_ROWS = 50_000


def near_duplicates(snapshot: Snapshot) -> Relation:
    """`cluster_id`, `key` (null) and `memory_id`, for groups of two or more."""
    tokenised = _tokenised(snapshot)
    # Each distinct wording, numbered in an order that depends on it alone.
    wordings = snapshot.keep(
        f"""
        SELECT row_number() OVER (ORDER BY wording) - 1 AS number, wording, words FROM {tokenised}
        WHERE rowid IN (SELECT min(rowid) FROM {tokenised} GROUP BY wording)
        """,
        "wordings",
    )
    words = snapshot.frame(f"SELECT words FROM {wordings} ORDER BY number")["words"].rechunk()
    roots = snapshot.keep(pl.DataFrame({"root": _roots(words)}).with_row_index("number"), "roots")
    # DuckDB prints a UHUGEINT a hundred times faster by way of BIGNUM.
    members = snapshot.keep(
        f"""
        SELECT 'text-' || left(md5(head.wording::BIGNUM::VARCHAR), 12) AS cluster_id,
               NULL::VARCHAR AS key, memory_id
        FROM {tokenised} JOIN {wordings} USING (wording) JOIN {roots} USING (number)
        JOIN {wordings} head ON head.number = root
        QUALIFY count(*) OVER (PARTITION BY root) > 1
        """,
        "near_duplicates",
    )
    snapshot.drop(tokenised, wordings, roots)
    return members


def _tokenised(snapshot: Snapshot) -> Relation:
    """Each live memory, with a hash of its whole `wording` and one of each of its `words`."""
    table = snapshot.create("memory_id TEXT, wording UHUGEINT, words UINTEGER[]", "tokenised")
    live = "SELECT memory_id, text FROM memories WHERE state = 'live' AND text NOT NULL"
    for rows in snapshot.batches(live, _BATCH_ROWS):
        with snapshot.temporary(rows.with_columns(tokenise_column(rows["text"])), "words") as batch:
            snapshot.append(
                table,
                f"""
                SELECT memory_id, md5_number(text) AS wording, list_distinct(
                    list_transform(string_split(text, ' '), lambda word: hash(word) >> 32)) AS words
                FROM {batch} WHERE text <> ''
                """,
            )
    return table


def _roots(words: pl.Series) -> pl.Series:
    """For each set of words, the lowest row of its group."""
    roots = pl.int_range(len(words), eager=True)
    if len(words):
        signatures = _signatures(words)
        for band in range(_BANDS):
            roots = _union(roots, _similar_neighbours(words, signatures, roots, band))
    return roots


def _signatures(words: pl.Series) -> pl.DataFrame:
    """One MinHash a column. Multiplying by an odd number, with overflow, permutes the words."""
    count = _BANDS * _HASHES_PER_BAND
    factors = [int.from_bytes(hashlib.sha256(bytes([n])).digest()[:4]) | 1 for n in range(count)]
    hashes = [
        (pl.col("words") * pl.lit(factor, pl.UInt32)).list.min().alias(str(n))
        for n, factor in enumerate(factors)
    ]
    slices = words.to_frame("words").iter_slices(_BATCH_ROWS)
    return pl.concat([rows.select(hashes) for rows in slices], rechunk=True)


def _similar_neighbours(
    words: pl.Series, signatures: pl.DataFrame, roots: pl.Series, band: int
) -> pl.DataFrame:
    # One hash more than the band has brings the most similar texts together in a crowded bucket.
    first = band * _HASHES_PER_BAND
    *bucket, order = (str((first + n) % signatures.width) for n in range(_HASHES_PER_BAND + 1))
    pairs = (
        signatures.select(order, bucket=pl.struct(bucket).hash(), root=roots)
        .with_row_index("one")
        .sort("bucket", order, "one")
        .with_columns(other=pl.col("one").shift())
        .filter(
            pl.col("bucket") == pl.col("bucket").shift(), pl.col("root") != pl.col("root").shift()
        )
        .select("one", "other")
    )
    similar = [_similar(words, some) for some in pairs.iter_slices(_BATCH_ROWS)]
    return pl.concat([pairs.clear(), *similar])


def _similar(words: pl.Series, pairs: pl.DataFrame) -> pl.DataFrame:
    one, other = words.gather(pairs["one"]), words.gather(pairs["other"])
    both = pl.select(pl.concat_list(one, other).list.n_unique()).to_series()
    return pairs.filter(one.list.len() + other.list.len() - both >= both * SIMILARITY - 1e-9)


def _union(roots: pl.Series, pairs: pl.DataFrame) -> pl.Series:
    """Union-find on whole columns: `roots[n]` is the lowest number in the group of `n`."""
    while True:
        pairs = pl.DataFrame({end: roots.gather(pairs[end]) for end in ("one", "other")})
        pairs = pairs.filter(pl.col("one") != pl.col("other"))
        if pairs.is_empty():
            return roots
        hooks = pairs.group_by(high=pl.max_horizontal("one", "other")).agg(
            low=pl.min_horizontal("one", "other").min()
        )
        roots = roots.scatter(hooks["high"], hooks["low"])
        while not (shorter := roots.gather(roots)).equals(roots):
            roots = shorter
