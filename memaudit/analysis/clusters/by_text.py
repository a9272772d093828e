"""Groups live memories that have nearly the same words, without comparing all pairs.

Texts are sorted by MinHash signatures, and each is compared with its neighbour alone.
"""

import hashlib

import polars as pl

from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import fold_column

# The share of their words that two texts must have in common (Jaccard).
SIMILARITY = 0.7
# Two texts at that similarity meet in some band 99 times in 100.
_BANDS, _HASHES_PER_BAND = 12, 3
_BATCH_ROWS = 50_000

# In scripts that use no spaces, a character stands for a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{N}}\p{{M}}--{_UNSPACED}]+|\p{{So}}"


def words_of(texts: pl.Series) -> pl.Series:
    """Each text as its folded words in lower case, with single spaces and no punctuation."""
    return fold_column(texts).str.to_lowercase().str.extract_all(_WORD).list.join(" ")


def load_text_clusters(snapshot: Snapshot) -> None:
    """Create `_text_clusters`: `cluster_id`, `key` and `memory_id`, for groups of two or more."""
    _load_forms(snapshot)
    words = snapshot.frame("SELECT words FROM _forms ORDER BY number")["words"].rechunk()
    roots = pl.int_range(len(words), eager=True)
    if len(words):
        signatures = _signatures(words)
        for band in range(_BANDS):
            roots = _joined(roots, _similar_neighbours(words, signatures, roots, band))
    snapshot.load("_roots", pl.DataFrame({"root": roots}).with_row_index("number"))
    snapshot.db.execute(
        """
        -- DuckDB prints a UHUGEINT a hundred times faster by way of BIGNUM.
        CREATE OR REPLACE TABLE _text_clusters AS
        SELECT 'text-' || left(md5(head.form::BIGNUM::VARCHAR), 12) AS cluster_id,
               NULL::VARCHAR AS key, memory_id
        FROM _worded JOIN _forms USING (form) JOIN _roots USING (number)
        JOIN _forms head ON head.number = root
        QUALIFY count(*) OVER (PARTITION BY root) > 1;
        DROP TABLE _worded; DROP TABLE _forms
        """
    )


def _load_forms(snapshot: Snapshot) -> None:
    """Create `_forms`: each distinct wording, numbered in an order that depends on it alone."""
    snapshot.db.execute(
        "CREATE OR REPLACE TABLE _worded (memory_id TEXT, form UHUGEINT, words UINTEGER[])"
    )
    live = "SELECT memory_id, text FROM memories WHERE state = 'live' AND text NOT NULL"
    for rows in snapshot.batches(live, _BATCH_ROWS):
        snapshot.load("_wording", rows.with_columns(words_of(rows["text"])))
        snapshot.db.execute(
            """
            INSERT INTO _worded
            SELECT memory_id, md5_number(text), list_distinct(
                list_transform(string_split(text, ' '), lambda word: hash(word) >> 32))
            FROM _wording WHERE text <> ''
            """
        )
    snapshot.db.execute(
        """
        CREATE OR REPLACE TABLE _forms AS
        SELECT row_number() OVER (ORDER BY form) - 1 AS number, form, words FROM _worded
        WHERE rowid IN (SELECT min(rowid) FROM _worded GROUP BY form)
        """
    )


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
    # One hash more than the band has brings the likest texts together in a crowded bucket.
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


def _joined(roots: pl.Series, pairs: pl.DataFrame) -> pl.Series:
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
