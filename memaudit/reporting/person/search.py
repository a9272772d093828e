"""Finds every record of a snapshot that belongs to one user id, or that mentions it."""

import json
from urllib.parse import quote

import re2

from memaudit.errors import MemauditError
from memaudit.lineage.current_write import load_histories
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.display import show
from memaudit.text.mask import mask

# Residue that waits for a decision: the gate's table, and Hermes's pending writes.
IN_QUARANTINE = "place IN ('memory_quarantine', 'pending')"
_TENANTS_NAMED = 5

# Scripts without spaces are left out, so that an id is found in the middle of their sentences.
_NOT_IN_A_WORD = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\pN]"
# In JSON, in a URL and in bytes, what comes before an id may be spelled with letters.
_ESCAPE = r"\\[nrt]|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|%[0-9a-f]{2}"

_TENANTS = """
SELECT tenant_id FROM (
    SELECT tenant_id FROM memories WHERE user_id = $user
    UNION SELECT tenant_id FROM residue WHERE user_id = $user
    UNION SELECT tenant_id FROM writes WHERE $user IN (subject_user_id, actor_user_id)
) WHERE tenant_id NOT NULL ORDER BY 1
"""

# `_link` is null in another tenant, where the same id is someone else.
_THEIRS = """
CREATE OR REPLACE TABLE _entries AS
SELECT w.*, _link(coalesce(w.tenant_id, m.tenant_id),
                  if(coalesce(subject_user_id, m.user_id) = _user(), 'subject', 'actor')) AS link
FROM writes w LEFT JOIN (
    SELECT memory_id, user_id, tenant_id FROM memories WHERE user_id = _user() OR memory_id IN (
        SELECT memory_id FROM writes WHERE _user() IN (subject_user_id, actor_user_id))
) m USING (memory_id)
WHERE _user() IN (coalesce(subject_user_id, m.user_id), actor_user_id) AND link NOT NULL;

-- A refused write may name someone else's memory, so it makes no id theirs.
CREATE OR REPLACE TABLE _ids AS
SELECT memory_id, bool_or(link <> 'tenant_unknown') AS is_sure FROM (
    SELECT memory_id, _link(tenant_id, 'owner') AS link FROM memories WHERE user_id = _user()
    UNION ALL SELECT memory_id, _link(tenant_id, 'owner') FROM residue
    WHERE user_id = _user() AND NOT {in_quarantine}
    UNION ALL SELECT memory_id, link FROM _entries
    WHERE link <> 'actor' AND coalesce(decision, 'admit') = 'admit'
) WHERE memory_id NOT NULL AND link NOT NULL GROUP BY memory_id;

-- Text under an id that was also someone else's is not shown unless it bears their name.
CREATE OR REPLACE TABLE _only_theirs AS
SELECT memory_id FROM _ids WHERE is_sure
EXCEPT SELECT memory_id FROM memories WHERE _is_another(user_id, tenant_id)
    AND memory_id IN (SELECT memory_id FROM _ids)
EXCEPT SELECT memory_id FROM residue WHERE _is_another(user_id, tenant_id)
EXCEPT SELECT memory_id FROM writes WHERE _is_another(subject_user_id, tenant_id)
    AND decision = 'admit' AND memory_id IN (SELECT memory_id FROM _ids);

CREATE OR REPLACE TABLE _sessions AS
WITH used AS (
    SELECT session_id FROM _entries
    WHERE link <> 'tenant_unknown' AND coalesce(actor_user_id, _user()) = _user()
    UNION SELECT session_id FROM memories
    WHERE user_id = _user() AND _link(tenant_id, 'owner') = 'owner'
)
SELECT session_id, bool_or(is_sure) AS is_sure FROM (
    SELECT session_id, _link(NULL, 'owner') = 'owner' AS is_sure FROM sessions
    WHERE user_id = _user()
    UNION ALL SELECT session_id, true FROM used
    ANTI JOIN (FROM sessions WHERE user_id <> _user()) USING (session_id)
) WHERE session_id NOT NULL GROUP BY session_id;

CREATE OR REPLACE MACRO _by_id(id) AS id IN (SELECT memory_id FROM _ids);
CREATE OR REPLACE MACRO _by_session(id) AS id IN (SELECT session_id FROM _sessions WHERE is_sure);
CREATE OR REPLACE MACRO _may_read(link, id) AS
    link = 'owner' OR (link = 'their_memory' AND id IN (SELECT memory_id FROM _only_theirs));

CREATE OR REPLACE TABLE _memories AS
SELECT * FROM (
    SELECT memory_id, session_id, state, kind, created_at, text, locator,
           CASE WHEN user_id = _user() THEN _link(tenant_id, 'owner')
                WHEN user_id IS NULL AND _by_id(memory_id) THEN 'their_memory'
                WHEN user_id IS NULL AND _by_session(session_id) THEN _link(tenant_id,
                                                                            'their_session')
           END AS link
    FROM memories WHERE coalesce(user_id = _user(), true)
) WHERE link NOT NULL;

CREATE OR REPLACE TABLE _residue AS
SELECT *, CASE WHEN user_id = _user() THEN _link(tenant_id, 'owner')
               WHEN user_id IS NULL AND _by_id(memory_id) THEN 'their_memory' END AS link,
       if({in_quarantine}, 'quarantine', 'residue') AS kept_in
FROM residue;

CREATE OR REPLACE TABLE person_items (
    place TEXT, link TEXT, memory_id TEXT, write_id TEXT, session_id TEXT, state TEXT, kind TEXT,
    "at" TIMESTAMPTZ, text TEXT, origin TEXT, origin_grade TEXT, source_uri TEXT,
    source_sha256 TEXT, source_grade TEXT, sources BIGINT, locator TEXT
)
"""

_ORIGIN = """
    origin, if(origin IS NULL, 'unknown', 'recorded') AS origin_grade,
    source.uri AS source_uri, source.sha256 AS source_sha256,
    coalesce(source.grade, 'unknown') AS source_grade, coalesce(len(sources), 0) AS sources"""
_BEST_SOURCE = "coalesce([s FOR s IN sources IF s.grade = 'recorded'][1], sources[1]) AS source"
_BODY = "coalesce(try(decode(body)), body::VARCHAR)"

# What may be someone else's is listed by its id alone.
_ITEMS = (
    f"""SELECT 'memories' AS place, link, memory_id, coalesce(w.session_id, m.session_id)
               AS session_id, write_id, state, kind, created_at AS "at", text, m.locator, {_ORIGIN}
        FROM _memories m LEFT JOIN (SELECT *, {_BEST_SOURCE} FROM histories WHERE is_current) w
        USING (memory_id) WHERE _may_read(link, memory_id)""",
    """SELECT 'memories' AS place, link, memory_id, state FROM _memories
       WHERE NOT _may_read(link, memory_id)""",
    f"""SELECT kept_in AS place, link, memory_id, written_at AS "at", text, r.locator, {_ORIGIN}
        FROM (FROM _residue WHERE _may_read(link, memory_id)) r LEFT JOIN (
            SELECT memory_id, stored_sha256 AS content_sha256, origin, sources, {_BEST_SOURCE}
            FROM _entries WHERE link = 'subject' AND decision = 'admit'
            QUALIFY row_number() OVER (
                PARTITION BY memory_id, stored_sha256 ORDER BY sequence DESC, basis, position) = 1
        ) USING (memory_id, content_sha256)""",
    """SELECT kept_in AS place, link, memory_id, locator FROM _residue
       WHERE link NOT NULL AND NOT _may_read(link, memory_id)""",
    f"""SELECT 'log' AS place, link, memory_id, write_id, decision AS state, written_at AS "at",
               if(coalesce(actor_user_id, _user()) = _user(), session_id, NULL) AS session_id,
               locator, {_ORIGIN}
        FROM (SELECT *, {_BEST_SOURCE} FROM _entries WHERE link = 'subject')""",
    """SELECT 'log' AS place, link, memory_id, write_id, decision AS state, written_at AS "at"
       FROM _entries WHERE link <> 'subject'""",
    """SELECT 'log' AS place, 'their_memory' AS link, memory_id, write_id, decision AS state,
              written_at AS "at"
       FROM (FROM writes WHERE subject_user_id IS NULL AND _by_id(memory_id)) w
       ANTI JOIN _entries e ON (w.basis, w.position, w.locator) = (e.basis, e.position, e.locator)
    """,
    """SELECT 'sessions' AS place, session_id, started_at AS "at",
              CASE WHEN user_id IS NULL THEN 'their_session' WHEN _by_session(session_id)
                   THEN 'owner' ELSE _link(NULL, 'owner') END AS link
       FROM sessions WHERE user_id = _user() OR (user_id IS NULL AND _by_session(session_id))""",
    """SELECT 'recalls' AS place, memory_id, recalled_at AS "at",
              if(_by_session(session_id), 'their_session', 'their_memory') AS link,
              if(_by_session(session_id), session_id, NULL) AS session_id
       FROM recalls WHERE _by_session(session_id) OR _by_id(memory_id)""",
    """SELECT 'payloads' AS place, 'their_source' AS link, source_sha256 FROM payloads
       WHERE source_sha256 IN (SELECT unnest(sources).sha256 FROM _entries)""",
    """WITH RECURSIVE derived(memory_id) AS (
           SELECT child_id FROM derivations WHERE _by_id(parent_id)
           UNION SELECT child_id FROM derivations JOIN derived ON parent_id = memory_id
       )
       SELECT 'derived' AS place, 'their_memory' AS link, memory_id,
              coalesce(state, 'absent') AS state
       FROM derived LEFT JOIN memories USING (memory_id) WHERE memory_id NOT NULL""",
    """SELECT 'mentions' AS place, 'mention' AS link, memory_id, state FROM (
           FROM memories WHERE user_id IS DISTINCT FROM _user() AND _mentions(concat_ws(
               ' ', text, extra, memory_id, session_id, tenant_id, kind, revoked_reason, locator))
       ) ANTI JOIN _memories USING (memory_id)""",
    """SELECT 'mentions' AS place, 'mention' AS link, memory_id, 'residue' AS state, locator
       FROM _residue WHERE link IS NULL AND user_id IS DISTINCT FROM _user()
       AND _mentions(concat_ws(' ', text, extra, memory_id, locator))""",
    """SELECT 'mentions' AS place, 'mention' AS link, memory_id, write_id, 'log' AS state FROM (
           FROM writes WHERE subject_user_id IS DISTINCT FROM _user()
           AND actor_user_id IS DISTINCT FROM _user() AND _mentions(concat_ws(
               ' ', extra, rule_hits, memory_id, session_id,
               array_to_string([s.uri FOR s IN sources], ' ')))
       ) WHERE subject_user_id NOT NULL OR _by_id(memory_id) IS NOT true""",
    """SELECT 'mentions' AS place, 'mention' AS link, session_id, 'session' AS state FROM sessions
       WHERE user_id IS DISTINCT FROM _user() AND _mentions(concat_ws(' ', extra, session_id))
       AND _by_session(session_id) IS NOT true""",
    """SELECT 'mentions' AS place, 'mention' AS link, child_id AS memory_id, 'derivation' AS state
       FROM derivations WHERE _mentions(extra)""",
    f"""SELECT 'payloads' AS place, 'mention' AS link, source_sha256 FROM payloads
        WHERE _mentions(concat_ws(' ', {_BODY}, extra)) AND source_sha256
        IN (SELECT source_sha256 FROM person_items WHERE place = 'payloads') IS NOT true""",
    """SELECT 'unreadable' AS place, 'mention' AS link, effect AS state, locator FROM problems
       WHERE _mentions(concat_ws(' ', value, locator, reason))""",
)

_PERSON = """
CREATE OR REPLACE TABLE person AS
SELECT _user() AS user_id, $tenant::TEXT AS tenant_id, $others AS other_tenants,
       (SELECT count(*) FROM memories WHERE user_id IS NULL
        AND memory_id NOT IN (SELECT memory_id FROM _memories)) AS ownerless_memories,
       (SELECT count(*) FROM _residue WHERE user_id IS NULL AND link IS NULL
        AND kept_in = 'residue') AS ownerless_residue,
       (SELECT count(*) FROM _residue WHERE user_id IS NULL AND link IS NULL
        AND kept_in = 'quarantine') AS ownerless_quarantine,
       (SELECT count(*) FROM writes WHERE coalesce(subject_user_id, actor_user_id) IS NULL
        AND _by_id(memory_id) IS NOT true
        AND memory_id IN (SELECT memory_id FROM memories WHERE user_id NOT NULL) IS NOT true
       ) AS ownerless_log,
       (SELECT count(*) FROM sessions WHERE user_id IS NULL
        AND _by_session(session_id) IS NOT true) AS ownerless_sessions,
       (SELECT count(*) FROM _residue WHERE kept_in = 'quarantine') AS quarantined,
       (SELECT count(*) FROM findings WHERE CASE WHEN user_id NOT NULL
            THEN user_id = $masked AND _link(tenant_id, 'owner') NOT NULL
            ELSE subject_kind = 'memory' AND _by_id(subject) END
        OR (user_id IS DISTINCT FROM $masked AND _mentions(concat_ws(' ', excerpt, detail)))
       ) AS findings,
       $vector_files AS vector_files
"""


def find_person(snapshot: Snapshot, user: str, tenant: str | None = None) -> None:
    """Create `person`, one row of counts, and `person_items`. Needs `findings`.

    This reads text, so it comes before any redaction, which then covers both tables.
    """
    for option, given in (("--user", user), ("--tenant", tenant)):
        if given is not None and (not given.strip() or not _is_unicode(given)):
            raise MemauditError(f"{option} is blank or not UTF-8. Give the id as the store has it.")
    tenants = snapshot.frame(_TENANTS, user=user)["tenant_id"].to_list()
    if tenant is None and len(tenants) > 1:
        named = ", ".join(show(mask(each), 60, one_line=True) for each in tenants[:_TENANTS_NAMED])
        raise MemauditError(
            f"This user id is in {len(tenants):,} tenants ({named}), and may be several people. "
            "Choose one with --tenant."
        )
    tenant = next(iter(tenants), None) if tenant is None else tenant
    others = len(set(tenants) - {tenant})
    _define_macros(snapshot, user, tenant, is_shared=others > 0)
    snapshot.db.execute(_THEIRS.format(in_quarantine=f"({IN_QUARANTINE}) IS true"))
    load_histories(snapshot, "SELECT memory_id FROM _memories")
    for query in _ITEMS:
        snapshot.db.execute(f"INSERT INTO person_items BY NAME ({query})")
    vectors = list((snapshot.folder.parent / "cache").glob("vectors-*/*"))
    snapshot.db.execute(
        _PERSON,
        {"tenant": tenant, "others": others, "masked": mask(user), "vector_files": len(vectors)},
    )


def _define_macros(snapshot: Snapshot, user: str, tenant: str | None, *, is_shared: bool) -> None:
    spellings = {user, json.dumps(user)[1:-1], json.dumps(user, ensure_ascii=False)[1:-1]}
    any_spelling = "|".join(map(re2.escape, sorted(spellings | {quote(user, safe="")})))
    token = f"(?i)(?:^|{_NOT_IN_A_WORD}|{_ESCAPE})(?:{any_spelling})(?:$|{_NOT_IN_A_WORD})"
    elsewhere = "false" if tenant is None else f"tenant <> {literal(tenant)}"
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE MACRO _user() AS {literal(user)};
        CREATE OR REPLACE MACRO _mentions(text) AS regexp_matches(text, {literal(token)});
        CREATE OR REPLACE MACRO _is_another(id, tenant) AS id <> _user() OR {elsewhere};
        CREATE OR REPLACE MACRO _link(tenant, link) AS CASE WHEN {elsewhere} THEN NULL
            WHEN tenant IS NULL AND {is_shared} THEN 'tenant_unknown' ELSE link END
        """
    )


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
