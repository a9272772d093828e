"""A short, masked piece of a text, with the place of the match in it."""

import polars as pl

from memaudit.text.columns import mask_column
from memaudit.text.display import reveal
from memaudit.text.mask import MASK_PREFIX

_BEFORE, _MATCH, _AFTER = 80, 240, 80


def excerpts(texts: pl.Series, hits: pl.Series) -> pl.DataFrame:
    """`excerpt`, `match_start` and `match_end`. The whole text is masked before it is cut."""
    return masked_excerpts(mask_column(texts), hits)


def masked_excerpts(texts: pl.Series, hits: pl.Series, twins: pl.Series | int = 0) -> pl.DataFrame:
    """`excerpts` of masked texts, at the place after so many `twins` of each unmasked hit."""
    # A match can be megabytes long. Its start is enough to find and to show.
    masked = pl.DataFrame({"text": texts, "hit": mask_column(hits).str.head(_MATCH)})
    masked = masked.with_columns(twins=twins)
    text, hit = pl.col("text"), pl.col("hit")
    # Out of its context a hit may mask differently. Then the text's first mask is the match.
    first_mask = text.str.extract(f"({pl.escape_regex(MASK_PREFIX)}[^\\]]*\\])")
    is_there = text.str.contains(hit, literal=True)
    marked = masked.with_columns(
        hit=pl.when(hit != "").then(pl.when(is_there).then(hit).otherwise(first_mask))
    )
    between = pl.col("between")
    cut = pl.min_horizontal(pl.col("twins") + 1, between.list.len() - 1)
    around = marked.with_columns(between=text.str.split(hit)).with_columns(
        before=between.list.head(cut).list.join(hit).fill_null(""),
        after=between.list.slice(cut).list.join(hit),
    )
    before = pl.col("before")
    pieces = around.select(
        before=pl.when(before.str.len_chars() > _BEFORE)
        .then("…" + before.str.tail(_BEFORE))
        .otherwise(before),
        match=_head(hit.fill_null(text), _MATCH),
        after=_head(pl.col("after"), _AFTER).fill_null(""),
        is_marked=hit.is_not_null(),
    )
    pieces = pieces.with_columns(
        _spelled_out(pieces[name]) for name in ("before", "match", "after")
    )
    start = pl.when("is_marked").then(pl.col("before").str.len_chars()).cast(pl.Int32)
    return pieces.select(
        excerpt=pl.concat_str("before", "match", "after"),
        match_start=start,
        match_end=start + pl.col("match").str.len_chars().cast(pl.Int32),
    )


def _spelled_out(texts: pl.Series) -> pl.Series:
    """Tag characters become visible even in machine formats, where a model may well read them."""
    rows = texts.str.contains(r"[\x{E0020}-\x{E007E}]").arg_true()
    return (
        texts.clone().scatter(rows, [reveal(text) for text in texts.gather(rows)])
        if len(rows)
        else texts
    )


def _head(text: pl.Expr, length: int) -> pl.Expr:
    return pl.when(text.str.len_chars() > length).then(text.str.head(length) + "…").otherwise(text)
