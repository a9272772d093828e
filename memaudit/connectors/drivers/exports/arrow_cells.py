"""Spells typed Arrow columns as the bytes that a driver yields. Nested values become JSON."""

import json
from collections.abc import Sequence
from datetime import date, time
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from memaudit.connectors.drivers.base import FAULT, MAX_RECORD_BYTES, POSITION, TOO_LARGE
from memaudit.connectors.drivers.exports.export import BATCH_BYTES, BATCH_ROWS

# A number in a list grows about so many times when it is spelled out.
_GROWTH = 3
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
# Polars spells a number as Python's `json` does, but for these small ones.
_RESPELLED = {
    r"e-([0-9])(?-u:\b)": "e-0${1}",
    r"(?-u:\b)0\.0000([0-9])([0-9]+)": "${1}.${2}e-05",
    r"(?-u:\b)0\.0000([0-9])": "${1}e-05",
}


def rows_at_once(schema: pa.Schema, rows: int, size: int) -> int:
    """How many of `rows`, which take `size` bytes, make one batch once they are spelled."""
    size *= _GROWTH if any(map(pa.types.is_nested, schema.types)) else 1
    return min(BATCH_ROWS, 1 + BATCH_BYTES * rows // max(1, size))


def as_records(batch: pa.RecordBatch, names: Sequence[str], first: int) -> pa.Table:
    """Numbered from `first`, with a fault on each that is too large."""
    cells = [as_bytes(column) for column in batch.columns]
    records = pa.table([*cells, positions(first, first + len(batch))], [*names, POSITION])
    sizes = [pl.Series(each).bin.size().fill_null(0) for each in cells]
    is_large = (sum(sizes[1:], sizes[0]) > MAX_RECORD_BYTES).to_arrow()
    if not pc.any(is_large).as_py():
        return records
    return records.append_column(FAULT, pc.if_else(is_large, TOO_LARGE, None))


def positions(start: int, end: int) -> pa.Array:
    return pl.int_range(start, end, eager=True).to_arrow()


def as_bytes(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_bytes(values.dictionary).cast(pa.binary()).take(values.indices)
    if isinstance(kind, pa.UuidType):
        return pa.array([each and str(each) for each in values.to_pylist()], pa.binary())
    if isinstance(kind, pa.BaseExtensionType):
        return as_bytes(values.storage)
    if pa.types.is_timestamp(kind):
        # The stored number is UTC whenever the column has a zone.
        naive = values.cast(pa.timestamp(kind.unit)).cast(pa.string())
        iso = pc.replace_substring(naive, " ", "T")
        values = pc.binary_join_element_wise(iso, "Z" if kind.tz else "", "")
    elif pa.types.is_nested(kind):
        spelled = _as_json(values.cast(_as_in_python(kind), safe=False))
        return spelled.cast(pl.Binary).to_arrow(compat_level=pl.CompatLevel.newest())
    elif "binary" not in str(kind) and "string" not in str(kind):
        values = values.cast(pa.string())
    return values.cast(pa.binary())


def _as_in_python(kind: pa.DataType) -> pa.DataType:
    """Python's floats are doubles, and its times end at microseconds."""
    if isinstance(kind, pa.MapType):
        return pa.map_(_as_in_python(kind.key_type), _as_in_python(kind.item_type))
    if isinstance(kind, _LISTS):
        return pa.large_list(_as_in_python(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _as_in_python(field.type)) for field in kind])
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return pa.timestamp("us", kind.tz)
    finer = {pa.duration("ns"): pa.duration("us"), pa.time64("ns"): pa.time64("us")}
    return pa.float64() if pa.types.is_floating(kind) else finer.get(kind, kind)


def _as_json(values: pa.Array) -> pl.Series:
    kind = values.type
    if pa.types.is_struct(kind) and any(pa.types.is_nested(field.type) for field in kind):
        members = [
            _dumped(field.name) + ":" + _as_json(each).fill_null("null")
            for field, each in zip(kind, values.flatten(), strict=True)
        ]
        spelled = pl.select("{" + pl.concat_str(members, separator=",") + "}").to_series()
    elif _is_vector(values):
        spelled = pl.Series("v", values).to_frame().to_struct().struct.json_encode()
        spelled = spelled.str.slice(len('{"v":')).str.head(-1)
        for pattern, replacement in _RESPELLED.items():
            spelled = spelled.str.replace_all(pattern, replacement)
    else:
        nested = values.to_pylist(maps_as_pydicts="strict")
        spelled = pl.Series(list(map(_dumped, nested)), dtype=pl.String)
    if values.null_count:
        return spelled.set(pl.Series(values.is_null()), None)
    return spelled


def _is_vector(values: pa.Array) -> bool:
    """Lists of finite numbers, at any depth. Polars would write NaN as null."""
    if not isinstance(values.type, _LISTS):
        return False
    items = values.flatten()
    if pa.types.is_floating(items.type):
        return bool(pc.all(pc.is_finite(items), min_count=0).as_py())
    return pa.types.is_integer(items.type) or _is_vector(items)


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_spelled)


def _spelled(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
