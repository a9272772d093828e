"""The strict, fast parser and the lenient one must agree, and so must the bulk reading."""

import json

import polars as pl
import pytest

from memaudit.connectors.ingest.json_text import parsed
from memaudit.connectors.ingest.records import (
    MAX_DEPTH,
    NOT_JSON,
    TOO_DEEP,
    BadRecordError,
    parse_json,
)


@pytest.mark.parametrize(
    "raw",
    [
        b'{"a": 1, "a": [-0, 1e400, -Infinity, 123456789012345678901234567890, 0.1]}',
        rb'"\ud800 \ud83d\ude00 \u0000"',
        b'"a\tb \xff"',
        b"[" * MAX_DEPTH + b"1" + b"]" * MAX_DEPTH,
    ],
    ids=range(4),
)
def test_a_record_is_read_as_python_reads_it(raw):
    assert parse_json(raw) == json.loads(raw.decode(errors="replace"), strict=False)


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        *((raw, NOT_JSON) for raw in (b"", b"1, 2", b"1], [2", b"1,", b"{}}")),
        *((b"[" * 201 + inner + b"]" * 201, TOO_DEEP) for inner in (b"", b"1")),
    ],
    ids=range(7),
)
def test_a_record_that_is_not_one_value_within_the_limits(raw, reason):
    with pytest.raises(BadRecordError, match=reason):
        parse_json(raw)


def test_the_strings_of_documents():
    texts = {
        rb'{"a": "x\ny", "b": ["\u00e9", {"two words": ""}]}': "x\ny\né\ntwo words\n",
        rb'{"db_Password": "p\"w", "n": 1}': 'db_Password: p"w',
        b'{"n": [1, 2]}': '{"n":[1,2]}',
        b'"tea:"': "tea:",
        b"{": None,
    }
    assert parsed(pl.Series([*texts] * 50))["text"].to_list() == [*texts.values()] * 50
