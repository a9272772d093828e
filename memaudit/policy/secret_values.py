"""Collects every value that is recognised as a secret, in any string of any table of a snapshot."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from memaudit.policy.prefilter.patterns import prefilter_for
from memaudit.policy.row.partitions import reading
from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import recognised
from memaudit.text.secrets import SECRET_FORMATS
from memaudit.text.variants_column import with_variants

_PATTERNS = tuple(secret.pattern for secret in SECRET_FORMATS)
# Hashes, and what repeats a row's `native_id` or names a write or a session.
_DERIVED = ("sha256", "locator", "native_key", "memory_id", "write_id", "session_id", "call_id")
# An id or a name has no room for a label. A token among them is known by its shape everywhere.
_ONE_WORD = r"^[0-9A-Za-z_.-]*$"
_BATCH_BYTES = 16 * 2**20
_BYTES_A_THREAD = 500 * 10**6


def secret_values(snapshot: Snapshot) -> dict[str, str]:
    """The kind of each value."""
    parts = [snapshot.folder / part.path for part in snapshot.manifest.parts]
    threads = max(1, min(budget().cores, budget().memory_bytes // _BYTES_A_THREAD))
    values: dict[str, str] = {}
    with closing(spread(_in_part, parts, snapshot.folder.parent, threads=threads)) as results:
        for found in results:
            values = found | values
    return values


def _in_part(part: Path) -> dict[str, str]:
    values: dict[str, str] = {}
    for texts in _texts_of(part):
        variants = with_variants(texts.to_frame("text").with_row_index("row"))
        lines = prefilter_for(_PATTERNS).found_in(variants["text"])["line"]
        for text in texts.gather(variants["row"].gather(lines).unique()).sort():
            for value, kind in recognised(text).items():
                values.setdefault(value, kind)
    return values


def _texts_of(part: Path) -> Iterator[pl.Series]:
    with reading(part), pq.ParquetFile(part) as file:
        names = [name for name in file.schema_arrow.names if not name.endswith(_DERIVED)]
        for group in range(file.num_row_groups):
            about = file.metadata.row_group(group)
            rows = 1 + _BATCH_BYTES * about.num_rows // max(1, about.total_byte_size)
            for batch in file.iter_batches(rows, [group], names):
                found = [each for column in batch.columns for each in _strings(column)]
                if found and len(texts := pl.concat(found, rechunk=True)):
                    yield texts


def _strings(column: pa.Array) -> Iterator[pl.Series]:
    kind = column.type
    if pa.types.is_struct(kind):
        for field, values in zip(kind, column.flatten(), strict=True):
            if not field.name.endswith(_DERIVED):
                yield from _strings(values)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        yield from _strings(column.flatten())
    elif "string" in str(kind):
        texts = pl.Series(pc.unique(column)).drop_nulls()
        yield texts.filter(~texts.str.contains(_ONE_WORD))
    elif "binary" in str(kind):
        bodies = pc.unique(column).drop_null().to_pylist()
        yield pl.Series([body.decode(errors="replace") for body in bodies], dtype=pl.String)
