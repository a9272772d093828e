"""Flattens a column of JSON documents of any shape into text that the rules can scan."""

import polars as pl

from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.records import NOT_JSON, TOO_DEEP

_STRING = r'"(?:[^"\\]|\\.)*"'
# Only its key shows that such a value is a credential, so the two stay on one line.
_CREDENTIAL = r"[0-9A-Za-z_-]*(?i:password|passwd|secret|token|api.?key|access.?key)"
_FIELD_NAME = r'^"[A-Za-z_-]{1,24}[0-9]{0,2}":$'


def parsed(values: pl.Series) -> pl.DataFrame:
    """`document` and `text`, or else the `fault` that makes a value unreadable."""
    rows = documents(values)
    return rows.select("document", strings(rows["document"]).alias("text"), "fault")


def documents(values: pl.Series) -> pl.DataFrame:
    """`document`, as compact JSON, or else the `fault` that makes a value unreadable."""
    too_deep = pl.repeat(False, len(values), eager=True).scatter(columns.too_deep(values), True)
    # In a list, a bare string keeps its quotes.
    listed = pl.select(pl.when(~too_deep).then(pl.lit(b"[") + values + pl.lit(b"]"))).to_series()
    document = columns.json_path(listed, "$").str.strip_prefix("[").str.strip_suffix("]")
    document = columns.blank_to_null(document)
    fault = pl.when(too_deep).then(pl.lit(TOO_DEEP)).when(document.is_null()).then(pl.lit(NOT_JSON))
    return pl.select(document=document, fault=fault)


def strings(compact: pl.Series) -> pl.Series:
    """Each string on a line of its own, and each key that is more than a field name.

    A document with no strings is its own text.
    """
    token = pl.col("token")
    tokens = (
        compact.str.extract_all(f'"{_CREDENTIAL}":{_STRING}|{_STRING}:?')
        .to_frame("token")
        .with_row_index("row")
        .explode("token", empty_as_null=False)
        .filter(~token.str.contains(_FIELD_NAME))
    )
    quoted = tokens["token"].str.strip_suffix(":").str.replace(f'^"({_CREDENTIAL})":"', '"$1: ')
    lines = quoted.str.strip_prefix('"').str.strip_suffix('"')
    escaped = lines.str.contains("\\", literal=True).arg_true()
    lines.scatter(escaped, columns.json_path(quoted.gather(escaped), "$"))
    texts = tokens.with_columns(token=lines).group_by("row").agg(token.str.join("\n"))
    return compact.clone().scatter(texts["row"], texts["token"])
