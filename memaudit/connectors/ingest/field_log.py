"""Fills the `fields` table while the memories come in, so that none is read a second time."""

from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.connectors.coverage import fields
from memaudit.connectors.ingest import columns
from memaudit.snapshot.schema import TABLES
from memaudit.snapshot.writer import TableWriter

_SCHEMA = pa.schema(map(TABLES["memories"].field, fields.COLUMNS))
# Opening a batch has a fixed cost, so small ones are held and opened together.
_BATCH_ROWS, _BATCH_BYTES, _MOST_HELD = 20_000, 16 * 2**20, 100


class FieldLog:
    """The work runs on a thread, one batch behind. Only the caller's thread writes."""

    def __init__(self, table: TableWriter) -> None:
        # How many values could not be opened, by container and field.
        self.closed: Counter[tuple[str, str]] = Counter()
        self._table = table
        self._worker = ThreadPoolExecutor(1)
        self._working: Future[fields.Fields | None] | None = None
        self._held: list[pl.DataFrame] = []
        self._memories = 0
        # For each field that was written, the number of its memory.
        self._owners = pl.Series(dtype=pl.UInt32)

    def add(self, memories: pa.Table, extra: pl.Series | None) -> None:
        """`extra` is as the connector gave it. In a struct, embeddings need not be parsed."""
        self._collect()
        cells = extra if extra is not None and isinstance(extra.dtype, pl.Struct) else None
        self._working = self._worker.submit(self._hold, memories, cells)

    def finish(self) -> None:
        self._collect()
        if self._held:
            self._write(self._open_held())
        self._worker.shutdown()

    def rename(self, ids: pl.Series) -> None:
        """`ids` are those of all the memories, in order."""
        self._table.close_part()
        done = 0
        for path in self._table.paths:
            owners = self._owners.slice(done, pq.read_metadata(path).num_rows)
            self._table.replace_column(path, "memory_id", ids.gather(owners).to_arrow())
            done += len(owners)

    def _hold(self, memories: pa.Table, cells: pl.Series | None) -> fields.Fields | None:
        rows = pl.DataFrame(memories.select(_SCHEMA.names).cast(_SCHEMA))
        if cells is not None and (rows["extra"].str.len_bytes() >= fields.VECTOR_BYTES).any():
            rows = rows.with_columns(extra=columns.as_text(fields.without_vectors(cells)))
        self._held.append(rows)
        size = sum(each.estimated_size() for each in self._held)
        is_full = sum(map(len, self._held)) >= _BATCH_ROWS or size >= _BATCH_BYTES
        return self._open_held() if is_full or len(self._held) >= _MOST_HELD else None

    def _open_held(self) -> fields.Fields:
        memories = pl.concat(self._held, rechunk=True)
        found = fields.fields_of(memories)
        self._owners.append(found.rows["row"] + self._memories)
        self._held, self._memories = [], self._memories + len(memories)
        return found

    def _collect(self) -> None:
        working, self._working = self._working, None
        if working and (found := working.result()):
            self._write(found)

    def _write(self, found: fields.Fields) -> None:
        self._table.append(found.rows.to_arrow())
        self.closed.update(found.closed.select("container", "field").rows())
