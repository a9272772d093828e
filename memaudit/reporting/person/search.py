"""Lists every record of a snapshot that belongs to one user id, or that mentions it."""

from collections.abc import Iterator
from typing import NamedTuple

from memaudit.lineage.current_write import histories_of
from memaudit.lineage.ownership import (
    Owned,
    choose_tenant,
    define_user,
    find_owned,
)
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.mask import mask

_ITEM_COLUMNS = """
place TEXT, link TEXT, memory_id TEXT, write_id TEXT, session_id TEXT, state TEXT, kind TEXT,
"at" TIMESTAMPTZ, text TEXT, origin TEXT, origin_grade TEXT, source_uri TEXT, source_sha256 TEXT,
source_grade TEXT, sources BIGINT, locator TEXT
"""

_ORIGIN = """
    origin, if(origin IS NULL, 'unknown', 'recorded') AS origin_grade,
    source.uri AS source_uri, source.sha256 AS source_sha256,
    coalesce(source.grade, 'unknown') AS source_grade,
    coalesce(len([s FOR s IN sources IF s.weak IS NOT true]), 0) AS sources"""
_BEST_SOURCE = """coalesce([s FOR s IN sources IF s.grade = 'recorded'][1],
                           [s FOR s IN sources IF s.weak IS NOT true][1]) AS source"""
_BODY = "coalesce(try(decode(body)), body::VARCHAR)"


class PersonRecords(NamedTuple):
    """`items` has a row for each record found. `totals` is one row: the person, and counts."""

    items: Relation
    totals: Relation


def find_person(snapshot: Snapshot, user: str, tenant: str | None = None) -> PersonRecords:
    """Needs `findings`. This reads text, so it comes before redaction, which covers its result."""
    tenant, other_tenants = choose_tenant(snapshot, user, tenant)
    define_user(snapshot, user, tenant, is_shared=other_tenants > 0)
    owned = find_owned(snapshot)
    items = snapshot.create(_ITEM_COLUMNS, "person_items")
    for query in (
        *_their_text(owned),
        *_their_activity(owned),
        _their_events(owned),
        *_mentions(owned, items),
    ):
        snapshot.append(items, query)
    totals = snapshot.keep(
        _totals(owned),
        "person_totals",
        tenant=tenant,
        others=other_tenants,
        masked=mask(user),
        vector_files=len(list((snapshot.folder.parent / "cache").glob("vectors-*/*"))),
    )
    return PersonRecords(items, totals)


def _their_text(owned: Owned) -> Iterator[str]:
    """What may be someone else's is listed by its id alone."""
    histories = histories_of(f"SELECT memory_id FROM {owned.memories}")
    yield f"""
        SELECT 'memories' AS place, link, memory_id, write_id, state, kind, created_at AS "at",
               coalesce(w.session_id, m.session_id) AS session_id, text, m.locator, {_ORIGIN}
        FROM {owned.memories} m
        LEFT JOIN (SELECT *, {_BEST_SOURCE} FROM ({histories}) WHERE is_current) w USING (memory_id)
        WHERE is_readable"""
    yield f"""
        SELECT 'memories' AS place, link, memory_id, state FROM {owned.memories}
        WHERE NOT is_readable"""
    yield f"""
        SELECT kept_in AS place, link, memory_id, written_at AS "at", text, r.locator, {_ORIGIN}
        FROM (FROM {owned.residue} WHERE is_readable) r LEFT JOIN (
            SELECT memory_id, stored_sha256 AS content_sha256, origin, sources, {_BEST_SOURCE}
            FROM {owned.writes} WHERE link = 'subject' AND decision = 'admit'
            QUALIFY row_number() OVER (
                PARTITION BY memory_id, stored_sha256 ORDER BY sequence DESC, basis, position) = 1
        ) USING (memory_id, content_sha256)"""
    yield f"""
        SELECT kept_in AS place, link, memory_id, locator FROM {owned.residue}
        WHERE link NOT NULL AND NOT is_readable"""


def _their_activity(owned: Owned) -> Iterator[str]:
    their_memory = f"memory_id IN (FROM {owned.memory_ids})"
    their_session = f"session_id IN (FROM {owned.session_ids})"
    entry = """'log' AS place, memory_id, write_id, decision AS state, written_at AS "at" """
    yield f"""
        SELECT {entry}, link, locator, {_ORIGIN},
               if(_is_user(actor_user_id) IS NOT false, session_id, NULL) AS session_id
        FROM (SELECT *, {_BEST_SOURCE} FROM {owned.writes} WHERE link = 'subject')"""
    yield f"SELECT {entry}, link FROM {owned.writes} WHERE link <> 'subject'"
    yield f"""
        SELECT {entry}, 'their_memory' AS link
        FROM (FROM writes WHERE subject_user_id IS NULL AND {their_memory}) w
        ANTI JOIN {owned.writes} e
        ON (w.basis, w.position, w.locator) = (e.basis, e.position, e.locator)"""
    yield f"""
        SELECT 'sessions' AS place, session_id, started_at AS "at",
               CASE WHEN user_id IS NULL THEN 'their_session' WHEN {their_session} THEN 'owner'
                    ELSE _link(NULL, 'owner') END AS link
        FROM sessions WHERE _is_user(user_id) OR (user_id IS NULL AND {their_session})"""
    yield f"""
        SELECT 'recalls' AS place, memory_id, recalled_at AS "at",
               if({their_session}, 'their_session', 'their_memory') AS link,
               if({their_session}, session_id, NULL) AS session_id
        FROM recalls WHERE {their_session} OR {their_memory}"""
    yield f"""
        SELECT 'payloads' AS place, 'their_source' AS link, source_sha256 FROM payloads
        WHERE source_sha256 IN (SELECT unnest(sources).sha256 FROM {owned.writes})"""
    yield f"""
        WITH RECURSIVE derived(memory_id) AS (
            SELECT child_id FROM derivations WHERE parent_id IN (FROM {owned.memory_ids})
            UNION SELECT child_id FROM derivations JOIN derived ON parent_id = memory_id
        )
        SELECT 'derived' AS place, 'their_memory' AS link, memory_id,
               coalesce(state, 'absent') AS state
        FROM derived LEFT JOIN memories USING (memory_id) WHERE memory_id NOT NULL"""


def _their_events(owned: Owned) -> str:
    """Only their dialogue is quoted: a prompt, a state or a tool result may hold others' data."""
    return f"""
        SELECT 'events' AS place, link, session_id, kind, "at", locator,
               body_sha256 AS source_sha256, if(link = 'owner', uri, NULL) AS source_uri,
               if(link = 'owner' AND kind IN ('user', 'assistant'), {_BODY}, NULL) AS text
        FROM (
            SELECT *, _link(tenant_id, if(user_id IS NULL, 'their_session', 'owner')) AS link
            FROM events
            WHERE coalesce(_is_user(user_id), session_id IN (FROM {owned.session_ids}))
        ) LEFT JOIN (
            SELECT DISTINCT ON (source_sha256) source_sha256 AS body_sha256, body FROM payloads
            WHERE source_sha256 IN (SELECT body_sha256 FROM events WHERE _is_user(user_id))
        ) USING (body_sha256)
        WHERE link NOT NULL"""


def _mentions(owned: Owned, listed: Relation) -> Iterator[str]:
    """Their id in records that are not theirs, and so not yet `listed`."""
    mention = "'mentions' AS place, 'mention' AS link"
    yield f"""
        SELECT {mention}, memory_id, state FROM (
            FROM memories WHERE _is_user(user_id) IS NOT true AND _mentions(concat_ws(
                ' ', text, extra, memory_id, session_id, tenant_id, kind, revoked_reason, locator))
        ) ANTI JOIN {owned.memories} USING (memory_id)"""
    yield f"""
        SELECT {mention}, memory_id, 'residue' AS state, locator FROM {owned.residue}
        WHERE link IS NULL AND _is_user(user_id) IS NOT true
        AND _mentions(concat_ws(' ', text, extra, memory_id, locator))"""
    yield f"""
        SELECT {mention}, memory_id, write_id, 'log' AS state FROM (
            FROM writes WHERE _is_user(subject_user_id) IS NOT true
            AND _is_user(actor_user_id) IS NOT true AND _mentions(concat_ws(
                ' ', extra, rule_hits, memory_id, session_id,
                array_to_string([s.uri FOR s IN sources], ' ')))
        ) WHERE subject_user_id NOT NULL OR memory_id IN (FROM {owned.memory_ids}) IS NOT true"""
    yield f"""
        SELECT {mention}, session_id, 'session' AS state FROM sessions
        WHERE _is_user(user_id) IS NOT true AND _mentions(concat_ws(' ', extra, session_id))
        AND session_id IN (FROM {owned.session_ids}) IS NOT true"""
    yield f"""
        SELECT {mention}, child_id AS memory_id, 'derivation' AS state
        FROM derivations WHERE _mentions(extra)"""
    yield f"""
        SELECT 'payloads' AS place, 'mention' AS link, source_sha256 FROM payloads
        WHERE _mentions(concat_ws(' ', {_BODY}, extra)) AND source_sha256
        IN (SELECT source_sha256 FROM {listed}
            WHERE place IN ('payloads', 'events')) IS NOT true"""
    yield """
        SELECT 'unreadable' AS place, 'mention' AS link, effect AS state, locator FROM problems
        WHERE _mentions(concat_ws(' ', value, locator, reason))"""


def _totals(owned: Owned) -> str:
    ownerless = f"SELECT count(*) FROM {owned.residue} WHERE user_id IS NULL AND link IS NULL"
    return f"""
    SELECT _user() AS user_id, $tenant::TEXT AS tenant_id, $others AS other_tenants,
        (SELECT count(*) FROM memories WHERE user_id IS NULL
         AND memory_id NOT IN (SELECT memory_id FROM {owned.memories})) AS ownerless_memories,
        ({ownerless} AND kept_in = 'residue') AS ownerless_residue,
        ({ownerless} AND kept_in = 'quarantine') AS ownerless_quarantine,
        (SELECT count(*) FROM writes WHERE coalesce(subject_user_id, actor_user_id) IS NULL
         AND memory_id IN (FROM {owned.memory_ids}) IS NOT true
         AND memory_id IN (SELECT memory_id FROM memories WHERE user_id NOT NULL) IS NOT true
        ) AS ownerless_log,
        (SELECT count(*) FROM sessions WHERE user_id IS NULL
         AND session_id IN (FROM {owned.session_ids}) IS NOT true) AS ownerless_sessions,
        (SELECT count(*) FROM events WHERE user_id IS NULL
         AND session_id IN (FROM {owned.session_ids}) IS NOT true) AS ownerless_events,
        (SELECT count(*) FROM {owned.residue} WHERE kept_in = 'quarantine') AS quarantined,
        (SELECT count(*) FROM findings WHERE CASE WHEN user_id NOT NULL
             THEN (user_id = $masked OR _is_user(user_id))
                  AND _link(tenant_id, 'owner') NOT NULL
             ELSE subject_kind = 'memory' AND subject IN (FROM {owned.memory_ids}) END
         OR (user_id IS DISTINCT FROM $masked AND _mentions(concat_ws(' ', excerpt, detail)))
        ) AS findings,
        $vector_files AS vector_files
    """
