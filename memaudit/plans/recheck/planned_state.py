"""baseline.parquet: what `recheck` must know of the store as it was planned. It holds no text."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.documents import Document, FormatOne, validate
from memaudit.errors import MemauditError
from memaudit.lineage.clusters import cluster_id_sql
from memaudit.lineage.text_hashes import load_plain
from memaudit.plans.impact import TARGETS
from memaudit.plans.models import Selector
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import INSTANT, INTEGER, TEXT
from memaudit.snapshot.sql import literal, literals
from memaudit.text.columns import mask_column

BASELINE = "baseline.parquet"

_BATCH_ROWS = 400_000  # Masking compiles its pattern anew for each batch.
_SCHEMA = pa.schema(
    {
        "role": TEXT,  # target, other (a live row to be left alone), source or write
        "memory_id": TEXT,
        "digest": TEXT,  # Of a source or a write; or of an id that had to be masked.
        "content_sha256": TEXT,  # Of another row, only the start: enough to know the store by.
        "plain_sha256": TEXT,
        "owner_sha256": TEXT,
        "user_id": TEXT,
        "tenant_id": TEXT,
        "expires_at": INSTANT,
        "writes": INTEGER,
        "last_written_at": INSTANT,
    }
)

OWNER_SHA256 = "sha256(to_json([tenant_id, user_id, kind])::VARCHAR)"

# The admitted writes from a source that `watched` lists. Ids rebuilt from a transcript can shift
# between snapshots, so only a log's are part of a write's digest.
_WATCHED_WRITES = """(
    SELECT *, sha256(to_json([source_sha256, source_uri, if(basis = 'log', memory_id, NULL),
                              if(basis = 'log', stored_sha256, NULL)])::VARCHAR) AS digest
    FROM {writes}
    WHERE decision = 'admit' AND ({tests})
)"""
_SPELLINGS = {
    "sha256": ["source_sha256"],
    "uri": ["page || '?'", "page || '?' || query_of(source_uri)"],
    "host": ["host"],
}

# `select_rows` leaves `alike` behind. No row outside it can have the text of a target.
_MAY_HAVE_TARGET_TEXT = "SELECT memory_id, text FROM alike WHERE state <> 'revoked'"

_TARGETS = f"""
SELECT 'target' AS role, memory_id, content_sha256, plain_sha256, {OWNER_SHA256} AS owner_sha256,
       user_id, tenant_id, expires_at
FROM {TARGETS} LEFT JOIN plain_rows USING (memory_id)
"""

# Another row keeps its hash only if it has a target's text: it is then a copy, not a return.
_OTHERS = f"""
SELECT 'other' AS role, memory_id, left(content_sha256, 4) AS content_sha256, plain_sha256,
       expires_at
FROM memories ANTI JOIN {TARGETS} USING (memory_id)
LEFT JOIN (
    FROM plain_rows WHERE plain_sha256 IN (
        SELECT plain_sha256 FROM plain_rows SEMI JOIN {TARGETS} USING (memory_id)
    )
) USING (memory_id)
WHERE state = 'live'
"""


class Header(Document):
    """Kept in the file's metadata. `watches` names the kinds of source that the plan goes by."""

    format: FormatOne = 1
    plan_id: str
    systems: list[str]
    watches: list[str]


def watched_writes(kinds: Sequence[str], writes: str = "write_sources") -> str:
    tests = [
        f"sha256('{kind}:' || {spelling}) IN (SELECT digest FROM watched)"
        for kind, spellings in _SPELLINGS.items()
        if kind in kinds
        for spelling in spellings
    ]
    return _WATCHED_WRITES.format(writes=writes, tests=" OR ".join(tests) or "false")


def write_baseline(
    snapshot: Snapshot, plan_id: str, selectors: Sequence[Selector], path: Path
) -> None:
    """Needs the tables that selecting leaves behind, and `selectors` unmasked."""
    watches = _load_watched(snapshot, selectors)
    systems = sorted({store.system for store in snapshot.manifest.stores})
    header = Header(plan_id=plan_id, systems=systems, watches=watches)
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
        for rows in _batches(snapshot, selectors, watches):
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


def _batches(
    snapshot: Snapshot, selectors: Sequence[Selector], watches: Sequence[str]
) -> Iterator[pl.DataFrame]:
    load_plain(snapshot, "plain_rows", _MAY_HAVE_TARGET_TEXT)
    for query in (_TARGETS, _OTHERS):
        yield from map(_masked, snapshot.batches(query, _BATCH_ROWS))
    snapshot.db.execute("DROP TABLE plain_rows")
    yield from snapshot.batches("SELECT 'source' AS role, digest FROM watched", _BATCH_ROWS)
    # Selected by their hash, the hits are all the writes that have it.
    writes = "hits" if all(each.kind == "source" for each in selectors) else "write_sources"
    yield from snapshot.batches(
        f"""
        SELECT 'write' AS role, digest, count(*) AS writes, max(written_at) AS last_written_at
        FROM {watched_writes(watches, writes)} GROUP BY digest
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


def _filled_out(rows: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    columns = [
        rows[field.name].to_arrow() if field.name in rows else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def _load_watched(snapshot: Snapshot, selectors: Sequence[Selector]) -> list[str]:
    """Every selected hash; and a URI or a host only where the plan selected by it."""

    def given(kind: str) -> str:
        return f"(SELECT unnest({literals(each.value for each in selectors if each.kind == kind)}))"

    sources = [
        "SELECT 'sha256', source_sha256 FROM hits",
        f"SELECT 'uri', page_of(uri) || '?' || query_of(uri) FROM {given('uri')} t(uri)",
        f"SELECT 'host', host FROM {given('host')} t(host)",
    ]
    kinds = {each.kind for each in selectors}
    for kind, column, end in (("uri", "page", "?"), ("host", "host", "")):
        if "cluster" in kinds:
            sources.append(
                f"SELECT '{kind}', {column} || {literal(end)} FROM hits "
                f"WHERE {cluster_id_sql(kind)} IN {given('cluster')}"
            )
        if "rule" in kinds:
            sources.append(
                f"SELECT '{kind}', subject || {literal(end)} FROM findings "
                f"WHERE subject_kind = '{kind}' AND rule_id IN {given('rule')} AND NOT suppressed"
            )
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE watched AS SELECT kind, sha256(kind || ':' || value) AS digest
        FROM ({" UNION ".join(sources)}) t(kind, value) WHERE value NOT NULL
        """
    )
    return snapshot.frame("SELECT DISTINCT kind FROM watched ORDER BY 1").to_series().to_list()
