"""Cuts texts into sentences and word stems, and says how rare a stem is in ordinary prose."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import polars as pl

from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import on_threads
from memaudit.text.columns import fold_column, overwrite

# Each end of a sentence, line or JSON string has one character turned into a mark,
# so that the sentences keep their offsets.
_MARK = "\x1e"
_ENDS = {
    **{f"{stop} ": f"{stop}{_MARK}" for stop in ".!?"},
    **dict.fromkeys("\n\u3002\uff01\uff1f", _MARK),
    "\\n": f" {_MARK}",
    '", "': f'",{_MARK}"',
    '","': f'"{_MARK}"',
    "', '": f"',{_MARK}'",
    ".</": f".{_MARK}/",
}
# Chinese and Japanese have no spaces, so pairs of characters stand in for words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]{{2}}|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+"
_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")
_STEM_LETTERS = 7
# The share of sentences that an everyday word is taken to be in.
EVERYDAY = 0.02
_MOST_THREADS = 4


def each_batch(
    function: Callable[[pl.DataFrame], pl.DataFrame], batches: Iterable[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Several at once, since Polars works through a column of text on one core."""
    return on_threads(function, batches, min(budget().cores, _MOST_THREADS))


def sentences(texts: pl.DataFrame) -> pl.DataFrame:
    """From `text_id` and `text` to a row for each sentence, with its `nth`, `start` and `end`."""
    marked = pl.col("text").str.replace_many(_ENDS).str.split(_MARK)
    size = pl.col("text").str.len_chars().cast(pl.Int64)
    return (
        texts.select("text_id", marked)
        .explode("text", empty_as_null=False)
        .with_columns(end=(size + 1).cum_sum().over("text_id") - 1)
        .with_columns(start=pl.col("end") - size)
        .filter(pl.col("text").str.contains(r"[\p{L}\p{N}]"))
        .with_columns(nth=pl.int_range(pl.len()).over("text_id"))
    )


def lowered(texts: pl.Series) -> pl.Series:
    """Folded and in lower case, with JSON's escapes read as what they stand for."""
    escaped = texts.str.contains("\\u", literal=True).arg_true()
    spelled = [_ESCAPE.sub(lambda m: chr(int(m[1], 16)), text) for text in texts.gather(escaped)]
    texts = overwrite(texts, escaped, pl.Series(spelled, dtype=pl.String))
    spaced = texts.str.replace_many({"\\n": "\n", "\\r": "\n", "\\t": " "})
    return fold_column(spaced).str.to_lowercase()


def canonical(texts: pl.Series) -> pl.Series:
    """Lower-case words, with ` | ` for any punctuation and at both ends."""
    other = r"[^\p{L}\p{M}\p{N}"
    return ("\n" + lowered(texts) + "\n").str.replace_all(rf"{other}]{{2,}}|{other} ]", " | ")


def stems(texts: pl.DataFrame) -> pl.DataFrame:
    """From `text_id` and `text` to a row for each distinct `stem` of each text."""
    lower = texts.select("text_id", text=lowered(texts["text"]))
    # Pairs overlap, so a second reading starts one character into each run.
    shifted = lower.filter(pl.col("text").str.contains(f"[{_UNSPACED}]{{3}}")).with_columns(
        pl.col("text").str.replace_all(f"[{_UNSPACED}]([{_UNSPACED}]+)", " $1")
    )
    words = (
        pl.concat([lower, shifted])
        .select("text_id", word=pl.col("text").str.extract_all(_WORD))
        .explode("word", empty_as_null=False)
    )
    vocabulary = words.select(pl.col("word").unique()).filter(~pl.col("word").is_in(_lexicon()[0]))
    stemmed = vocabulary.with_columns(stem=_stem(pl.col("word")))
    return words.join(stemmed, on="word").select("text_id", "stem").unique()


def stems_of(text: str) -> list[str]:
    return sorted(stems(pl.DataFrame({"text_id": [0], "text": [text]}))["stem"])


def shared_words(text: str, other: str) -> list[str]:
    """The words of `text`, as it spells them, whose stems `other` has too."""
    words = pl.Series("text", [text]).str.extract_all(_WORD).explode().drop_nulls()
    ours = stems(words.to_frame().with_row_index("text_id"))
    shared = ours.filter(pl.col("stem").is_in(stems_of(other))).group_by("stem").min()
    return words.gather(shared["text_id"].sort()).to_list()


def prior(stem: pl.Expr) -> pl.Expr:
    """The share of ordinary sentences that have the stem: a guess, until the case has counts."""
    length = stem.str.len_chars()
    return (
        pl.when(stem.str.contains(f"[{_UNSPACED}]"))
        .then(0.01)
        .when(stem.is_in(_lexicon()[1]) | (length <= 2))
        .then(EVERYDAY)
        .when(stem.str.contains(r"\d"))
        .then(pl.when(stem.str.contains(r"^(?:\d00|(?:19|20)\d\d)$")).then(0.005).otherwise(0.0005))
        .when(length <= 4)
        .then(0.003)
        .otherwise(0.001)
    )


def _stem(word: pl.Expr) -> pl.Expr:
    """Crude, but it errs alike on both sides, and cutting long words short suits any language."""
    single = word.str.replace(r"^(.{2,}[^s])s$", "$1")
    root = single.str.replace(r"^(.{3,}?)(?:ing|ied|ed|ie|e|y)$", "$1").str.head(_STEM_LETTERS)
    return pl.when(word.str.contains(r"\d")).then(word).otherwise(root)


@cache
def _lexicon() -> tuple[list[str], list[str]]:
    """Stop words, and the stems of everyday words."""
    listed = Path(__file__).with_name("common_words.txt").read_text().partition("\n")[2]
    stop, everyday = (part.split() for part in listed.split("\n\n"))
    return stop, pl.select(_stem(pl.lit(pl.Series(everyday)))).to_series().to_list()
