"""`variants` for a whole column, in Polars. A pattern may match any variant of a text."""

from collections.abc import Callable

import polars as pl

from memaudit.text.columns import fold_column, unmarked_column
from memaudit.text.decode import BASE64_RUN, ENCODED, NOT_BASE64, is_base64_text, readings
from memaudit.text.fold import FOLDABLE
from memaudit.text.markup import MARKED_UP
from memaudit.text.mojibake import MOJIBAKE
from memaudit.text.variants import DECODED, FOLDED, STORED, UNMARKED, read_back

__all__ = ["STORED", "with_variants"]


def with_variants(rows: pl.DataFrame, *, prose: bool = False) -> pl.DataFrame:
    """`rows`, followed by a copy of a row for each other variant of its `text`."""
    variants = _undisguised(rows)
    return variants.vstack(_unmarked(variants)) if prose else variants


def _unmarked(variants: pl.DataFrame) -> pl.DataFrame:
    """The `row` numbers tell which stored texts have a folded one to start from."""
    variant = pl.col("variant")
    has_folded = pl.col("row").is_in(pl.col("row").filter(variant == FOLDED).implode())
    folded = variants.filter((variant == FOLDED) | (variant == STORED) & ~has_folded)
    marked = folded.filter(pl.col("text").str.contains(MARKED_UP))
    plain = marked.with_columns(text=unmarked_column(marked["text"]), variant=UNMARKED)
    return plain.filter(plain["text"] != marked["text"])


def _undisguised(rows: pl.DataFrame) -> pl.DataFrame:
    # Polars and RE2 read these patterns alike, and Polars is the faster.
    unusual = rows.filter(pl.col("text").str.contains(f"{FOLDABLE}|{ENCODED}|{MOJIBAKE}"))
    if unusual.is_empty():
        return rows.with_columns(variant=STORED)
    folded = unusual.with_columns(text=fold_column(unusual["text"]))
    encoded = folded.filter(pl.col("text").str.contains(ENCODED))
    opened = _with_runs(encoded, _worth_decoding(encoded["text"].unique()), readings)
    garbled = unusual.filter(pl.col("text").str.contains(MOJIBAKE))
    restored = _with_runs(garbled, garbled["text"].unique(), read_back)
    return pl.concat(
        [
            rows.with_columns(variant=STORED),
            folded.filter(folded["text"] != unusual["text"]).with_columns(variant=FOLDED),
            opened.with_columns(text=fold_column(opened["run"]), variant=DECODED).drop("run"),
            restored.with_columns(text="run", variant=DECODED).drop("run"),
        ]
    )


def _with_runs(
    rows: pl.DataFrame, texts: pl.Series, read: Callable[[str], list[str]]
) -> pl.DataFrame:
    """A copy of a row for each `run` that `read` finds in its text, if that is one of `texts`."""
    # Decoding is the one step in Python. A long text has many runs, so they are joined as a list.
    runs = pl.Series([read(text) for text in texts], dtype=pl.List(pl.String))
    found = pl.DataFrame({"text": texts, "run": runs}).filter(pl.col("run").list.len() > 0)
    return rows.join(found, on="text").explode("run")


def _worth_decoding(texts: pl.Series) -> pl.Series:
    """Most of what looks like Base64 is a name in camel case, and names recur from text to text."""
    runs = texts.str.extract_all(BASE64_RUN)
    real = [run for run in runs.explode().drop_nulls().unique() if is_base64_text(run)]
    has_real = runs.list.eval(pl.element().is_in(real)).list.any()
    return texts.filter(has_real | texts.str.contains(NOT_BASE64))
