"""Which conversations loaded a memory after it was written."""

from datetime import datetime

from memaudit.lineage.trace.models import Exposure, Load, Memory, Write
from memaudit.snapshot.reader import Snapshot
from memaudit.text.wording import counted, duration, when

LOADS_LISTED = 200

_LOADS = """
WITH loads AS (
    SELECT *, coalesce(recalled_at < $since::TIMESTAMPTZ, false) AS is_earlier,
           coalesce(session_id = $writer::TEXT, false) AS is_own
    FROM recalls WHERE memory_id = $id
), later AS (FROM loads WHERE NOT is_earlier AND NOT is_own)
"""
_TOTALS = """
SELECT count(DISTINCT session_id) AS conversations, count(*) AS loads,
       min(recalled_at) AS first_loaded_at, max(recalled_at) AS last_loaded_at,
       (SELECT count(*) FROM loads WHERE is_earlier) AS earlier,
       (SELECT count(*) FROM loads WHERE is_own AND NOT is_earlier) AS own
FROM later
"""
_SESSIONS = f"""
SELECT session_id, min(recalled_at) AS first_at, max(recalled_at) AS last_at, count(*) AS loads
FROM later GROUP BY session_id ORDER BY first_at NULLS LAST, session_id LIMIT {LOADS_LISTED}
"""


def exposure(snapshot: Snapshot, memory: Memory, writes: list[Write]) -> Exposure:
    stored = [write for write in writes if write.decision == "admit"]
    # Writing the same text again must not hide the loads in between.
    first = next(
        (w for w in stored if w.is_current or w.stored_sha256 == (memory.content_sha256 or "")),
        None,
    )
    written_at = first.written_at if first and first.grade != "inferred" else None
    inserted_at = (first and first.written_at) or memory.created_at or memory.updated_at
    # A file is loaded before it is committed too, and a row's own time may be of any version.
    since = written_at if first and first.basis != "git" else None
    given = {"id": memory.memory_id, "since": since, "writer": first and first.session_id}
    totals = snapshot.row(_LOADS + _TOTALS, **given)
    earlier, own = totals.pop("earlier"), totals.pop("own")
    dormant = _seconds_between(inserted_at, totals["first_loaded_at"])
    sentences = [_loaded(dormant, **totals) if totals["loads"] else _no_record(snapshot)]
    if earlier:
        sentences.append(f"Left out: {counted(earlier, 'load')} from before this write.")
    if own:
        sentences.append(f"Left out: {counted(own, 'load')} by the conversation that wrote it.")
    if totals["loads"] and first is None:
        sentences.append("Whether it had this text at each load is not recorded.")
    return Exposure(
        grade="recorded" if totals["loads"] else "unknown",
        answer=" ".join(sentences),
        inserted_at=inserted_at,
        inserted_grade="recorded" if written_at else "inferred" if inserted_at else "unknown",
        dormant_seconds=dormant,
        sessions=[Load(**row) for row in snapshot.rows(_LOADS + _SESSIONS, **given)],
        **totals,
    )


def _seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end and end >= start else None


def _loaded(
    dormant: float | None,
    conversations: int,
    loads: int,
    first_loaded_at: datetime | None,
    last_loaded_at: datetime | None,
) -> str:
    by = f", by {counted(conversations, 'conversation')}" if conversations else ""
    sentence = f"Loaded {counted(loads, 'time')}{by}"
    if dormant is not None:
        sentence += f", first {duration(dormant)} after it was written"
    if last_loaded_at != first_loaded_at:
        sentence += f", last at {when(last_loaded_at)}"
    return f"{sentence}."


def _no_record(snapshot: Snapshot) -> str:
    if snapshot.manifest.rows("recalls"):
        return "No later load is on record. The records may not cover every conversation."
    return "The snapshot has no record of what was loaded. Supply transcripts or --recalls."
