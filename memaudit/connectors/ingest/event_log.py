"""Collects the events of every conversation record, and merges them into one order."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.records import encodable
from memaudit.snapshot import sql

_BATCH_ROWS, _BATCH_BYTES = 20_000, 32 * 2**20
_TEXTS = (
    "session_id",
    "locator",
    "user_id",
    "tenant_id",
    "tool_name",
    "tool_call_id",
    "parent_call_id",
    "uri",
    "key",
)
_COLUMNS: dict[str, Any] = dict.fromkeys(Event._fields, pl.String) | {
    "at": pl.Datetime("us", "UTC"),
    "order": pl.Int64,
    "is_echo": pl.Boolean,
    "write_ids": pl.List(pl.String),
}

# A step is the nth time that a session had this body. Two records may both hold it.
_STEPS = """
CREATE TABLE steps AS
WITH kept AS (
    SELECT *, row_number() OVER (PARTITION BY record, session_id ORDER BY "order", arrival) AS place
    FROM (
        FROM raw QUALIFY key IS NULL OR row_number() OVER (
            PARTITION BY record, session_id, kind, key ORDER BY "order", arrival
        ) = 1
    )
)
SELECT *, row_number() OVER (PARTITION BY record, session_id, kind, body ORDER BY place) AS nth
FROM kept
"""
# The record with most of a session gives the order. What only another has goes after the last
# step that the two have in common.
_MERGED = """
CREATE TABLE merged AS
WITH ranks AS (
    SELECT record, session_id, row_number() OVER (
        PARTITION BY session_id ORDER BY count(*) FILTER (kind <> 'state') DESC, record
    ) AS rank
    FROM steps GROUP BY record, session_id
), shared AS (
    SELECT steps.*, rank, min(rank) OVER same AS first_rank,
           min(if(rank = 1, place, NULL)) OVER same AS main_place,
           min("at") OVER same AS any_at, min(uri) OVER same AS any_uri
    FROM steps JOIN ranks USING (record, session_id)
    WINDOW same AS (PARTITION BY session_id, kind, body, nth)
), placed AS (
    SELECT * REPLACE (coalesce("at", any_at) AS "at", coalesce(uri, any_uri) AS uri),
           max(main_place) OVER (PARTITION BY record, session_id ORDER BY place) AS after,
           min(main_place) OVER (PARTITION BY record, session_id) AS first_shared
    FROM shared
), owners AS (
    SELECT session_id, arg_min(user_id, arrival) AS owner, arg_min(tenant_id, arrival) AS tenant
    FROM steps GROUP BY session_id
)
SELECT session_id, coalesce(user_id, owner) AS user_id, coalesce(tenant_id, tenant) AS tenant_id,
       row_number() OVER ordered AS sequence, count_if(kind = 'user') OVER ordered AS turn_index,
       "at", kind, tool_name, tool_call_id, uri, body AS body_sha256, locator, is_echo, write_ids,
       parent_call_id
FROM placed JOIN owners USING (session_id) WHERE rank = first_rank
WINDOW ordered AS (
    PARTITION BY session_id ORDER BY coalesce(after, first_shared - 1) NULLS LAST, rank, place
    ROWS UNBOUNDED PRECEDING
)
"""
_WITH_CALLS = """
SELECT e.* REPLACE (
    coalesce(e.tool_name, call.tool_name) AS tool_name, coalesce(e.uri, call.uri) AS uri,
    e.turn_index::BIGINT AS turn_index
)
FROM merged e ASOF LEFT JOIN (FROM merged WHERE kind = 'tool_call') call
  ON e.session_id = call.session_id AND e.sequence > call.sequence
 AND if(e.kind = 'tool_result', coalesce(e.tool_call_id, e.tool_name, ''), NULL)
     = coalesce(call.tool_call_id, call.tool_name, '')
ORDER BY e.session_id, e.sequence
"""


class EventLog:
    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "events"
        self._parts: list[Path] = []
        self._records = self._arrivals = 0
        self._bodies: set[bytes] = set()

    def add(self, events: Iterable[Event]) -> Iterator[pl.DataFrame]:
        """Take all the events of one record. Yields the new bodies, as rows of `payloads`."""
        self._records += 1
        record = self._records
        rows: list[Event] = []
        digests: list[str] = []
        bodies: dict[str, bytes] = {}
        size = 0
        for event in events:
            body = event.body.encode(errors="backslashreplace")
            digest = hashlib.sha256(body).digest()
            rows.append(event)
            digests.append(digest.hex())
            if digest not in self._bodies:
                self._bodies.add(digest)
                bodies[digests[-1]] = body
            size += len(body)
            if len(rows) >= _BATCH_ROWS or size >= _BATCH_BYTES:
                yield self._spool(record, rows, digests, bodies)
                rows, digests, bodies, size = [], [], {}, 0
        if rows:
            yield self._spool(record, rows, digests, bodies)

    def merged(self) -> Iterator[pl.DataFrame]:
        if not self._parts:
            return
        with sql.connect(budgeted=True) as db:
            db.execute(f"SET temp_directory = {sql.literal(str(self._folder / 'spill'))}")
            db.execute(f"CREATE VIEW raw AS FROM {sql.read_parquet(self._parts)}")
            db.execute(f"{_STEPS}; {_MERGED}")
            for batch in db.sql(_WITH_CALLS).to_arrow_reader(_BATCH_ROWS):
                yield pl.DataFrame(batch)

    def _spool(
        self, record: int, rows: list[Event], digests: list[str], bodies: dict[str, bytes]
    ) -> pl.DataFrame:
        columns = dict(zip(Event._fields, map(list, zip(*rows, strict=True)), strict=True))
        columns["body"] = digests
        for name in _TEXTS:
            if not "".join(filter(None, columns[name])).isascii():
                columns[name] = list(map(encodable, columns[name]))
        frame = pl.DataFrame(columns, schema=_COLUMNS).with_row_index("arrival", self._arrivals)
        self._arrivals += len(frame)
        self._folder.mkdir(exist_ok=True)
        self._parts.append(self._folder / f"{len(self._parts)}.parquet")
        frame.with_columns(record=record).write_parquet(self._parts[-1], compression="lz4")
        payloads = {"source_sha256": list(bodies), "body": list(bodies.values())}
        return pl.DataFrame(payloads, {"source_sha256": pl.String, "body": pl.Binary})
