"""`lineage_from`, and which memories the write log covers."""

from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from memaudit.documents import Document
from memaudit.lineage.boundary.changepoints import ROUTINE_SHARE, first_routine_run
from memaudit.lineage.views import materialise_provenance
from memaudit.snapshot.homes import homes
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals

Coverage = Literal["attributed", "legacy", "gap", "undated"]

OUTAGE_ROWS = 3
OUTAGES_LISTED = 50
TIMELINE_BUCKETS = 90
# A declared boundary agrees with the computed one within this span.
_TOLERANCE = timedelta(days=1)

# A row first logged long after its creation is an old row that was updated: it shows that logging
# was off then, and on later.
_EVENTS = """
WITH events AS (
    SELECT least(created_at, first_logged_at) AS "at", true AS logged FROM provenance
    WHERE logged AND coalesce(first_logged_at <= created_at + INTERVAL 24 HOURS, true)
    UNION ALL
    SELECT unnest([created_at, first_logged_at]), unnest([false, true]) FROM provenance
    WHERE first_logged_at > created_at + INTERVAL 24 HOURS
    UNION ALL
    SELECT created_at, false FROM provenance WHERE NOT logged AND {could_be_logged}
)
SELECT epoch_us("at") * 2 + logged::INT FROM events WHERE "at" IS NOT NULL
"""


class Classes(Document):
    attributed: int = 0
    legacy: int = 0
    gap: int = 0
    undated: int = 0


class Bucket(Classes):
    start: datetime


class Outage(Document):
    """Unlogged writes in a row after the boundary. It is `ongoing` if none was logged since."""

    start: datetime
    end: datetime
    rows: int
    ongoing: bool


class Boundary(Document):
    first_logged_write: datetime | None
    last_logged_write: datetime | None
    lineage_from: datetime | None
    basis: Literal["computed", "flag", "store", "none"]
    computed: datetime | None
    explanation: str
    warnings: list[str]
    classes: Classes
    outage_count: int
    outages: list[Outage]
    bucket_seconds: int
    timeline: list[Bucket]


def find_boundary(snapshot: Snapshot, declared: datetime | None = None) -> Boundary:
    """Also defines the `coverage` view for this boundary."""
    materialise_provenance(snapshot)
    events = _events(snapshot)
    computed = compute_boundary(events)
    basis: Literal["computed", "flag", "store", "none"] = "flag"
    if declared is None:
        declared = snapshot.value("SELECT min(lineage_from) FROM declared")
        basis = "store" if declared else "computed" if computed else "none"
    lineage_from = declared or computed
    define_coverage(snapshot, lineage_from)
    first, last, entries = snapshot.row(
        "SELECT min(written_at), max(written_at), count(*) FROM writes WHERE basis = 'log'"
    ).values()
    since = (
        events.slice(int((events["at"] < lineage_from).sum())) if lineage_from else events.clear()
    )
    outages = _outages(_runs(since))
    warnings = _disagreement(snapshot, declared, computed) if declared else []
    longest = outages.top_k(OUTAGES_LISTED, by=["rows", "start"]).sort("start")
    bucket_seconds, timeline = _timeline(snapshot)
    without_log = _ONLY_HISTORY if snapshot.manifest.rows("writes") else _NO_LOG
    if snapshot.manifest.rows("links"):
        without_log = _ONLY_CONVERSATIONS
    return Boundary(
        first_logged_write=first,
        last_logged_write=last,
        lineage_from=lineage_from,
        basis=basis,
        computed=computed,
        explanation=_EXPLANATIONS[basis] if entries or declared else without_log,
        warnings=warnings + _shortfall(since, outages),
        classes=Classes(**dict(snapshot.frame(_COUNT_CLASSES).iter_rows())),
        outage_count=len(outages),
        outages=[Outage(**row) for row in longest.to_dicts()],
        bucket_seconds=bucket_seconds,
        timeline=timeline,
    )


def define_coverage(snapshot: Snapshot, lineage_from: datetime | None) -> None:
    instant = f"'{lineage_from.isoformat()}'" if lineage_from else "NULL"
    snapshot.db.execute(f"CREATE OR REPLACE MACRO lineage_from() AS {instant}::TIMESTAMPTZ")
    snapshot.define(
        "coverage",
        f"""
        SELECT *, CASE WHEN logged THEN 'attributed'
                       WHEN created_at IS NULL THEN 'undated'
                       WHEN created_at >= lineage_from() AND {_could_be_logged(snapshot)} THEN 'gap'
                       ELSE 'legacy' END AS class
        FROM provenance
        """,
    )


def _could_be_logged(snapshot: Snapshot) -> str:
    """SQL for a row of `provenance`. A log has no gap where it lacks another system's memories."""
    manifest = snapshot.manifest
    systems = {store.location: store.system for store in manifest.stores}
    if len(set(systems.values())) < 2:
        return "true"
    logged = snapshot.frame(
        "SELECT DISTINCT container FROM memories "
        "SEMI JOIN (FROM writes WHERE basis = 'log') USING (memory_id)"
    )["container"]
    system_of = {container: systems[location] for container, location in homes(manifest).rows()}
    logging = {system_of.get(container) for container in logged}
    apart = [container for container, system in system_of.items() if system not in logging]
    if not (apart and logging) or None in logging:
        return "true"
    rows = f"SELECT memory_id FROM memories WHERE list_contains({literals(apart)}, container)"
    return f"memory_id NOT IN ({rows})"


_COUNT_CLASSES = "SELECT class, count(*) FROM coverage GROUP BY class"
_NO_LOG = "The store has no write log, so no memory has a recorded origin."
_ONLY_HISTORY = "The store has no write log. Its history may still show where a memory came from."
_ONLY_CONVERSATIONS = "The store has no write log. Origins are rebuilt from its conversations."
_EXPLANATIONS = {
    "computed": "Inferred from the share of logged writes over time.",
    "flag": "Declared with --lineage-from.",
    "store": "Declared in the store.",
    "none": "The log has entries, but at no time did it cover writes as a rule.",
}


def _events(snapshot: Snapshot) -> pl.DataFrame:
    """Sorted as one number each, which takes a fraction of the memory that two columns would."""
    packed = (
        snapshot.frame(_EVENTS.format(could_be_logged=_could_be_logged(snapshot)))
        .to_series()
        .sort()
    )
    return pl.DataFrame(
        {"at": (packed // 2).cast(pl.Datetime("us", "UTC")), "logged": packed % 2 == 1}
    )


def _runs(events: pl.DataFrame) -> pl.DataFrame:
    """Writes in order of time, with consecutive logged or unlogged ones as one row."""
    runs = events["logged"].rle().struct.unnest().select(logged="value", writes="len")
    ends = runs["writes"].cum_sum()
    return runs.with_row_index("run").with_columns(
        start=events["at"].gather(ends - runs["writes"]), end=events["at"].gather(ends - 1)
    )


def compute_boundary(events: pl.DataFrame) -> datetime | None:
    """From writes in order of time, each with `at` and `logged`."""
    runs = _runs(events)
    index = first_routine_run(runs)
    if index is None:
        return None
    first_logged: datetime = runs["start"][index]
    if not runs["logged"][:index].any():
        return first_logged
    # A gradual rollout ended somewhere between its last miss and the next logged write.
    last_missed: datetime = runs["end"][index - 1]
    return first_logged - (first_logged - last_missed) // 2


def _outages(runs: pl.DataFrame) -> pl.DataFrame:
    return (
        runs.with_columns(ongoing=pl.col("run") == pl.col("run").max())
        .filter(~pl.col("logged"), pl.col("writes") >= OUTAGE_ROWS)
        .select("start", "end", "ongoing", rows="writes")
    )


def _shortfall(since: pl.DataFrame, outages: pl.DataFrame) -> list[str]:
    """A boundary alone would suggest that all has been well since."""
    warnings = [
        f"The log has gone silent: no write since {start:%Y-%m-%d %H:%M} UTC is in it."
        for start in outages.filter("ongoing")["start"]
    ]
    logged = since["logged"].sum()
    if logged < ROUTINE_SHARE * len(since):
        warnings.append(f"Only {logged:,} of {len(since):,} writes since lineage_from are logged.")
    return warnings


def _disagreement(snapshot: Snapshot, declared: datetime, computed: datetime | None) -> list[str]:
    if computed is None:
        return [
            "The log does not bear out the declared boundary: it never covers writes as a rule."
        ]
    between = snapshot.value(
        "SELECT count(*) FROM provenance WHERE NOT logged AND created_at >= $a AND created_at < $b",
        a=min(declared, computed),
        b=max(declared, computed),
    )
    hides_gaps = declared > computed and between
    if abs(declared - computed) <= _TOLERANCE and not hides_gaps:
        return []
    effect = "gaps rather than legacy" if declared < computed else "legacy rather than gaps"
    return [
        f"The log suggests {computed:%Y-%m-%d %H:%M} UTC, not the declared "
        f"{declared:%Y-%m-%d %H:%M} UTC. Unlogged rows that thus count as {effect}: {between:,}."
    ]


def _timeline(snapshot: Snapshot) -> tuple[int, list[Bucket]]:
    first, last = snapshot.row("SELECT min(created_at), max(created_at) FROM provenance").values()
    if first is None:
        return 0, []
    width = bucket_width(last - first)
    counts = ", ".join(f"count_if(class = '{name}') AS {name}" for name in Classes.model_fields)
    rows = snapshot.rows(
        f"""
        SELECT to_timestamp(floor(epoch(created_at) / $width) * $width) AS start, {counts}
        FROM coverage WHERE created_at IS NOT NULL GROUP BY start ORDER BY start
        """,
        width=width,
    )
    return width, [Bucket(**row) for row in rows]


def bucket_width(span: timedelta) -> int:
    """Seconds in a bar of a chart over `span`: whole minutes, hours or days."""
    needed = span.total_seconds() / TIMELINE_BUCKETS
    unit = 86_400 if needed > 21_600 else 3_600 if needed > 900 else 60
    return (int(needed // unit) + 1) * unit
