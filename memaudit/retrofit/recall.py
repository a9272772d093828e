"""Replays recorded retrievals against a plan, to see how many would still find a memory."""

from memaudit.retrofit.options_models import HitRate, Retrieval
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.wording import counted

# A transcript does not number its retrievals. The rows of one share a session and a time.
_RECALLS = """(
    SELECT r.*, m.state FROM recalls r LEFT JOIN memories m USING (memory_id)
    WHERE r.retrieval NOT NULL OR r.session_id NOT NULL OR r.recalled_at NOT NULL
)"""

_RECORDS = f"""
SELECT count(*) AS usable, count(*) FILTER (recalled_at IS NULL AND retrieval IS NULL) AS untimed,
       count(memory_id) FILTER (state IS NULL) AS unknown, count(*) FILTER (state = 'live') AS live
FROM {_RECALLS}
"""

_HITS = f"""
SELECT count(*) AS retrievals, count(*) FILTER (live > 0) AS hits_before,
       count(*) FILTER (live > revoked) AS hits_after,
       count(*) FILTER (live > revoked AND revoked > 0) AS thinned
FROM (
    SELECT count(*) FILTER (state = 'live') AS live,
           count(*) FILTER (state = 'live' AND memory_id IN (SELECT memory_id FROM {{targets}}))
               AS revoked
    FROM {_RECALLS} GROUP BY retrieval, session_id, recalled_at
)
"""

_LIMITS = [
    "A retrieval is one recall record, empty or not. It is a hit if at least one of its memories "
    "is live: in this snapshot, and then after the plan.",
    "No search is run again: a real one might return other rows in place of the revoked ones. "
    "A hit does not show that the memory was useful.",
]


def describe_records(snapshot: Snapshot) -> Retrieval:
    """Whether the recall records can bear a measure, and with what limits."""
    recorded = snapshot.manifest.rows("recalls")
    if not recorded:
        return _not_measured("The case has no recall records. Snapshot it with --recalls FILE.")
    usable, untimed, unknown, live = snapshot.row(_RECORDS).values()
    if not usable:
        return _not_measured("No recall record has a session or a time to tell retrievals apart.")
    if not live:
        return _not_measured("No recall record names a live memory. Check that the ids match.")
    unreadable = snapshot.value(
        "SELECT count(*) FROM problems WHERE table_name = 'recalls' AND effect = 'lost'"
    )
    doubts = (
        (untimed, "Recalls with no time, taken as one retrieval for each session"),
        (recorded - usable, "Recalls with neither session nor time, left out"),
        (unknown, "Recalls of an id that is not in the snapshot, taken as not live"),
    )
    notes = [f"{what}: {number:,}." for number, what in doubts if number]
    notes += [f"{counted(unreadable, 'recall record')} could not be read."] if unreadable else []
    return Retrieval(status="measured", notes=_LIMITS + notes)


def hit_rate(snapshot: Snapshot, targets: Relation) -> HitRate:
    """Needs records that `describe_records` accepts."""
    counts = snapshot.row(_HITS.format(targets=targets))
    total, before, after = counts["retrievals"], counts["hits_before"], counts["hits_after"]
    return HitRate(
        **counts, before=before / total, after=after / total, change=(after - before) / total
    )


def _not_measured(reason: str) -> Retrieval:
    return Retrieval(status="not measured", notes=[reason])
