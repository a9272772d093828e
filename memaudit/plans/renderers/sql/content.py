"""The content by which a row is known to be unchanged: where it is, and what it was."""

import hashlib
import json
from typing import NamedTuple

import polars as pl

from memaudit.snapshot.recipes import SqlRecipe
from memaudit.text.mask import MASK_PREFIX, mask


class Origin(NamedTuple):
    """A column, a JSON path inside one, or a constant."""

    column: str | None = None
    type: str = ""
    path: str | None = None
    value: str = ""


def origins(recipe: SqlRecipe) -> list[Origin]:
    if column := recipe.columns.get(recipe.guarded_role):
        return [Origin(column.name, column.type)]
    return [
        Origin(each.column, each.type or "", each.path, each.value or "")
        for each in recipe.text_origins
    ]


def stored(recipe: SqlRecipe, rows: pl.DataFrame) -> pl.Series:
    """The guarded value as the table holds it: the text, or the document that it was drawn from."""
    if not (pattern := recipe.value_in_extra):
        return rows["text"]
    value = rows["extra"].str.extract(pattern)
    # A group of this name finds the value as a JSON string.
    return value.str.json_decode(pl.String) if "(?P<quoted>" in pattern else value


def hashes(recipe: SqlRecipe, rows: pl.DataFrame) -> pl.DataFrame:
    """Of the `text`, and of the whole `document` if the text lies inside one."""
    first = origins(recipe)[0]
    text = _sha256(stored(recipe, rows)) if recipe.value_in_extra else rows["content_sha256"]
    document = pl.repeat("-", len(rows), eager=True)
    if first.path and len(origins(recipe)) == 1:
        whole = [json.loads(extra or "{}").get(first.column) for extra in rows["extra"]]
        document = _sha256(pl.Series(whole, dtype=pl.String))
    return pl.DataFrame({"text": text.fill_null(""), "document": document.fill_null("-")})


def around_secrets(stored: str, text: str) -> tuple[str, str]:
    """What comes before the first secret of `stored`, and after the last. `text` is it decoded."""
    # Only the masked text shows every secret: masking one can expose its neighbour.
    pieces = mask(stored).split(MASK_PREFIX)
    if len(pieces) < max(2, mask(text).count(MASK_PREFIX) + 1):
        return "", ""
    start, end = pieces[0], pieces[-1].partition("]")[2]
    # Bytes that were not UTF-8 have no known length, and a JSON escape can hide a secret.
    for stop in "\ufffd" if stored == text else "\ufffd\\":
        start, end = start.partition(stop)[0], end.rpartition(stop)[2]
    return start, end


def _sha256(texts: pl.Series) -> pl.Series:
    digests = [
        None if each is None else hashlib.sha256(each.encode()).hexdigest() for each in texts
    ]
    return pl.Series(digests, dtype=pl.String)
