"""Ranks memories by their support for an answer and their relevance to its question."""

import re
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from memaudit.lineage.link import words
from memaudit.snapshot.reader import Snapshot

# Gives the cosine of each of the texts with one other.
Cosines = Callable[[pl.Series, str], pl.Series]

_CANDIDATES, _BY_MEANING = 2_000, 200
_TERMS, _TERSE_WORDS = 200, 4
_PRIOR_MEMORIES = 300
# Nats. One everyday word in common is no support.
_ENOUGH_SUPPORT = 3.5
_ENOUGH_RELEVANCE, _ENOUGH_COSINE = 0.35, 0.45
_VERDICT = re.compile(r"(?i)\W*(?:(yes|true|correct)|(no|false|incorrect))\W*")
_DENIAL = r"(?i)\b(?:not|no|never|neither|nor|none|cannot|\w+n['\u2019]t|unlike|lacks?|unrelated)\b"
_NO_DENIAL = r"(?i)\bnot (?:only|just|merely)\b|\bno (?:doubt|one|matter|less)\b|\bno\. ?\d"


class Query(NamedTuple):
    answer: str
    question: str

    @property
    def verdict(self) -> bool | None:
        """What the answer says, if it is a bare yes or no."""
        bare = _VERDICT.fullmatch(self.answer)
        return bare[1] is not None if bare else None


def weigh_terms(
    snapshot: Snapshot, query: Query, among: pl.Expr
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The query's stems with their `rarity`, and the memories `among` those that have most of them.

    One pass over the store does both. It finds stems inside longer words too, which is cheap, and
    near enough for counting and for a shortlist.
    """
    asked = words.stems_of(query.question)[:_TERMS]
    said = words.stems_of(query.answer)[:_TERMS] if query.verdict is None else []
    terms = pl.DataFrame({"stem": sorted({*asked, *said})}, {"stem": pl.String})
    stem, text = pl.col("stem"), pl.col("text")
    lowered = text.map_batches(words.lowered, pl.String, is_elementwise=True)
    # Short stems are inside too many words.
    patterns = [f" {each}" if len(each.encode()) <= 2 else each for each in terms["stem"]]
    found = (" " + lowered).str.extract_many(pl.lit(patterns, pl.List(pl.String)), overlapping=True)
    numbered = snapshot.scan("memories").with_row_index("row")
    hits = (
        numbered.select("row", is_candidate=among, stem=found)
        .explode("stem", empty_as_null=False)
        .with_columns(stem.str.strip_chars().cast(pl.Enum(terms["stem"])))
        .drop_nulls("stem")
        .collect(engine="streaming")
    )
    counts = hits.group_by("stem").agg(count=pl.col("row").n_unique()).cast({"stem": pl.String})
    share = (pl.col("count").fill_null(0) + _PRIOR_MEMORIES * words.prior(stem)) / (
        snapshot.manifest.rows("memories") + _PRIOR_MEMORIES
    )
    terms = terms.join(counts, on="stem", how="left").select(
        "stem",
        rarity=-share.log(),
        is_asked=stem.is_in(asked),
        # The question's words are in any answer to it, unless the answer only picks among them.
        is_said=stem.is_in(sorted(set(said) - set(asked)) or said),
    )
    best = (
        hits.filter("is_candidate")
        .join(terms.cast({"stem": hits["stem"].dtype}), on="stem")
        .unique(["row", "stem"])
        .group_by("row")
        .agg(pl.col("rarity").sum().round(6))
        .top_k(_CANDIDATES, by=["rarity", "row"])
    )
    wanted = numbered.filter(pl.col("row").is_in(best["row"].implode()))
    return terms, wanted.select("memory_id", "text").collect(engine="streaming")


def rank(
    memories: pl.DataFrame, terms: pl.DataFrame, query: Query, cosines: Cosines | None
) -> pl.DataFrame:
    """Those of `memories` that bear on the query, best first, each with `score` and `supports`.

    None does unless one of them supports the answer.
    """
    rows = _by_words(memories, terms, query)
    if query.verdict is not None:
        agrees = _denies(rows, terms) != query.verdict
        relevant = pl.col("relevance") >= _ENOUGH_RELEVANCE
        rows = rows.with_columns(pl.col("score") * (1 + 0.5 * agrees), supports=agrees & relevant)
    if cosines and len(rows):
        rows = _with_meaning(rows.top_k(_BY_MEANING, by=["score", "memory_id"]), query, cosines)
    bearing = pl.col("supports") | (pl.col("relevance") >= _ENOUGH_RELEVANCE)
    kept = rows.filter(bearing & pl.col("supports").any())
    return kept.with_columns(pl.col("score").round(3)).sort(-pl.col("score"), "memory_id")


def _by_words(memories: pl.DataFrame, terms: pl.DataFrame, query: Query) -> pl.DataFrame:
    rarity, asked, said = pl.col("rarity"), pl.col("is_asked"), pl.col("is_said")
    # Everyday words come together by themselves, so they count half.
    is_everyday = words.prior(pl.col("stem")) >= words.EVERYDAY
    weight = rarity * pl.when(is_everyday).then(0.5).otherwise(1)
    sums = {"asked": rarity.filter(asked).sum(), "said": weight.filter(said).sum()}
    all_asked, all_said = terms.select(**sums).row(0)
    stems = words.stems(memories.select("text", text_id="memory_id"))
    found = (
        stems.with_columns(size=(~is_everyday).sum().over("text_id"))
        .join(terms, on="stem")
        .group_by(memory_id="text_id")
        .agg(pl.col("size").first(), **sums)
    )
    phrase = words.canonical(pl.Series([query.answer]))[0].replace(" | ", " ")
    has_phrase = words.canonical(memories["text"]).str.replace_all(" | ", " ", literal=True)
    has_phrase = has_phrase.str.contains(phrase, literal=True) & (query.verdict is None)
    rows = memories.with_columns(has_phrase=has_phrase).join(found, on="memory_id", how="left")
    rows = rows.with_columns(pl.col("asked", "said", "size").fill_null(0))
    relevance = pl.col("asked") / (all_asked or 1)
    support = pl.col("said") / (all_said or 1)
    is_rare = pl.col("said") >= _ENOUGH_SUPPORT
    answers_it = (is_rare | (support >= 0.6) | pl.col("has_phrase")) & (
        relevance >= _ENOUGH_RELEVANCE / 2
    )
    # A few words fit many memories, so the question must choose. A whole reply speaks for itself.
    is_terse = terms["is_said"].sum() <= _TERSE_WORDS and rows.select(answers_it.any()).item()
    if is_terse or query.verdict is not None:
        score = relevance * (1 + 0.4 * support + 0.4 * pl.col("has_phrase"))
        supports = answers_it
    else:
        score = (support + 0.2 * pl.col("has_phrase")) * (1 + 0.2 * relevance)
        supports = is_rare | ((support >= 0.6) & (all_asked == 0))
    # A text with many rare words has some of any, so those that it shares say less.
    score /= 1 + pl.col("size") / 100
    return rows.select("memory_id", "text", relevance=relevance, score=score, supports=supports)


def _denies(rows: pl.DataFrame, terms: pl.DataFrame) -> pl.Series:
    """Whether the sentences of each text that bear most on the question hold a negation."""
    sentences = words.sentences(rows.select("text", text_id="memory_id")).with_row_index("row")
    weights = (
        words.stems(sentences.select("text", text_id="row"))
        .join(terms, on="stem")
        .group_by(row="text_id")
        .agg(pl.col("rarity").sum())
    )
    denial = pl.col("text").str.replace_all(_NO_DENIAL, "").str.contains(_DENIAL)
    bearing = pl.col("rarity") >= 0.5 * pl.col("rarity").max().over("text_id")
    denying = sentences.join(weights, on="row").filter(bearing & denial)
    return rows["memory_id"].is_in(denying["text_id"].implode())


def _with_meaning(rows: pl.DataFrame, query: Query, cosines: Cosines) -> pl.DataFrame:
    is_verdict = query.verdict is not None
    cosine = cosines(rows["text"], query.question if is_verdict else " ".join(query[::-1]))
    is_close = cosine >= _ENOUGH_COSINE
    # Closeness to the question alone is no support for the answer.
    means_it = not is_verdict and cosines(rows["text"], query.answer) >= _ENOUGH_COSINE
    return rows.with_columns(
        score=pl.col("score") + cosine,
        relevance=pl.max_horizontal("relevance", is_close * _ENOUGH_RELEVANCE),
        supports=pl.col("supports") | means_it,
    )
