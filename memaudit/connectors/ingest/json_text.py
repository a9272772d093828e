"""Flattens a column of JSON documents of any shape into text that the rules can scan."""

import polars as pl

from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.records import MAX_DEPTH, NOT_JSON, TOO_DEEP, is_too_deep
from memaudit.snapshot.sql import literal

_STRING = r'"(?:[^"\\]|\\.)*"'
# Only its key shows that such a value is a credential, so the two stay on one line.
_CREDENTIAL = rf'"[\w-]*(?i:password|passwd|secret|token|api.?key|access.?key)":{_STRING}'
_FIELD_NAME = r'"[A-Za-z_-]{1,24}[0-9]{0,2}":'
_LINES = f"""
    array_to_string(list_transform(
        regexp_extract_all(v, {literal(f"{_CREDENTIAL}|{_STRING}:?")}),
        lambda token: CASE
            WHEN regexp_full_match(token, {literal(_FIELD_NAME)}) THEN NULL
            WHEN regexp_full_match(token, {literal(_CREDENTIAL)})
                THEN split_part(token, '"', 2) || ': '
                     || (('{{' || token || '}}') ->> '$.*')[1]
            ELSE rtrim(token, ':') ->> '$'
        END
    ), chr(10))
"""


def parsed(values: pl.Series) -> pl.DataFrame:
    """`document` (compact JSON) and `text`, or else the `fault` that makes a value unreadable.

    `text` has each string on a line of its own, and each key that is more than a field name.
    A document with no strings is its own text.
    """
    too_deep = _too_deep(values)
    # In a list, a bare string keeps its quotes.
    listed = pl.select(pl.when(~too_deep).then(pl.lit(b"[") + values + pl.lit(b"]"))).to_series()
    document = columns.json_path(listed, "$").str.slice(1).str.head(-1)
    document = columns.blank_to_null(document)
    fault = pl.when(too_deep).then(pl.lit(TOO_DEEP)).when(document.is_null()).then(pl.lit(NOT_JSON))
    text = columns.evaluate(
        f"CASE WHEN regexp_matches(regexp_replace(v, {literal(_FIELD_NAME)}, '', 'g'), '\"') "
        f"THEN {_LINES} ELSE v END",
        document,
    )
    return pl.select(document=document, text=text, fault=fault)


def _too_deep(values: pl.Series) -> pl.Series:
    long = (values.bin.size() > MAX_DEPTH).arg_true()
    opened = columns.as_content(values.gather(long))["text"].str.count_matches(r"[\[{]")
    suspects = long.filter(opened > MAX_DEPTH)
    deep = [row for row in suspects if is_too_deep(values[row])]
    return pl.repeat(False, len(values), eager=True).scatter(deep, True)
