"""`variants` for a whole column, in Polars. A pattern may match any variant of a text."""

import polars as pl

from memaudit.text.columns import fold_column
from memaudit.text.decode import BASE64_RUN, ENCODED, NOT_BASE64, is_base64_text, readings
from memaudit.text.fold import FOLDABLE
from memaudit.text.mojibake import MOJIBAKE
from memaudit.text.variants import DECODED, FOLDED, STORED, read_back

__all__ = ["STORED", "with_variants"]


def with_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows`, followed by a copy of a row for each other variant of its `text`."""
    # Polars and RE2 read these patterns alike, and Polars is the faster.
    unusual = rows.filter(pl.col("text").str.contains(f"{FOLDABLE}|{ENCODED}|{MOJIBAKE}"))
    if unusual.is_empty():
        return rows.with_columns(variant=STORED)
    folded = unusual.with_columns(text=fold_column(unusual["text"]))
    encoded = folded.filter(pl.col("text").str.contains(ENCODED))
    # Decoding is the one step in Python, so it sees each distinct candidate once.
    texts = _worth_decoding(encoded["text"].unique())
    runs = [(text, run) for text in texts for run in readings(text)]
    found = pl.DataFrame(runs, schema={"text": pl.String, "run": pl.String}, orient="row")
    opened = encoded.join(found, on="text")
    garbled = unusual.filter(pl.col("text").str.contains(MOJIBAKE))
    pairs = [(text, each) for text in garbled["text"].unique() for each in read_back(text)]
    restored = garbled.join(pl.DataFrame(pairs, schema=found.schema, orient="row"), on="text")
    return pl.concat(
        [
            rows.with_columns(variant=STORED),
            folded.filter(folded["text"] != unusual["text"]).with_columns(variant=FOLDED),
            opened.with_columns(text=fold_column(opened["run"]), variant=DECODED).drop("run"),
            restored.with_columns(text="run", variant=DECODED).drop("run"),
        ]
    )


def _worth_decoding(texts: pl.Series) -> pl.Series:
    """Most of what looks like Base64 is a name in camel case, and names recur from text to text."""
    runs = texts.str.extract_all(BASE64_RUN)
    real = [run for run in runs.explode().drop_nulls().unique() if is_base64_text(run)]
    has_real = runs.list.eval(pl.element().is_in(real)).list.any()
    return texts.filter(has_real | texts.str.contains(NOT_BASE64))
