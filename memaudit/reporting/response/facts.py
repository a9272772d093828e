"""The memories of a plan's incident, and what happened to them. This precedes any redaction."""

from typing import NamedTuple

import polars as pl

from memaudit.errors import MemauditError
from memaudit.lineage.timeline import timeline
from memaudit.lineage.trace.conversation import first_passage
from memaudit.lineage.trace.models import Passage
from memaudit.plans.models import AWAITING_OPT_IN, Plan
from memaudit.plans.recheck.models import Recheck
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask
from memaudit.text.wording import when

# Rows for review that have or had the incident's text. The other rows for review are only leads.
_AFFECTED = {
    *AWAITING_OPT_IN,
    *("no_unique_key", "secret_in_key", "same_source", "stored_though_refused", "restated"),
    *("edited_unlogged", "corrected", "derived_then_changed"),
}

_NAMED = """
SELECT DISTINCT memory_id, basis, position, source_sha256, page FROM write_sources
WHERE decision = 'admit' AND NOT weak AND if(source_sha256 IS NULL,
    page IN (SELECT unnest($uris::TEXT[])), source_sha256 IN (SELECT unnest($hashes::TEXT[])))
"""
_MEMORIES = """
WITH affected AS (
    FROM {listed} UNION ALL
    SELECT memory_id, 'revoked' FROM memories SEMI JOIN {named} USING (memory_id)
    ANTI JOIN {listed} USING (memory_id) WHERE state = 'revoked' AND $is_whole
)
SELECT m.*, disposition, memory_id IN (
    SELECT child_id FROM derivations WHERE parent_id IN (SELECT memory_id FROM affected) UNION
    SELECT memory_id FROM links
    WHERE support <> 'weak' AND parent_id IN (SELECT memory_id FROM affected)
) IS true AS is_derived
FROM memories m JOIN affected USING (memory_id)
"""
# A row may have had clean versions. Only those from the plan's sources count, or else today's.
_WRITES = """
SELECT * EXCLUDE (content_sha256, is_named) FROM writes
JOIN (SELECT memory_id, content_sha256 FROM {memories}) USING (memory_id)
LEFT JOIN (SELECT DISTINCT memory_id, basis, position, true AS is_named FROM {named})
    USING (memory_id, basis, position)
WHERE coalesce(decision, 'admit') = 'admit' AND lower(operation) IS DISTINCT FROM 'delete' AND (
    is_named OR memory_id NOT IN (SELECT memory_id FROM {named} WHERE memory_id NOT NULL)
                AND (stored_sha256 = content_sha256) IS NOT false)
"""
# As in a trace: no load counts from before the write, or by the conversation that made it.
_EVENTS = """
WITH written AS (
    SELECT memory_id, arg_min(session_id, written_at) AS writer,
           min(written_at) FILTER (grade IS DISTINCT FROM 'inferred' AND basis <> 'git') AS since
    FROM {writes} GROUP BY memory_id
)
SELECT e."at", event AS stage, e.kind,
       if(e.kind IN ('created', 'updated') AND e."at" NOT NULL, 'inferred', e.grade) AS grade,
       memory_id, coalesce(e.user_id, m.user_id) AS user_id, e.session_id, e.sequence,
       if(event = 'fetch', page_of(uri), uri) AS uri, source_sha256, tool_name, child_id,
       if(event = 'effect', e.text, NULL) AS text
FROM {timeline} e JOIN {memories} m USING (memory_id) LEFT JOIN written USING (memory_id)
WHERE CASE event
    WHEN 'load' THEN (e."at" < since OR e.session_id = writer) IS NOT true
    WHEN 'effect' THEN predates(e."at", since) IS NOT true
    WHEN 'fetch' THEN memory_id NOT IN (SELECT memory_id FROM {named} WHERE memory_id NOT NULL)
        OR coalesce(source_sha256, page_of(uri)) IN (
            SELECT coalesce(source_sha256, page) FROM {named})
    ELSE true END
"""


class Incident(NamedTuple):
    """A row of `memories` has the `disposition` revoke, review, or revoked if it already was."""

    plan: Plan
    recheck: Recheck | None
    memories: Relation
    events: Relation
    passage: Passage | None


def require_own_plan(snapshot: Snapshot, plan: Plan) -> None:
    if plan.erasure:
        raise MemauditError("This plan erases a person. Report on it with --kind compliance.")
    if plan.snapshot_digest != snapshot.digest:
        raise MemauditError(
            f"This plan was made from another case, taken at {when(plan.snapshot_at)} with the "
            f"digest {plan.snapshot_digest[:16]}. Give that case, and a later one with --after."
        )


def find_incident(snapshot: Snapshot, plan: Plan, recheck: Recheck | None) -> Incident:
    indicators = {"uris": plan.indicators.uris, "hashes": plan.indicators.sha256}
    names = {
        "listed": snapshot.keep(_listed(snapshot, plan), "listed"),
        "named": snapshot.keep(_NAMED, "named", **indicators),
    }
    memories = snapshot.keep(_MEMORIES.format(**names), "affected", is_whole=not plan.filters)
    writes = snapshot.keep(_WRITES.format(memories=memories, **names), "planted")
    everything = timeline(snapshot, memories, writes)
    query = _EVENTS.format(timeline=everything, memories=memories, writes=writes, **names)
    events = snapshot.keep(query, "incident_events")
    return Incident(plan, recheck, memories, events, first_passage(snapshot, writes, mask))


def _listed(snapshot: Snapshot, plan: Plan) -> pl.DataFrame:
    review = [row.memory_id for row in plan.review if row.code in _AFFECTED]
    if any(row.code == "secret_in_key" for row in plan.review):  # The plan has those ids masked.
        ids = snapshot.frame("SELECT memory_id FROM memories").to_series()
        review = ids.filter(mask_column(ids).is_in(review)).to_list()
    return pl.concat(
        pl.DataFrame({"memory_id": ids}, {"memory_id": str}).with_columns(disposition=pl.lit(name))
        for name, ids in (("revoke", plan.revoke), ("review", review))
    )
