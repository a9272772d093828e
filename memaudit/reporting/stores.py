"""Each store's share of a case that has several: its memories, their coverage and findings."""

from memaudit.documents import Document
from memaudit.lineage.views import exists
from memaudit.policy.schema.rule import SEVERITIES, Severity
from memaudit.snapshot.homes import homes, is_in
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.mask import mask
from memaudit.text.urls import short_names

_UNPLACED = "Not tied to one store"

# A finding on a source or a claim is counted once for each store that has a memory of it.
_SHARES = f"""
WITH placed AS (
    SELECT memory_id, user_id, state, location FROM memories LEFT JOIN {{homes}} USING (container)
), reached AS (
    SELECT finding_id, severity, memory_id FROM (FROM findings WHERE NOT suppressed) JOIN (
        SELECT 'memory' AS subject_kind, memory_id AS subject, memory_id FROM memories
        UNION ALL
        SELECT unnest(['source', 'uri', 'host']), unnest([source_sha256, page, host]), memory_id
        FROM write_sources WHERE decision = 'admit' AND NOT weak
        {{claims}}
    ) USING (subject_kind, subject)
)
FROM (
    SELECT location, count(*) AS memories, count(*) FILTER (state = 'live') AS live,
           count(DISTINCT user_id) AS users,
           count(*) FILTER (memory_id IN (
               SELECT memory_id FROM coverage WHERE class = 'attributed')) AS logged,
           count(*) FILTER (memory_id IN (SELECT memory_id FROM links)) AS linked
    FROM placed GROUP BY location
) a LEFT JOIN (
    SELECT location AS found_in, count(DISTINCT finding_id) AS findings,
           count(DISTINCT memory_id) AS affected,
           arg_max(severity, list_position({literals(SEVERITIES)}, severity)) AS worst
    FROM reached JOIN placed USING (memory_id) GROUP BY location
) ON location IS NOT DISTINCT FROM found_in
"""
_CLAIMS = "UNION ALL SELECT 'store', cluster_id, memory_id FROM steering_claims"


class StoreShare(Document):
    """`findings` are on its `affected` memories, or on a source or claim that they share.

    The `logged` have their write in a log, and the `linked` in a conversation. `unread` counts
    the places in it that an agent may load. With no `location`, the store could not be told.
    """

    name: str
    location: str | None
    memories: int = 0
    live: int = 0
    users: int = 0
    logged: int = 0
    linked: int = 0
    unread: int = 0
    findings: int = 0
    affected: int = 0
    worst: Severity | None = None


def share_out(snapshot: Snapshot) -> list[StoreShare]:
    """Nothing unless the case has several stores. Needs the `findings` and `coverage`."""
    manifest = snapshot.manifest
    names = short_names([store.location for store in manifest.stores])
    if len(names) < 2:
        return []
    claims = _CLAIMS if exists(snapshot, "steering_claims") else ""
    query = _SHARES.format(homes=snapshot.keep(homes(manifest), "homes"), claims=claims)
    found = {row.pop("location"): row for row in snapshot.rows(query)}
    return [
        StoreShare(
            name=mask(names[location]) if location else _UNPLACED,
            location=location and mask(location),
            unread=sum(
                each.count
                for each in manifest.unread
                if each.loadable and location and is_in(each.place, location)
            ),
            **{k: v for k, v in found.get(location, {}).items() if v and k != "found_in"},
        )
        for location in (*names, *([None] if None in found else []))
    ]
