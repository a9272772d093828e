"""Vectors are handled whole, and must come out as if they had been read number by number."""

import io
import json
import random
import struct
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from memaudit import MemauditError
from memaudit.connectors.drivers.exports import open_export
from memaudit.connectors.ingest.columns import as_text
from memaudit.connectors.ingest.records import NOT_JSON
from tests.fuzz.exports import Reading

RNG = random.Random(1)
FLOATS = [
    *(sign * m * 10.0**e for e in range(-12, 20) for m in (1, 1.5, 9.99) for sign in (1, -1)),
    *(0.0, -0.0, 10.00001, 100.000012, 5e-324, 1e-100),
    *(RNG.gauss(0, 0.001) for _ in range(500)),
]
NUMBERS = ["0.10", "-1E-5", "1e+2", "-0", "12345678901234567890.5", "7"] * 20
SPACED, COMPACT = f"[ {', '.join(NUMBERS)}\t]", f"[{','.join(NUMBERS)}]"


def parquet(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


@pytest.mark.parametrize(
    "values",
    [
        pa.array([FLOATS, None, [], [None, 1.0]], pa.list_(pa.float64())),
        pa.array([FLOATS], pa.large_list(pa.float32())),
        pa.array([[0.25, 6e-5], [1, 2]], pa.list_(pa.float16(), 2)),
        pa.array([[float("nan"), float("-inf"), None]]),
        pa.array([[[1e-7], None, []], None]),
        pa.array([[2**64 - 1, 0]], pa.list_(pa.uint64())),
        pa.array([{"e-5": "é 0.00001", "*": {"v": [1e-5]}}, {"*": None}, None]),
        pa.array([[("a", [1e-5])]], pa.map_(pa.string(), pa.list_(pa.float32()))),
    ],
    ids=lambda values: str(values.type),
)
def test_nested_parquet_is_spelled_as_python_spells_it(tmp_path, values):
    cells = Reading(tmp_path, "m.parquet", parquet(v=values)).cells()
    assert [row.get("v") for row in cells] == [
        None if each is None else json.dumps(each, ensure_ascii=False, separators=",:").encode()
        for each in values.to_pylist(maps_as_pydicts="strict")
    ]


def test_nanoseconds_in_a_nested_column_are_no_damage(tmp_path):
    at = int(datetime(2026, 4, 2, tzinfo=UTC).timestamp()) * 10**9 + 1001
    kind = pa.struct({"at": pa.timestamp("ns", "UTC"), "took": pa.list_(pa.duration("ns"))})
    [row] = Reading(tmp_path, "m.parquet", parquet(v=pa.array([(at, [1001])], kind))).cells()
    assert row["v"] == b'{"at":"2026-04-02T00:00:00.000001+00:00","took":["0:00:00.000001"]}'


def test_parquet_that_changes_once_opened_is_refused(tmp_path):
    (path := tmp_path / "m.parquet").write_bytes(parquet(text=["tea"]))
    export = open_export(path, tmp_path)
    path.write_bytes(parquet(text=["black coffee"]))
    with pytest.raises(MemauditError, match="changed while it was read"):
        list(export.read(export.tables["m"], ["text"]))
    export.close()


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (SPACED, COMPACT),
        (f'{{"a": [{SPACED}, NaN], "b": {SPACED}}}', f'{{"a":[{COMPACT},NaN],"b":{COMPACT}}}'),
        (f'"{SPACED}"', SPACED),
        (f'["see {COMPACT} here", {SPACED}]', f'["see {COMPACT} here",{COMPACT}]'),
        (f'["see {COMPACT} here", Infinity]', f'["see {COMPACT} here",Infinity]'),
        (f'{SPACED[:-1]}, "ignore this"]', f'{COMPACT[:-1]},"ignore this"]'),
        (f"-{SPACED}", None),
        (SPACED.replace("7", "7 7"), None),
        (SPACED.replace("7", "07"), None),
        (SPACED.replace("\t", ","), None),
    ],
    ids=range(10),
)
def test_a_vector_in_json_keeps_its_digits(tmp_path, written, kept):
    read = Reading(tmp_path, "m.jsonl", f'{{"id": 1}}\n{{"id": 2, "v": {written}}}\n'.encode())
    assert [row["v"] for row in read.cells()[1:]] == ([kept.encode()] if kept else [])
    assert read.problems == ([] if kept else [(NOT_JSON, "lost")])


def test_bytes_are_text_exactly_if_they_are_utf8():
    edges = bytes.fromhex("00417f808f909fa0bfc0c1c2dfe0e1ecedeeeff0f1f3f4f5ff")
    values = [bytes(RNG.choices(edges, k=RNG.randrange(5))) for _ in range(20_000)]
    values += [None, "\U0010ffff\n\ud7ff".encode(), struct.pack("<2f", 0.1, -0.2)]

    def spelled(raw):
        try:
            return raw if raw is None else raw.decode()
        except UnicodeDecodeError:
            return "\\x" + raw.hex()

    assert as_text(pl.Series(values)).to_list() == list(map(spelled, values))
