"""Turns JSON records into rows: in DuckDB where that is exact, and otherwise in Python."""

import json
import re
from collections.abc import Sequence
from functools import partial
from mmap import mmap
from typing import Any, Self

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, POSITION, TOO_LARGE
from memaudit.connectors.drivers.exports.export import Export, column_name
from memaudit.connectors.drivers.exports.json_vectors import STAND_IN, lifted, may_hold_vector
from memaudit.connectors.drivers.exports.text_file import chunks
from memaudit.connectors.ingest.records import MAX_DEPTH, NOT_JSON, TOO_DEEP, is_too_deep
from memaudit.snapshot import sql

# Numbers that DuckDB would spell another way, and keys that cannot be a column's name.
_INEXACT = (
    r"[:,\[]\s*(?:-?[0-9]+(?:\.[0-9]+0|(?:\.[0-9]+)?[eE][-+]?[0-9]+)|-0|-?0\.0000[0-9]+"
    r"|-?[0-9][0-9.]{16,}|-?(?i:nan|inf|infinity))\s*[,}\]]|\\u000[01]"
    r'|""\s*:'
)
_CELLS_AT_ONCE = 2_000_000
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\x1a\x1e\ufeff]|```)*+")
_RECORD_START = re.compile(r'(?<![:,\[\s])\s*(\{)\s*"')
_SALVAGE_ATTEMPTS = 16
_ESCAPES = re.compile(rb'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')

Cells = dict[str, bytes | None]


class _Number(str):
    """A JSON number, kept as its source text."""


class _Members(list[tuple[str, Any]]):
    """A JSON object that keeps duplicate keys."""


_ENCODER = json.JSONEncoder(ensure_ascii=False)
_decoder = partial(
    json.JSONDecoder,
    object_pairs_hook=_Members,
    parse_float=_Number,
    parse_int=_Number,
    strict=False,
)
_DECODER = _decoder(parse_constant=_Number)


class Records:
    """Buffers JSON records and flushes them to the export. Use as a context manager."""

    def __init__(self, export: Export) -> None:
        self.export = export
        self._db = sql.connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def add(
        self, table: str, raws: Sequence[bytes], lines: Sequence[int], offsets: Sequence[int]
    ) -> None:
        """Each of `raws` should be one object. It may be several, none, or a torn one."""
        found = self._with_keys(raws)
        keys = found["keys"].explode().drop_nulls().unique(maintain_order=True).to_list()
        self.export.declare(table, keys)
        step = _CELLS_AT_ONCE // max(1, len(keys))
        for first in range(0, len(raws), step):
            part = found.slice(first, step)
            exact = part.filter(pl.col("keys").is_not_null())
            batches = [self._extract(exact, keys)] if len(exact) else []
            others = [
                (number, cells)
                for number in part.filter(pl.col("keys").is_null())["number"]
                for cells in self._parse(table, raws[number], lines[number], offsets[number])
            ]
            if others:
                names = list(dict.fromkeys(name for _, cells in others for name in cells))
                self.export.declare(table, names)
                schema = pa.schema(dict.fromkeys(names, pa.binary()) | {POSITION: pa.int64()})
                rows = [{**cells, POSITION: number} for number, cells in others]
                batches.append(pa.Table.from_pylist(rows, schema))
            if batches:
                batch = pa.concat_tables(batches, promote_options="default")
                batch = batch.sort_by(POSITION) if others else batch
                positions = pa.array(lines, pa.int64()).take(batch[POSITION])
                self.export.keep(table, batch.drop(POSITION).append_column(POSITION, positions))

    def lose(self, table: str, data: mmap, start: int, end: int, line: int, reason: str) -> None:
        self.export.problem(table, line, start, reason)
        for offset, chunk in chunks(data, start, end):
            self.export.unparsed(line, offset, unescaped(chunk))

    def _with_keys(self, raws: Sequence[bytes]) -> pl.DataFrame:
        """`keys` is null where a record needs Python."""
        raws = [b"" if may_hold_vector(raw) else raw for raw in raws]
        binary = pa.array(raws, pa.binary())
        try:
            texts = binary.cast(pa.string())
        except pa.ArrowInvalid:
            texts = pa.array([_if_utf8(raw) for raw in raws], pa.string())
        text = pl.col("text")
        found = pl.DataFrame({"text": texts}).with_row_index("number")
        may_be_deep = (
            pl.sum_horizontal(text.str.count_matches(each, literal=True) for each in "[{")
            >= MAX_DEPTH
        )
        is_plain = text.str.contains(r"^\s*\{") & ~text.str.contains(_INEXACT) & ~may_be_deep
        found = found.with_columns(pl.when(is_plain).then(text))
        self._db.register("records", found.to_arrow())
        query = "SELECT json_keys(CASE WHEN json_valid(text) THEN text END) AS keys FROM records"
        keys = pl.Series("keys", self._db.sql(query).to_arrow_table()["keys"])
        is_sound = (keys.list.n_unique() == keys.list.len()) & (keys.list.len() > 0)
        return found.with_columns(pl.when(is_sound).then(keys).alias("keys"))

    def _extract(self, records: pl.DataFrame, keys: list[str]) -> pa.Table:
        pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
        paths = ", ".join(map(sql.literal, pointers))
        self._db.register("records", records.select("text").to_arrow())
        query = f"SELECT json_extract_string(text, [{paths}]) AS cells FROM records"
        cells = self._db.sql(query).to_arrow_table()["cells"]
        columns = {key: pc.list_element(cells, n).cast(pa.binary()) for n, key in enumerate(keys)}
        return pa.table(columns | {POSITION: records["number"].cast(pl.Int64).to_arrow()})

    def _parse(self, table: str, raw: bytes, line: int, offset: int) -> list[Cells]:
        if len(raw) <= MAX_RECORD_BYTES and (members := _around_vectors(raw)):
            return [self._cells(table, members, line, offset)]
        if len(raw) > MAX_RECORD_BYTES or is_too_deep(raw):
            reason = TOO_LARGE if len(raw) > MAX_RECORD_BYTES else TOO_DEEP
            self.export.problem(table, line, offset, reason)
            self.export.unparsed(line, offset, unescaped(raw))
            return []
        text = raw.decode(errors="surrogateescape")
        objects, at = _leading_objects(text, 0)
        if at < len(text):
            glued, end = _trailing_objects(text, at)
            objects += glued
            torn_at = offset + len(_original(text[:at]))
            self.export.problem(table, line, torn_at, NOT_JSON)
            self.export.unparsed(line, torn_at, unescaped(_original(text[at:end]).rstrip()))
        return [self._cells(table, members, line, offset) for members in objects]

    def _cells(self, table: str, members: _Members, line: int, offset: int) -> Cells:
        cells: Cells = {}
        for key, value in members:
            name = column_name(key) or '""'
            if earlier := cells.get(name):
                self.export.problem(
                    table, line, offset, "a key is repeated; the last won", "notice"
                )
                self.export.unparsed(line, offset, earlier, "repeated key")
            spelled = value if value is None or isinstance(value, str) else _compact(value)
            cells[name] = None if spelled is None else _original(spelled)
        return cells


def is_object(raw: bytes) -> bool:
    """Whether `raw` begins with a whole JSON object."""
    return not is_too_deep(raw) and bool(_leading_objects(raw.decode(errors="replace"), 0)[0])


def unescaped(raw: bytes) -> bytes:
    """Truncated JSON with its escapes resolved, so that rules see what an agent would."""
    return _ESCAPES.sub(lambda run: json.loads(b'"%b"' % run[0]).encode(errors="replace"), raw)


def _around_vectors(raw: bytes) -> _Members | None:
    """One sound object, in which each vector is a single `_Number`. None for anything else."""
    rest, vectors = lifted(raw)
    if not vectors or is_too_deep(rest.replace(STAND_IN.encode(), b"[]")):
        return None
    vectors.reverse()
    decoder = _decoder(parse_constant=lambda c: _Number(vectors.pop() if c == STAND_IN else c))
    try:
        members = decoder.decode(rest.decode(errors="surrogateescape"))
    except (ValueError, RecursionError):
        return None
    # What is left over lay inside a string.
    return members if isinstance(members, _Members) and not vectors else None


def _leading_objects(text: str, at: int) -> tuple[list[_Members], int]:
    objects = []
    while gap := _BETWEEN_RECORDS.match(text, at):
        at = gap.end()
        if not text.startswith("{", at):
            break
        try:
            members, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError):
            break
        objects.append(members)
    return objects, at


def _trailing_objects(text: str, at: int) -> tuple[list[_Members], int]:
    """What a writer appended straight after a torn record, and where that begins."""
    for _ in range(_SALVAGE_ATTEMPTS):
        if not (start := _RECORD_START.search(text, at + 1)):
            break
        at = start.start(1)
        objects, end = _leading_objects(text, at)
        if end == len(text) and not is_too_deep(_original(text[at:])):
            return objects, at
    return [], len(text)


def _compact(value: Any) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, _Members):
        return "{" + ",".join([f"{_compact(key)}:{_compact(item)}" for key, item in value]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_compact, value)) + "]"
    return _ENCODER.encode(value)


def _original(text: str) -> bytes:
    """Bad bytes as they were in the file. A lone surrogate is kept too."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")


def _if_utf8(raw: bytes) -> str | None:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return None
