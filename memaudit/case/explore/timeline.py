"""The timeline of a selection, as the API returns it and as Timesketch imports it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import polars as pl

from memaudit.case import stages
from memaudit.case.explore import listings
from memaudit.case.folder import CaseFolder, write_file
from memaudit.case.selecting import opened_for, with_listed_ids
from memaudit.errors import MemauditError
from memaudit.lineage.timeline import ORDER, timeline
from memaudit.plans.select.filters import filtered_out
from memaudit.plans.select.request import Filters, Request
from memaudit.plans.select.selection import select_rows
from memaudit.plans.select.selectors import Members
from memaudit.policy.schema.policy import Policy
from memaudit.reporting.formats import rows as formats
from memaudit.snapshot.reader import Snapshot
from memaudit.text.wording import when

WRITERS = {"csv": formats.csv, "jsonl": formats.json_lines, "json": formats.json_list}
SAYINGS = {
    "fetched": "Fetched",
    "fetched_by": "Fetched by this time",
    "admit": "Written",
    "write": "Write with no decision",
    "reject": "Write refused",
    "quarantine": "Write quarantined",
    "created": "Created",
    "updated": "Updated",
    "recalled": "Loaded",
    "reply": "Reply after a load",
    "tool_call": "Tool call after a load",
    "memory": "Memory written after a load",
    "revoked": "Revoked",
    "deleted": "Deleted",
    "gone_by": "No longer live by this time",
}

_BATCH_ROWS = 30_000
_UNDATED = "Time of the snapshot, since the event has none"


def timeline_of(
    case: CaseFolder,
    request: Request,
    members: Callable[[Snapshot], Members],
    *,
    after: CaseFolder | None,
    output: Path | BinaryIO | None,
    format: str | None,
    limit: int | None,
    show_secrets: bool,
) -> pl.DataFrame:
    """The first `limit` events. `output` gets them all, one batch in memory at a time."""
    if isinstance(output, Path):
        case.check_output(output)
        format = format or output.suffix.lower().lstrip(".")
    if output and format not in WRITERS:
        raise MemauditError("A timeline is written as csv, jsonl or json. Name one with --format.")
    request = with_listed_ids(case, request)
    with ExitStack() as stack:
        later = stack.enter_context(stages.opened(after)) if after else None
        snapshot, policy = stack.enter_context(opened_for(case, request))
        if later:
            _require_later(snapshot, later)
        query = f"{_events(snapshot, request, members(snapshot), policy, later)} ORDER BY {ORDER}"
        if output and format:
            batches = _masked(snapshot, query, show_secrets)
            if format != "json":
                batches = (_for_timesketch(rows, snapshot.manifest.started_at) for rows in batches)
            if isinstance(output, Path):
                write_file(output, WRITERS[format](batches))
            else:
                output.writelines(WRITERS[format](batches))
        first = query if limit is None else f"{query} LIMIT {limit:d}"
        return pl.concat(_masked(snapshot, first, show_secrets))


def _events(
    snapshot: Snapshot,
    request: Request,
    members: Members,
    policy: Policy | None,
    later: Snapshot | None,
) -> str:
    memories, writes, watched = "memories", "writes", "uri NOT NULL"
    code, is_narrowed = "NULL::TEXT", request.filters != Filters()
    if replace(request, filters=Filters(), include_inferred=False) != Request():
        selection = select_rows(snapshot, request, members, policy)
        sources = selection.source_writes
        # That a page was open says too little to put a memory's whole life on show.
        memories = f"(FROM {selection.rows} WHERE code NOT IN ('spared', 'weak_source'))"
        # The writes of a source also tell of rows that were refused, or deleted since.
        others = f"(FROM {sources} WHERE NOT weak AND NOT {is_narrowed})"
        writes = f"""(
            FROM {selection.subset.writes} WHERE memory_id IN (
                SELECT memory_id FROM {memories} UNION (
                    SELECT memory_id FROM {others} WHERE decision = 'admit'
                    EXCEPT SELECT memory_id FROM {selection.subset.memories}))
            UNION FROM writes SEMI JOIN {others} USING (basis, position))"""
        watched = f"body_sha256 IN (SELECT source_sha256 FROM {sources})"
        if request.uris or request.hosts:
            watched += f" OR page_of(uri) IN (SELECT page FROM {sources})"
        writes = snapshot.keep(f"FROM {writes}", "timeline_writes")
        code = f"(SELECT code FROM {selection.rows} s WHERE s.memory_id = e.memory_id)"
    elif is_narrowed:
        # Unlike a plan, a timeline has a use for the rows that are no longer live.
        left_out = filtered_out(snapshot, request.filters)
        memories = (
            f"(FROM memories ANTI JOIN (FROM {left_out} WHERE NOT undated) USING (memory_id))"
        )
        writes = f"(FROM writes SEMI JOIN {memories} USING (memory_id))"
    if is_narrowed:
        watched = "false"
    events = timeline(snapshot, memories, writes, watched=watched, later=later)
    return f"""
        SELECT * FROM (
            SELECT e.*, {code} AS in_plan_as,
                   coalesce(state, if(e.memory_id IS NULL, 'source', 'not stored')) AS state
            FROM {events} e LEFT JOIN (SELECT memory_id, state FROM memories) m USING (memory_id))
        """


def _require_later(snapshot: Snapshot, later: Snapshot) -> None:
    """Every row is absent from a case of another store, and that is no revocation."""
    taken, retaken = snapshot.manifest.started_at, later.manifest.started_at
    if retaken <= taken:
        raise MemauditError(f"--after needs a case taken after this one ({when(taken)}).")
    places = [{store.location for store in each.manifest.stores} for each in (snapshot, later)]
    if set.intersection(*places):
        return
    ours, theirs = (
        each.scan("memories").select("memory_id", "content_sha256") for each in (snapshot, later)
    )
    if ours.join(theirs, on=["memory_id", "content_sha256"]).head(1).collect().is_empty():
        raise MemauditError("--after names a case of another store: they share no path and no row.")


def _masked(snapshot: Snapshot, query: str, show_secrets: bool) -> Iterator[pl.DataFrame]:
    """The first batch is empty, and has the columns."""
    yield listings.masked(snapshot.frame(f"{query.rpartition(' ORDER BY ')[0]} LIMIT 0"), True)
    for rows in snapshot.batches(query, _BATCH_ROWS):
        yield listings.masked(rows, show_secrets)


def _for_timesketch(rows: pl.DataFrame, taken_at: datetime) -> pl.DataFrame:
    """It needs a `message`, a `datetime` and a `timestamp_desc` in every row."""
    saying = pl.col("kind").replace(SAYINGS)
    about = pl.concat_str("tool_name", "uri", "excerpt", separator=" ", ignore_nulls=True)
    return rows.select(
        pl.concat_str(
            pl.format("{} ({})", saying, "grade"),
            pl.format("memory {}", "memory_id"),
            pl.format("user {}", "user_id"),
            about.replace("", None),
            separator=", ",
            ignore_nulls=True,
        ).alias("message"),
        pl.col("at").fill_null(taken_at).dt.to_string("%Y-%m-%dT%H:%M:%S%.6f%:z").alias("datetime"),
        pl.when(pl.col("at").is_null())
        .then(pl.lit(_UNDATED))
        .otherwise(saying)
        .alias("timestamp_desc"),
        pl.format("memaudit:{}", "event").alias("data_type"),
        pl.exclude("at"),
    )
