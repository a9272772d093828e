"""The entries that a baseline's log had and this one lacks, and whether retention explains them.

Gaps in the log's numbering prove nothing, since a transaction that rolls back leaves one.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import pyarrow as pa

from memaudit.documents import Document
from memaudit.lineage.boundary.log_progress import LogMark
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import INSTANT, INTEGER, TEXT
from memaudit.snapshot.sql import literal
from memaudit.store.write_log import ERASED_MARK, QUARANTINE

# A `cause` is young, needed or picked, none of which retention does; or retention; or unknown.
_REMOVED = pa.schema({"first_at": INSTANT, "last_at": INSTANT, "entries": INTEGER, "cause": TEXT})
_SPANS = pa.schema({"first_at": INSTANT, "last_at": INSTANT, "entries": INTEGER})
_IDENTITY = (
    *("write_id", "written_at", "decision", "subject_user_id"),
    *("candidate_sha256", "stored_sha256"),
)
# Retention never takes an entry that has no time, so it counts as ever young.
_UNDATED = datetime(9000, 1, 1, tzinfo=UTC)
_AT = f"coalesce(written_at, {literal(_UNDATED.isoformat())}::TIMESTAMPTZ)"
_LOG = "writes WHERE basis = 'log'"
_IS_ERASED = f"operation = {literal(ERASED_MARK)}"
_DAYS_TALLIED = 2_000

# Hashes of what keeps an entry from retention: see `is_expired` in the retrofit's SQL.
_HOLDS = f"""
SELECT hash(memory_id) FROM memories UNION ALL
SELECT hash(parent_id) FROM derivations WHERE parent_id NOT NULL UNION ALL
SELECT hash('write', regexp_extract(locator, ' write (.*)$', 1)) FROM residue
WHERE place = {literal(QUARANTINE)}
"""


class Span(Document):
    """So many `entries` were written from `first_at` to `last_at`."""

    first_at: datetime
    last_at: datetime
    entries: int


class Purge(NamedTuple):
    """What retention and an erasure may do to this log."""

    surely_before: datetime  # It may take entries older than this,
    perhaps_before: datetime  # and, if the policy gives no TTL, perhaps those older than this.
    takes_named: bool  # False where its SQL cannot tell that an entry's memory is gone.
    erasure_deletes: bool  # In a log that has no column for an erasure's mark.


def tally_log(snapshot: Snapshot) -> list[Span]:
    """A span a day, for a baseline that is kept without its snapshot. Far times go by the year."""
    rows = snapshot.rows(
        f"""
        SELECT min("at") AS first_at, max("at") AS last_at, count(*) AS entries FROM (
            SELECT {_AT} AS "at", epoch_us("at") // 86400000000 AS day FROM {_LOG})
        GROUP BY if(abs(day - $today) < {_DAYS_TALLIED}, day, day // 365 * 365) ORDER BY 1
        """,
        today=int(snapshot.manifest.started_at.timestamp() // 86_400),
    )
    return [Span(**row) for row in rows]


def spans_of(snapshot: Snapshot, mark: LogMark, first_at: datetime | None) -> list[Span]:
    """For a baseline with no tally. Its count has the undated and future entries, its times not."""
    if not (mark.last_entry and first_at):
        return [Span(first_at=_UNDATED, last_at=_UNDATED, entries=mark.entries)]
    outside = snapshot.value(
        f"SELECT count(*) FROM {_LOG} AND {_AT} > $taken", taken=snapshot.manifest.finished_at
    )
    return [Span(first_at=first_at, last_at=mark.last_entry, entries=mark.entries - outside)]


def entries_of(earlier: Snapshot, now: Manifest) -> pa.Table:
    """The log of the `earlier` snapshot as hashes, to be compared with one taken `now`."""
    return earlier.db.sql(
        f"""
        SELECT {_identity(earlier.manifest, now)} AS identity, {_AT} AS "at",
               if(memory_id IS NULL, NULL, hash(memory_id)) AS memory,
               hash('write', write_id) AS write, hash(subject_user_id) AS subject,
               hash(regexp_replace(locator, '\\d+$', '')) AS log,
               (memory IN ({_HOLDS}) OR write IN ({_HOLDS})) IS true AS was_held
        FROM {_LOG}
        """
    ).to_arrow_table()


def compare_entries(
    snapshot: Snapshot, earlier: Manifest, entries: pa.Table, purge: Purge
) -> Relation:
    """Retention takes every old entry that nothing holds, so it leaves no older one behind."""
    with snapshot.temporary(entries, "earlier_entries") as then:
        return snapshot.keep(
            f"""
            WITH present AS (
                SELECT {_identity(earlier, snapshot.manifest)} AS identity, count(*) AS copies
                FROM {_LOG} GROUP BY 1
            ), compared AS MATERIALIZED (
                SELECT *, row_number() OVER (PARTITION BY identity ORDER BY was_held DESC)
                          > coalesce(copies, 0) AS is_gone
                FROM {then} LEFT JOIN present USING (identity)
            ), erased AS (
                -- An erasure blanks an entry, and keeps its time.
                SELECT {_AT} AS "at", count(*) AS blanked FROM {_LOG} AND {_IS_ERASED}
                AND {_identity(earlier, snapshot.manifest)} NOT IN (SELECT identity FROM {then})
                GROUP BY 1
            ), holds AS MATERIALIZED ({_HOLDS}), judged AS MATERIALIZED (
                -- A row that came later under the same id did not hold the entry at the purge.
                SELECT *, was_held AND (memory IN (FROM holds) OR write IN (FROM holds)) IS true
                          AS is_held
                FROM compared WHERE is_gone OR NOT was_held
            ), gone AS (
                FROM (FROM judged WHERE is_gone) LEFT JOIN erased USING ("at")
                QUALIFY row_number() OVER (PARTITION BY "at" ORDER BY is_held)
                        > coalesce(blanked, 0)
            ), spared AS (
                SELECT log, min("at") AS oldest FROM judged
                WHERE NOT is_gone AND ($takes_named OR memory IS NULL)
                  AND (memory IN (FROM holds) OR write IN (FROM holds)) IS NOT true
                GROUP BY log
            )
            SELECT min("at") AS first_at, max("at") AS last_at, count(*) AS entries, CASE
                WHEN $erasure_deletes AND subject <> hash(NULL) AND subject NOT IN (
                    SELECT hash(user_id) FROM memories
                    UNION SELECT hash(subject_user_id) FROM writes) THEN 'unknown'
                WHEN "at" >= $perhaps_before THEN 'young'
                WHEN is_held THEN 'needed'
                WHEN "at" > oldest THEN 'picked'
                WHEN "at" < $surely_before THEN 'retention' ELSE 'unknown' END AS cause
            FROM gone LEFT JOIN spared USING (log) GROUP BY cause
            """,
            "removed",
            **purge._asdict(),
        )


def compare_counts(snapshot: Snapshot, spans: Sequence[Span], purge: Purge) -> Relation:
    """Counts cannot show which entries went, so the loss of old ones is seldom explained."""
    earlier = pa.Table.from_pylist([span.model_dump() for span in spans], _SPANS)
    with snapshot.temporary(earlier, "spans") as then:
        return snapshot.keep(
            f"""
            WITH present AS (
                SELECT first_at, count(*) AS left_over
                FROM (SELECT {_AT} AS "at" FROM {_LOG}) ASOF JOIN {then} ON "at" >= first_at
                WHERE "at" <= last_at GROUP BY first_at
            ), spared AS (
                -- Nothing ever held a rejection that names no memory.
                SELECT min(written_at) AS oldest FROM {_LOG} AND decision = 'reject'
                AND memory_id IS NULL AND ({_IS_ERASED}) IS NOT true
            )
            SELECT first_at, last_at, entries - coalesce(left_over, 0) AS entries, CASE
                WHEN $erasure_deletes AND EXISTS (FROM {_LOG}) THEN 'unknown'
                WHEN first_at >= $perhaps_before THEN 'young'
                WHEN first_at > oldest THEN 'picked' ELSE 'unknown' END AS cause
            FROM {then} LEFT JOIN present USING (first_at), spared
            WHERE entries > coalesce(left_over, 0)
            """,
            "removed",
            perhaps_before=purge.perhaps_before,
            erasure_deletes=purge.erasure_deletes,
        )


def expose_removed(snapshot: Snapshot, removed: Relation | None) -> None:
    """Create `removed_entries`. Entries that could not be read may be the missing ones."""
    if removed is None:
        snapshot.load("removed_entries", _REMOVED.empty_table())
        return
    undated = literal(_UNDATED.isoformat())
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE removed_entries AS
        SELECT nullif(first_at, {undated}) AS first_at, nullif(last_at, {undated}) AS last_at,
               entries, if(sum(entries) FILTER (cause <> 'retention') OVER () <= (
                   SELECT count(*) FROM problems WHERE table_name = 'writes' AND effect = 'lost'
               ), 'unknown', cause) AS cause
        FROM {removed}
        """
    )


def _identity(then: Manifest, now: Manifest) -> str:
    """SQL for a hash of the columns that both snapshots have, and read alike."""
    columns = [
        name
        for name in _IDENTITY
        if then.supplies("writes", name)
        and now.supplies("writes", name)
        and (name != "written_at" or then.assumed_timezone == now.assumed_timezone)
    ]
    return f"hash({', '.join(['0', *columns])})"
