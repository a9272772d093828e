"""Folding, unmarking and masking for whole columns."""

import re
import unicodedata
from collections.abc import Callable

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from memaudit.text.fold import AFTER_NFKC, BEFORE_NFKC, FOLDABLE, MARK_PILE, fold
from memaudit.text.lists import LISTED, spelled_out
from memaudit.text.markup import ESCAPED_BREAK, NOT_JSON, UNMARKING
from memaudit.text.mask import MAY_HOLD_SECRET, PLAIN_OR_ENCODED, mask
from memaudit.text.secrets import known

# Polars knows a later Unicode than Python does, and would normalise the newer characters too.
_PYTHON_UNICODE = unicodedata.unidata_version.rpartition(".")[0]
_NEEDS_PYTHON = rf"\P{{Age={_PYTHON_UNICODE}}}|{MARK_PILE}"
# Wide punctuation, the no-break space and the ellipsis fold to ASCII, as look-alikes do.
_TYPOGRAPHY = "\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f\u3000\u00a0\u2026"
_ONE_BY_ONE = {code: fold(chr(code)) for code in (*AFTER_NFKC, *map(ord, _TYPOGRAPHY))}
# For so few values, Arrow takes longer to compile its pattern than Python does to mask them.
_FEW = 200


def fold_column(texts: pl.Series) -> pl.Series:
    """`fold` for every value. Nulls stay null."""
    texts = texts.cast(pl.String)
    rows = texts.str.contains(FOLDABLE).arg_true()
    if rows.is_empty():
        return texts
    originals = texts.gather(rows)
    # Most need no more than some characters swapped for ASCII. NFKC is the slow part.
    folded = _translate(originals, _ONE_BY_ONE)
    rest = folded.str.contains(FOLDABLE).arg_true()
    return overwrite(texts, rows, overwrite(folded, rest, _fully_folded(originals.gather(rest))))


def _fully_folded(originals: pl.Series) -> pl.Series:
    if originals.is_empty():
        return originals
    visible = _translate(originals.str.replace_all("\r\n", "\n", literal=True), BEFORE_NFKC)
    folded = _translate(visible.str.normalize("NFKC"), AFTER_NFKC).str.normalize("NFKC")
    unusual = visible.str.contains(_NEEDS_PYTHON).arg_true()
    return overwrite(folded, unusual, _map_distinct(originals.gather(unusual), fold))


def unmarked_column(texts: pl.Series) -> pl.Series:
    """`unmarked` for every value."""
    texts = texts.str.replace_all(ESCAPED_BREAK, "\n").zip_with(texts.str.contains(NOT_JSON), texts)
    lists = texts.str.contains(LISTED).arg_true()
    texts = overwrite(texts, lists, _map_distinct(texts.gather(lists), spelled_out))
    for pattern, replacement in UNMARKING:
        texts = texts.str.replace_all(pattern, re.sub(r"\\(\d)", r"${\1}", replacement))
    return texts


def mask_column(texts: pl.Series) -> pl.Series:
    """`mask` for every value. Nulls stay null."""
    texts = texts.cast(pl.String)
    if len(texts) <= _FEW:
        masked = {text: text and mask(text) for text in set(texts)}
        return pl.Series(texts.name, [masked[text] for text in texts], pl.String)
    folded = fold_column(texts)
    hits = _may_hold_secret(texts)
    changed = (folded != texts).arg_true()
    hits = overwrite(hits, changed, hits.gather(changed) | _may_hold_secret(folded.gather(changed)))
    rows = hits.arg_true()
    return overwrite(texts, rows, _map_distinct(texts.gather(rows), mask))


def may_need_mask(texts: pa.Array) -> pa.Array:
    """True of every value that `mask_column` would change. Finding those takes half as long."""
    hits = pc.match_substring_regex(texts, MAY_HOLD_SECRET)
    if values := [value for secrets in known.in_force() for value in secrets.kinds]:
        hits = pc.or_(hits, pl.Series(texts).str.contains_any(values).to_arrow())
    return hits.fill_null(False)


def _may_hold_secret(texts: pl.Series) -> pl.Series:
    if texts.is_empty():
        return pl.Series(dtype=pl.Boolean)
    # Arrow's engine is RE2. In that of Polars, \b, \s and \w mean something else.
    hits = pl.Series(pc.match_substring_regex(texts.to_arrow(), PLAIN_OR_ENCODED))
    for secrets in known.in_force():
        hits |= texts.str.contains_any(list(secrets.kinds))
    return hits


def _translate(texts: pl.Series, table: dict[int, str]) -> pl.Series:
    pairs = {chr(code): new for code, new in table.items() if not 0xD800 <= code <= 0xDFFF}
    return texts.str.replace_many(pairs)


def _map_distinct(texts: pl.Series, function: Callable[[str], str]) -> pl.Series:
    if texts.is_empty():
        return texts
    distinct = texts.unique()
    results = pl.Series([function(text) for text in distinct], dtype=pl.String)
    return texts.replace_strict(distinct, results)


def overwrite(column: pl.Series, rows: pl.Series, values: pl.Series) -> pl.Series:
    return column if rows.is_empty() else column.clone().scatter(rows, values)
