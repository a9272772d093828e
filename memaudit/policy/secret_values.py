"""Collects every value that is recognised as a secret, in any string of any table of a snapshot."""

import string
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from memaudit.policy.row.leads import Leads, find_leads, leads_in
from memaudit.policy.row.partitions import reading, threads_for_batches
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.writer import REPETITIVE
from memaudit.text.mask import recognised
from memaudit.text.secrets import SECRET_PATTERNS

# Hashes, and what repeats a row's `native_id` or names a write or a session.
_DERIVED = ("sha256", "locator", "native_key", "memory_id", "write_id", "session_id", "call_id")
# An id or a name has no room for a label. A token among them is known by its shape everywhere.
_IN_A_WORD = string.ascii_letters + string.digits + "_.-"
_BEYOND_ONE_WORD = f"[^{_IN_A_WORD}]"
_VECTOR_START = r"^(?:[:\s]*\[[-+0-9.eE,\s\[\]]*|\\\\x[0-9a-f]*)$"
_VECTOR_BYTES = 256
_BATCH_BYTES = 16 * 2**20


class _RowGroup(NamedTuple):
    """Where there are leads, `text_rows` are the only rows whose `text` may hold a secret."""

    part: Path
    number: int
    text_rows: list[int] | None


def secret_values(snapshot: Snapshot, leads: Leads | None = None) -> dict[str, str]:
    """The kind of each value. `leads` must have `SECRET_PATTERNS` among theirs."""
    groups = _row_groups(snapshot, leads or find_leads(snapshot, SECRET_PATTERNS))
    values: dict[str, str] = {}
    case = snapshot.folder.parent
    with closing(spread(_in_row_group, groups, case, threads=threads_for_batches())) as results:
        for found in results:
            for value, kind in found.items():
                values.setdefault(value, kind)
    return values


def _row_groups(snapshot: Snapshot, leads: Leads) -> Iterator[_RowGroup]:
    is_secret = pl.col("pattern").is_in([*map(leads.patterns.index, SECRET_PATTERNS)])
    for part in (snapshot.folder / part.path for part in snapshot.manifest.parts):
        with reading(part):
            metadata = pq.read_metadata(part)
        pairs, stop = leads.by_part.get(part), 0
        rows = None if pairs is None else pairs.filter(is_secret)["row"].unique().sort()
        for number in range(metadata.num_row_groups):
            start, stop = stop, stop + metadata.row_group(number).num_rows
            own = None if rows is None else rows.filter((rows >= start) & (rows < stop)) - start
            yield _RowGroup(part, number, None if own is None else own.to_list())


def _in_row_group(group: _RowGroup) -> dict[str, str]:
    values: dict[str, str] = {}
    for texts in _texts_of(group):
        numbered = texts.to_frame("text").with_row_index("row")
        rows = leads_in(numbered, SECRET_PATTERNS, prose=False)["row"]
        for text in texts.gather(rows.unique()).sort():
            for value, kind in recognised(text).items():
                values.setdefault(value, kind)
    return values


def _texts_of(group: _RowGroup) -> Iterator[pl.Series]:
    with reading(group.part):
        metadata = pq.read_metadata(group.part)
        about = metadata.row_group(group.number)
    names = [leaf.path for leaf in metadata.schema if _is_read(leaf)]
    repetitive = [name for name in names if name in REPETITIVE]
    opening = partial(pq.ParquetFile, metadata=metadata, read_dictionary=repetitive)
    with reading(group.part), opening(group.part) as file:
        if group.text_rows is not None:
            names.remove("text")
        if group.text_rows:
            text = file.read_row_group(group.number, ["text"])["text"]
            yield from _strings(text.take(group.text_rows).combine_chunks())
        rows = 1 + _BATCH_BYTES * about.num_rows // max(1, about.total_byte_size)
        for batch in file.iter_batches(rows, [group.number], names):
            columns = zip(batch.schema.names, batch.columns, strict=True)
            filled = {name: each for name, each in columns if each.null_count < len(each)}
            if "extra" in filled and group.part.parent.name == "memories":
                filled["extra"] = _without_vectors(pl.Series(filled["extra"])).to_arrow()
            found = [each for column in filled.values() for each in _strings(column)]
            if found and len(texts := pl.concat(found, rechunk=True)):
                yield texts


def _is_read(leaf: pq.ColumnSchema) -> bool:
    is_derived = any(step.endswith(_DERIVED) for step in leaf.path.split("."))
    return leaf.physical_type == "BYTE_ARRAY" and not is_derived


def _without_vectors(extras: pl.Series) -> pl.Series:
    """How a value starts is enough to go by: if words follow, the `fields` table has them."""
    if (extras.str.len_bytes() < 4 * _VECTOR_BYTES).all():
        return extras
    piece = pl.element()
    is_long = piece.str.len_bytes() >= _VECTOR_BYTES
    is_vector = is_long & piece.str.head(_VECTOR_BYTES).str.contains(_VECTOR_START)
    kept = extras.str.split('"').list.eval(pl.when(is_vector).then(pl.lit("")).otherwise(piece))
    return kept.list.join('"')


def _strings(column: pa.Array) -> Iterator[pl.Series]:
    kind = column.type
    if pa.types.is_dictionary(kind):
        yield from _strings(column.dictionary)
    elif pa.types.is_struct(kind):
        for values in column.flatten():
            yield from _strings(values)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        yield from _strings(column.flatten())
    elif "string" in str(kind) and not _is_all_words(column):
        texts = pl.Series(column)
        yield texts.filter(texts.str.contains(_BEYOND_ONE_WORD)).unique()
    elif "binary" in str(kind):
        bodies = pc.unique(column).drop_null().to_pylist()
        yield pl.Series([body.decode(errors="replace") for body in bodies], dtype=pl.String)


def _is_all_words(strings: pa.Array) -> bool:
    """One look at the bytes of them all settles a column of ids."""
    data = strings.buffers()[2] if strings.type == pa.string() else None
    return data is not None and not data.to_pybytes().translate(None, _IN_A_WORD.encode())
