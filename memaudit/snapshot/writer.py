"""Streams Arrow tables into Parquet parts, and seals them with the manifest."""

import os
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.documents import to_json
from memaudit.snapshot.manifest import MANIFEST, Manifest, Part, TableRecord, sha256_of
from memaudit.snapshot.schema import TABLES

PART_ROWS = 500_000

# A dictionary only slows down columns in which most values differ.
REPETITIVE = [
    *("container", "tenant_id", "scope", "tier", "kind", "state", "basis", "operation"),
    *("decision", "origin", "slot", "policy_version", "rule_hits", "place", "effect", "reason"),
]
# An audit reads these many times over, and LZ4 unpacks three times as fast as Zstandard.
_MUCH_READ = {"memory_id", "text"}
# So wide an `extra` is mostly an embedding. Halving its digits would take most of an audit's time.
_WIDE_EXTRA_BYTES, _HASTY = 4096, -50


def _leaves(schema: pa.Schema) -> list[str]:
    """The paths of a schema's columns in Parquet, where a list of structs is several."""
    sink = pa.BufferOutputStream()
    pq.write_table(schema.empty_table(), sink)
    return [column.path for column in pq.read_metadata(pa.BufferReader(sink.getvalue())).schema]


def _has_wide_extra(rows: pa.Table) -> bool:
    return "extra" in rows.schema.names and rows["extra"].nbytes > _WIDE_EXTRA_BYTES * len(rows)


class TableWriter:
    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self.paths: list[Path] = []
        self.rows = 0
        self._folder = folder
        self._schema = schema
        self._filled: Counter[str] = Counter()
        self._hashed: dict[Path, Part] = {}
        self._part: pq.ParquetWriter | None = None
        self._rows_in_part = 0
        # Encoding a batch takes as long as converting the next one, so the two overlap.
        self._encoder = ThreadPoolExecutor(1)
        self._encoding: Future[None] | None = None

    def append(self, rows: pa.Table) -> None:
        if not rows.num_rows:
            return
        rows = rows.select(self._schema.names).cast(self._schema)
        while rows.num_rows:
            room = PART_ROWS - self._rows_in_part
            self._write(rows.slice(0, room))
            rows = rows.slice(min(room, rows.num_rows))

    def _write(self, rows: pa.Table) -> None:
        if self._part is None:
            self.paths.append(self._folder / f"part-{len(self.paths):05d}.parquet")
            self._part = self._open(self.paths[-1], is_wide=_has_wide_extra(rows))
        self._wait()
        self._encoding = self._encoder.submit(self._part.write_table, rows)
        self.rows += rows.num_rows
        self._rows_in_part += rows.num_rows
        self._filled.update({name: len(rows) - rows[name].null_count for name in rows.schema.names})
        if self._rows_in_part >= PART_ROWS:
            self.close_part()

    def close_part(self) -> None:
        part, self._part, self._rows_in_part = self._part, None, 0
        if part is not None:
            with part:
                self._wait()

    def _wait(self) -> None:
        encoding, self._encoding = self._encoding, None
        if encoding is not None:
            encoding.result()

    def replace_column(self, path: Path, name: str, values: pa.Array) -> None:
        """Rewrite one column of a closed part. Only for use before the snapshot is sealed."""
        draft, done = path.with_suffix(".draft"), 0
        self._hashed.pop(path, None)
        with pq.ParquetFile(path) as source, self._open(draft) as target:
            for group in range(source.num_row_groups):
                rows = source.read_row_group(group).cast(self._schema)
                column = values.slice(done, rows.num_rows).cast(rows[name].type)
                target.write_table(rows.set_column(rows.schema.names.index(name), name, column))
                self._filled[name] += rows[name].null_count - column.null_count
                done += rows.num_rows
        draft.replace(path)

    def record(self, lost: int) -> TableRecord:
        self.close_part()
        for path in set(self.paths) - self._hashed.keys():
            self._hashed[path] = Part(
                path=f"{self._folder.name}/{path.name}",
                size=path.stat().st_size,
                sha256=sha256_of(path),
                rows=pq.read_metadata(path).num_rows,
            )
        parts = [self._hashed[path] for path in self.paths]
        return TableRecord(seen=self.rows + lost, rows=self.rows, filled=+self._filled, parts=parts)

    def _open(self, path: Path, *, is_wide: bool = False) -> pq.ParquetWriter:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        return pq.ParquetWriter(
            path,
            self._schema,
            compression={
                name: "lz4" if name in _MUCH_READ else "zstd" for name in _leaves(self._schema)
            },
            compression_level={"extra": _HASTY} if is_wide else None,
            use_dictionary=REPETITIVE,
            write_statistics=REPETITIVE,
        )


class SnapshotWriter:
    """Fills an empty folder. Until `seal` has run, nothing takes it for a snapshot."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tables = {name: TableWriter(folder / name, schema) for name, schema in TABLES.items()}

    def close(self) -> None:
        for table in self.tables.values():
            table.close_part()

    def seal(self, manifest: Manifest) -> None:
        draft = self.folder / f"{MANIFEST}.draft"
        draft.touch(mode=0o600)
        draft.write_text(to_json(manifest), encoding="ascii")
        # After a power cut, a manifest must not outlive the parts that it vouches for.
        for path in [*(self.folder / part.path for part in manifest.parts), draft]:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(self.folder / MANIFEST)
