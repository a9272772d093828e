"""Finds all that a snapshot has of one person. The plan and its recheck ask in the same way."""

from typing import NamedTuple

import polars as pl

from memaudit.lineage.ownership import Owned, define_user, find_owned
from memaudit.plans.models import Identifiers
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.store.write_log import QUARANTINE

# A record is theirs by its owner, or by a link that no owner and no tenant contradicts.
_THEIRS = """
CREATE OR REPLACE MACRO _theirs(id, tenant, is_linked) AS CASE
    WHEN _is_another(id, tenant) THEN false
    WHEN _is_user(id) AND _link(tenant, 'owner') = 'owner' THEN true
    ELSE is_linked IS true END;
CREATE OR REPLACE MACRO _place_of(locator) AS
    regexp_replace(locator,
        '(?s)(?: (?:row|line|write|point) \\S|:\\d+(?:$|\\D)|, message \\d).*', '')
"""
# The linker's writes repeat what the conversations hold.
STORED_WRITES = "(FROM writes WHERE basis IS DISTINCT FROM 'transcript')"


class Person(NamedTuple):
    """The relations of ids have those that are no one else's.

    `records` has the `kind`, `place`, `locator` and `session_id` of each record of theirs, and
    for residue, what it is `kept_as`.
    """

    user: str
    tenant: str | None
    is_shared: bool  # Another tenant has the same user id.
    owned: Owned
    memory_ids: Relation
    session_ids: Relation
    sources: Relation
    memories: Relation
    residue: Relation
    backups: Relation
    records: Relation


def find_person(
    snapshot: Snapshot, user: str, tenant: str | None, known: Identifiers, *, is_shared: bool
) -> Person:
    """`known` are theirs by an earlier snapshot, whatever is left in this one to show it."""
    define_user(snapshot, user, tenant, is_shared=is_shared)
    snapshot.db.execute(_THEIRS)
    owned = find_owned(snapshot)
    ids = _memory_ids(snapshot, owned, _listed(snapshot, known.memories))
    sessions = _session_ids(snapshot, owned, _listed(snapshot, known.sessions))
    is_theirs = f"_theirs(user_id, tenant_id, memory_id IN (FROM {ids}))"
    memories, residue, backups = (
        snapshot.keep(f"FROM {table} WHERE {is_theirs}", f"their_{table}")
        for table in ("memories", "residue", "backups")
    )
    sources = _sources(snapshot, ids, sessions, _listed(snapshot, known.sources))
    in_session = f"session_id IN (FROM {sessions})"
    keyed = (table for each in snapshot.manifest.catalogs for table in each.tables)
    has_sessions = any(table.holds == "sessions" for table in keyed)
    records = snapshot.keep(
        f"""
        SELECT 'memories' AS kind, container AS place, locator FROM {memories}
        UNION ALL BY NAME
        SELECT 'residue' AS kind, coalesce(_place_of(locator), place) AS place, locator,
               place AS kept_as
        FROM {residue} WHERE locator IN (SELECT locator FROM {memories}) IS NOT true
        UNION ALL BY NAME
        SELECT 'writes' AS kind, _place_of(locator) AS place, locator FROM {STORED_WRITES}
        WHERE ({their_write(ids)} OR _theirs(actor_user_id, tenant_id, false))
          -- All that is left of a request that was blanked, or that a store logs for the erasure.
          AND NOT (operation IS NOT DISTINCT FROM 'delete' AND basis = 'history'
                   AND coalesce(subject_user_id, actor_user_id, session_id) IS NULL)
        UNION ALL BY NAME
        SELECT 'events' AS kind, _place_of(locator) AS place, locator, session_id FROM events
        WHERE _theirs(user_id, tenant_id, {in_session})
        UNION ALL BY NAME
        SELECT 'sessions' AS kind, 'sessions' AS place, session_id FROM sessions
        WHERE _theirs(user_id, NULL, {in_session})
          -- Without a table of its own, a session is only what its events imply.
          AND ({has_sessions} OR session_id IN (SELECT session_id FROM events) IS NOT true)
        UNION ALL BY NAME
        SELECT 'recalls' AS kind, 'recalls' AS place, session_id FROM recalls
        WHERE {in_session} AND NOT EXISTS (FROM events e WHERE e.session_id = recalls.session_id)
        UNION ALL BY NAME
        SELECT 'payloads' AS kind, 'payloads' AS place, source_sha256 AS locator FROM payloads
        SEMI JOIN {sources} USING (source_sha256)
        WHERE source_sha256 IN (SELECT body_sha256 FROM events) IS NOT true
        UNION ALL BY NAME
        SELECT 'derivations' AS kind, 'derivations' AS place FROM derivations
        WHERE child_id IN (FROM {ids}) OR (parent_id IN (FROM {ids}) AND _mentions(parent_id))
        UNION ALL BY NAME SELECT 'backups' AS kind, place FROM {backups}
        """,
        "their_records",
    )
    found = (ids, sessions, sources, memories, residue, backups, records)
    return Person(user, tenant, is_shared, owned, *found)


def their_write(memory_ids: Relation) -> str:
    return f"_theirs(subject_user_id, tenant_id, memory_id IN (FROM {memory_ids}))"


def _listed(snapshot: Snapshot, values: list[str]) -> Relation:
    return snapshot.keep(pl.Series("id", values, pl.String).to_frame(), "known")


def _memory_ids(snapshot: Snapshot, owned: Owned, known: Relation) -> Relation:
    another = "_is_another(user_id, tenant_id)"
    query = f"""
        SELECT memory_id FROM (
            SELECT memory_id FROM {owned.memories} WHERE link = 'owner'
            UNION SELECT memory_id FROM {owned.residue} WHERE link = 'owner'
            UNION SELECT memory_id FROM {owned.writes} WHERE link = 'subject'
                AND coalesce(decision, 'admit') = 'admit' AND basis IS DISTINCT FROM 'transcript'
            UNION SELECT memory_id FROM backups WHERE _theirs(user_id, tenant_id, false)
            UNION FROM {known}
        ) WHERE memory_id NOT NULL
        EXCEPT SELECT memory_id FROM memories WHERE {another}
        EXCEPT SELECT memory_id FROM backups WHERE {another}
        EXCEPT SELECT memory_id FROM residue
            WHERE {another} AND place IS DISTINCT FROM '{QUARANTINE}'
        EXCEPT SELECT memory_id FROM {STORED_WRITES}
            WHERE _is_another(subject_user_id, tenant_id) AND decision = 'admit'
        """
    return snapshot.keep(query, "erased_ids")


def _session_ids(snapshot: Snapshot, owned: Owned, known: Relation) -> Relation:
    """Where no record names a session's owner, another's memory from it makes it shared.

    A link that was only inferred makes no session theirs.
    """
    query = f"""
        WITH named AS (
            SELECT session_id, user_id, tenant_id FROM events WHERE user_id NOT NULL
            UNION SELECT session_id, user_id, NULL FROM sessions WHERE user_id NOT NULL
        ), used AS (
            SELECT session_id, user_id, tenant_id FROM memories
            UNION SELECT session_id, coalesce(actor_user_id, subject_user_id), tenant_id
            FROM writes
        ), inferred AS (
            SELECT session_id FROM {owned.writes}
            GROUP BY session_id HAVING bool_and(grade IS NOT DISTINCT FROM 'inferred')
            EXCEPT SELECT session_id FROM named
        )
        ((FROM {owned.session_ids} EXCEPT FROM inferred) UNION FROM {known})
        EXCEPT SELECT session_id FROM named WHERE _is_another(user_id, tenant_id)
        EXCEPT SELECT session_id FROM used WHERE _is_another(user_id, tenant_id)
            AND (_is_user(user_id) OR session_id IN (SELECT session_id FROM named) IS NOT true)
        """
    return snapshot.keep(query, "erased_sessions")


def _sources(snapshot: Snapshot, ids: Relation, sessions: Relation, known: Relation) -> Relation:
    query = f"""
        WITH cited AS (
            SELECT unnest(sources).sha256 AS source_sha256, {their_write(ids)} AS is_theirs
            FROM {STORED_WRITES}
        )
        (SELECT source_sha256 FROM cited WHERE is_theirs AND source_sha256 NOT NULL
         UNION FROM {known})
        EXCEPT SELECT source_sha256 FROM cited WHERE NOT is_theirs
        EXCEPT SELECT body_sha256 FROM events
            WHERE NOT _theirs(user_id, tenant_id, session_id IN (FROM {sessions}))
        """
    return snapshot.keep(query, "erased_sources")
