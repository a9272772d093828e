"""baseline.parquet: what `recheck` must know of the store as it was planned. It holds no text."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from memaudit.documents import Document, FormatOne, validate
from memaudit.errors import MemauditError
from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.plans.recheck.threads import quoting_events
from memaudit.plans.recheck.watchlist import watched_writes, watchlist_of
from memaudit.plans.retrievable import Copies
from memaudit.plans.select.selection import Selection
from memaudit.plans.select.sources import SOURCES
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import INSTANT, INTEGER, TEXT
from memaudit.text.columns import mask_column, may_need_mask

FILE_NAME = "baseline.parquet"

_Batch: TypeAlias = pl.DataFrame | pa.RecordBatch

_BATCH_ROWS = 250_000  # Masking compiles its pattern anew for each batch.
_TARGETS_A_BATCH = 50_000  # A target takes five times the room.
_SCHEMA = pa.schema(
    {
        "role": TEXT,  # target, other (a live row to be left alone), source, write, mark or event
        "memory_id": TEXT,
        "digest": TEXT,  # Of a source, write or event; or of an id that had to be masked.
        # Of another row, only the start: enough to know the store by. Of a mark, the mark itself.
        "content_sha256": TEXT,
        "plain_sha256": TEXT,  # Of the normalised text.
        "owner_sha256": TEXT,
        "user_id": TEXT,
        "tenant_id": TEXT,
        "expires_at": INSTANT,
        "writes": INTEGER,
        "last_written_at": INSTANT,
    }
)

OWNER_SHA256 = "sha256(to_json([tenant_id, user_id, kind])::VARCHAR)"


class Header(Document):
    """Kept in the file's metadata. `watches` names the kinds of source that the plan goes by.

    `had_retrievable` says that the agent could retrieve copies of the targets beside their rows.
    """

    format: FormatOne = 1
    plan_id: str
    systems: list[str]
    watches: list[str]
    had_retrievable: bool = False


class PlannedState(NamedTuple):
    """The file, as relations of a later snapshot."""

    header: Header
    rows: Relation  # The targets and the other live rows. `shown_id` is the id as it was masked.
    targets: Relation
    target_texts: Relation  # Each text of a target, with the first target that has it.
    watchlist: Relation
    known_writes: Relation
    marks: Relation  # As in `retrievable.Copies`.
    quoting_events: Relation


def write_planned_state(
    snapshot: Snapshot, plan_id: str, selection: Selection, copies: Copies, path: Path
) -> None:
    watchlist = watchlist_of(snapshot, selection)
    watches = snapshot.frame(f"SELECT DISTINCT kind FROM {watchlist} ORDER BY 1")["kind"].to_list()
    marks = f"SELECT 'mark' AS role, memory_id, mark AS content_sha256 FROM {copies.marks}"
    events = f"SELECT 'event' AS role, * FROM {quoting_events(snapshot, selection.targets)}"
    batches = chain(
        _memory_batches(snapshot, selection),
        _source_batches(snapshot, selection, watchlist, watches),
        map(_masked, snapshot.batches(marks, _BATCH_ROWS)),
        snapshot.batches(events, _BATCH_ROWS),
    )
    header = Header(
        plan_id=plan_id,
        systems=_systems(snapshot),
        watches=watches,
        had_retrievable=snapshot.value(f"SELECT EXISTS (FROM {copies.rows})"),
    )
    _write(batches, header, path)


def write_other_rows(snapshot: Snapshot, plan_id: str, erased: Relation, path: Path) -> None:
    """For an erasure, which may keep no hash of the person's text: only the rows that it spares."""
    others = f"""
        SELECT 'other' AS role, memory_id, left(content_sha256, 4) AS content_sha256, expires_at
        FROM memories ANTI JOIN {erased} USING (memory_id) WHERE state = 'live'
        """
    header = Header(plan_id=plan_id, systems=_systems(snapshot), watches=[])
    _write(_other_batches(snapshot, others), header, path)


def _systems(snapshot: Snapshot) -> list[str]:
    return sorted({store.system for store in snapshot.manifest.stores})


def _write(batches: Iterable[_Batch], header: Header, path: Path) -> None:
    schema = _SCHEMA.with_metadata({"memaudit": header.model_dump_json()})
    with (
        pq.ParquetWriter(
            path,
            schema,
            compression="zstd",
            use_dictionary=["role"],
            write_statistics=False,
            write_page_checksum=True,
        ) as writer,
        ThreadPoolExecutor(1) as encoder,
    ):
        encoding = None
        for rows in batches:
            table = _filled_out(rows, schema)
            if encoding:
                encoding.result()
            encoding = encoder.submit(writer.write_table, table)
        if encoding:
            encoding.result()


def read_header(path: Path, plan_id: str) -> Header:
    remedy = "Write the plan again from its case."
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            content = json.loads((file.schema_arrow.metadata or {})[b"memaudit"])
            file.scan_contents()
    except (pa.ArrowException, OSError, KeyError, ValueError):
        raise MemauditError(f"{path} is missing or damaged. {remedy}") from None
    header = validate(Header, content, path)
    if header.plan_id != plan_id:
        raise MemauditError(f"{path} belongs to another plan. {remedy}")
    return header


def load_planned_state(snapshot: Snapshot, file: Relation, header: Header) -> PlannedState:
    # An id that had to be masked is found again by its hash.
    rows = snapshot.keep(
        f"""
        SELECT b.* REPLACE (coalesce(m.memory_id, b.memory_id) AS memory_id),
               b.memory_id AS shown_id
        FROM {file} b LEFT JOIN (
            SELECT memory_id, sha256(memory_id) AS digest FROM memories
            WHERE EXISTS (FROM {file} WHERE memory_id NOT NULL AND digest NOT NULL)
        ) m USING (digest)
        WHERE role IN ('target', 'other')
        """,
        "planned",
    )
    targets = snapshot.view(f"FROM {rows} WHERE role = 'target'", "targets")
    texts = f"SELECT plain_sha256, min(memory_id) AS memory_id FROM {targets} GROUP BY ALL"
    return PlannedState(
        header,
        rows,
        targets,
        target_texts=snapshot.keep(texts, "target_texts"),
        watchlist=snapshot.view(f"FROM {file} WHERE role = 'source'", "watchlist"),
        known_writes=snapshot.view(
            f"SELECT digest, writes, last_written_at FROM {file} WHERE role = 'write'",
            "known_writes",
        ),
        marks=snapshot.view(
            f"SELECT memory_id, content_sha256 AS mark FROM {file} WHERE role = 'mark'", "marks"
        ),
        quoting_events=snapshot.view(
            f"SELECT digest, plain_sha256 FROM {file} WHERE role = 'event'", "quoting_events"
        ),
    )


def _memory_batches(snapshot: Snapshot, selection: Selection) -> Iterator[_Batch]:
    hashes = hash_normalised_text(
        snapshot, f"SELECT memory_id, text FROM {selection.text_matches} WHERE state <> 'revoked'"
    )
    targets = f"""
        SELECT 'target' AS role, memory_id, content_sha256, plain_sha256,
               {OWNER_SHA256} AS owner_sha256, user_id, tenant_id, expires_at
        FROM {selection.targets} LEFT JOIN {hashes} USING (memory_id)
        """
    # Another row keeps its hash only if it has a target's text: it is then a copy, not a return.
    others = f"""
        SELECT 'other' AS role, memory_id, left(content_sha256, 4) AS content_sha256, plain_sha256,
               expires_at
        FROM memories ANTI JOIN {selection.targets} USING (memory_id)
        LEFT JOIN (
            FROM {hashes} WHERE plain_sha256 IN (
                SELECT plain_sha256 FROM {hashes} SEMI JOIN {selection.targets} USING (memory_id)
            )
        ) USING (memory_id)
        WHERE state = 'live'
        """
    yield from map(_masked, snapshot.batches(targets, _TARGETS_A_BATCH))
    yield from _other_batches(snapshot, others)
    snapshot.drop(hashes)


def _other_batches(snapshot: Snapshot, query: str) -> Iterator[_Batch]:
    """These are nearly all of the store, so they stay in Arrow unless their id may need a mask."""
    for rows in snapshot.arrow_batches(query, _BATCH_ROWS):
        is_suspect = may_need_mask(rows["memory_id"])
        yield rows.filter(pc.invert(is_suspect))
        if is_suspect.true_count:
            yield _masked(pl.DataFrame(rows.filter(is_suspect)))


def _source_batches(
    snapshot: Snapshot, selection: Selection, watchlist: Relation, kinds: Sequence[str]
) -> Iterator[pl.DataFrame]:
    yield from snapshot.batches(f"SELECT 'source' AS role, digest FROM {watchlist}", _BATCH_ROWS)
    # Selected by their hash, the source's writes are all the writes that have it.
    by_hash = all(each.kind == "source" for each in selection.selectors)
    writes = watched_writes(selection.source_writes if by_hash else SOURCES, watchlist, kinds)
    yield from snapshot.batches(
        f"""
        SELECT 'write' AS role, digest, count(*) AS writes, max(written_at) AS last_written_at
        FROM {writes} GROUP BY digest
        """,
        _BATCH_ROWS,
    )


def _masked(rows: pl.DataFrame) -> pl.DataFrame:
    ids = rows["memory_id"]
    shown = rows.with_columns(
        mask_column(rows[name]) for name in ("memory_id", "user_id", "tenant_id") if name in rows
    )
    hidden = (shown["memory_id"] != ids).arg_true()
    if hidden.is_empty():
        return shown
    digests = [hashlib.sha256(each.encode()).hexdigest() for each in ids.gather(hidden)]
    return shown.with_columns(digest=ids.clear(len(ids)).scatter(hidden, digests))


def _filled_out(batch: _Batch, schema: pa.Schema) -> pa.Table:
    rows = batch.to_arrow() if isinstance(batch, pl.DataFrame) else batch
    columns = [
        rows[field.name] if field.name in rows.column_names else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
