"""What became of the rows that a plan knew, and what was written since."""

from datetime import datetime

import polars as pl

from memaudit.plans.recheck.planned_state import OWNER_SHA256, PlannedState
from memaudit.plans.recheck.watchlist import watched_writes
from memaudit.plans.select.sources import SOURCES
from memaudit.snapshot.reader import Relation, Snapshot

LIVE_TEXTS = "SELECT memory_id, user_id, tenant_id, kind, text FROM memories WHERE state = 'live'"


def target_fates(
    snapshot: Snapshot, planned: PlannedState, live: Relation, companions: Relation
) -> pl.DataFrame:
    """`live` is `LIVE_TEXTS`, hashed. A skill goes whole, so a file of it that stands counts."""
    return snapshot.frame(
        f"""
        SELECT memory_id,
               CASE WHEN m.state IS DISTINCT FROM 'live' THEN coalesce(m.state, 'gone')
                    WHEN m.content_sha256 IS NOT DISTINCT FROM t.content_sha256
                         OR live.plain_sha256 = t.plain_sha256 THEN 'still_live'
                    ELSE 'edited' END AS fate
        FROM {planned.targets} t
        LEFT JOIN memories m USING (memory_id) LEFT JOIN {live} live USING (memory_id)
        UNION ALL
        SELECT memory_id, 'still_live' FROM {planned.rows} p JOIN memories m USING (memory_id)
        WHERE role = 'other' AND shown_id IN (FROM {companions}) AND m.kind IN ('skill', 'script')
          AND m.state = 'live' AND prefix(m.content_sha256, p.content_sha256)
        ORDER BY memory_id
        """
    )


def removed_rows(
    snapshot: Snapshot, planned: PlannedState, companions: Relation, planned_at: datetime
) -> pl.DataFrame:
    """Rows that the plan was to leave alone, and that are not live. `companions` are expected."""
    # An expiry that was moved into the past is a removal: it is how a plan quarantines a row.
    query = f"""
        SELECT p.memory_id, coalesce(m.state, 'gone') AS state,
               coalesce(m.user_id, t.user_id) AS user_id,
               p.shown_id IN (FROM {companions}) AS is_expected
        FROM {planned.rows} p LEFT JOIN memories m USING (memory_id) LEFT JOIN (
            SELECT memory_id, min(user_id) AS user_id FROM (
                SELECT memory_id, user_id FROM residue
                UNION ALL SELECT memory_id, subject_user_id FROM writes WHERE decision = 'admit'
            ) GROUP BY memory_id
        ) t USING (memory_id)
        WHERE role = 'other' AND m.state IS DISTINCT FROM 'live'
          AND (m.state IS DISTINCT FROM 'revoked'
               AND (p.expires_at <= $now OR m.expires_at > $planned_at)) IS NOT true
        ORDER BY p.memory_id
        """
    return snapshot.frame(query, now=snapshot.manifest.started_at, planned_at=planned_at)


def new_writes(
    snapshot: Snapshot, planned: PlannedState, planned_at: datetime, *, weak: bool = False
) -> pl.DataFrame:
    """Writes are counted as well as dated, since a clock can be wrong and a time can be missing.

    Links are made anew in each snapshot, so a linked write to a live row is new if that row is.
    With `weak`, those that the source came before but does not account for.
    """
    query = f"""
        WITH linked AS (
            SELECT memory_id, basis, position, bool_or(p.role IS NULL) AS is_new_row
            FROM links JOIN writes w USING (memory_id, basis, position)
            JOIN (FROM memories WHERE state = 'live') m USING (memory_id)
            LEFT JOIN (SELECT memory_id AS id, role, content_sha256 AS start FROM {planned.rows}) p
              ON p.id = memory_id AND prefix(content_sha256, p.start)
            WHERE (stored_sha256 = content_sha256) IS NOT false GROUP BY ALL
        )
        SELECT w.memory_id, written_at, w.user_id, source_sha256, source_uri, grade
        FROM {watched_writes(SOURCES, planned.watchlist, planned.header.watches)} w
        LEFT JOIN linked USING (memory_id, basis, position)
        LEFT JOIN {planned.known_writes} known USING (digest)
        QUALIFY weak = $weak AND coalesce(
            is_new_row,
            row_number() OVER (PARTITION BY digest ORDER BY written_at, position)
                > coalesce(known.writes, 0)
            OR written_at > greatest($planned_at, known.last_written_at))
        ORDER BY ALL
        """
    return snapshot.frame(query, planned_at=planned_at, weak=weak)


def live_copies(snapshot: Snapshot, planned: PlannedState, live: Relation) -> Relation:
    """Rows with the text of a target. A typed value counts only for the same owner and kind."""
    query = f"""
        SELECT l.memory_id, l.user_id, coalesce(own.memory_id, anyone.memory_id) AS text_of,
               p.plain_sha256 IS DISTINCT FROM l.plain_sha256 AS is_new, p.role
        FROM (
            SELECT *, {OWNER_SHA256} AS owner_sha256
            FROM {live} SEMI JOIN {planned.targets} USING (plain_sha256)
        ) l
        JOIN {planned.target_texts} anyone ON anyone.plain_sha256 = l.plain_sha256
        LEFT JOIN (
            SELECT plain_sha256, owner_sha256, min(memory_id) AS memory_id
            FROM {planned.targets} GROUP BY ALL
        ) own ON own.plain_sha256 = l.plain_sha256 AND own.owner_sha256 = l.owner_sha256
        LEFT JOIN {planned.rows} p ON p.memory_id = l.memory_id
        WHERE l.is_distinctive OR own.memory_id NOT NULL
        """
    return snapshot.keep(query, "copies")
