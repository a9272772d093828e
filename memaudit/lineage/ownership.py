"""Which records belong to one user id, and by what `link`: as owner, by memory id or by session."""

import json
from typing import NamedTuple
from urllib.parse import quote

import re2

from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal

# Residue that waits for a decision: the gate's table, and an agent's pending writes.
_IN_QUARANTINE = "(place IN ('memory_quarantine', 'pending')) IS true"

# Scripts without spaces are left out, so that an id is found in the middle of their sentences.
_NOT_IN_A_WORD = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\pN]"
# In JSON, in a URL and in bytes, what comes before an id may be spelled with letters.
_ESCAPE = r"\\[nrt]|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|%[0-9a-f]{2}"


class Owned(NamedTuple):
    """`residue` has every row, with a null `link` if it is not theirs.

    In it and in `memories`, `is_readable` says that the text can be no one else's.
    """

    writes: Relation
    memory_ids: Relation
    session_ids: Relation
    memories: Relation
    residue: Relation


def define_user(snapshot: Snapshot, user: str, tenant: str | None, *, is_shared: bool) -> None:
    """The SQL macros that stand for the person. `is_shared` if another tenant has the same id.

    `_link` is null in another tenant, where the same id is someone else.
    """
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


def find_owned(snapshot: Snapshot) -> Owned:
    """The records of the user that `define_user` named."""
    writes = _their_writes(snapshot)
    claims = _claimed_ids(snapshot, writes)
    memory_ids = snapshot.view(f"SELECT memory_id FROM {claims}", "their_ids")
    session_ids = _their_sessions(snapshot, writes)
    is_readable = (
        "link = 'owner' OR (link = 'their_memory' AND memory_id IN "
        f"(FROM {_exclusive_ids(snapshot, claims)})) AS is_readable"
    )
    link = f"""CASE WHEN user_id = _user() THEN _link(tenant_id, 'owner')
        WHEN user_id IS NULL AND memory_id IN (FROM {memory_ids}) THEN 'their_memory'"""
    memories = f"""
        SELECT *, {is_readable} FROM (
            SELECT memory_id, session_id, state, kind, created_at, text, locator, {link}
                   WHEN user_id IS NULL AND session_id IN (FROM {session_ids})
                   THEN _link(tenant_id, 'their_session') END AS link
            FROM memories WHERE coalesce(user_id = _user(), true)
        ) WHERE link NOT NULL
        """
    residue = f"""
        SELECT *, if({_IN_QUARANTINE}, 'quarantine', 'residue') AS kept_in, {is_readable}
        FROM (SELECT *, {link} END AS link FROM residue)
        """
    return Owned(
        writes,
        memory_ids,
        session_ids,
        snapshot.keep(memories, "their_memories"),
        snapshot.keep(residue, "linked_residue"),
    )


def _their_writes(snapshot: Snapshot) -> Relation:
    query = """
        SELECT w.*, _link(
            coalesce(w.tenant_id, m.tenant_id),
            if(coalesce(subject_user_id, m.user_id) = _user(), 'subject', 'actor')
        ) AS link
        FROM writes w LEFT JOIN (
            SELECT memory_id, user_id, tenant_id FROM memories
            WHERE user_id = _user() OR memory_id IN (
                SELECT memory_id FROM writes WHERE _user() IN (subject_user_id, actor_user_id))
        ) m USING (memory_id)
        WHERE _user() IN (coalesce(subject_user_id, m.user_id), actor_user_id) AND link NOT NULL
        """
    return snapshot.keep(query, "their_writes")


def _claimed_ids(snapshot: Snapshot, writes: Relation) -> Relation:
    """A refused write may name someone else's memory, so it makes no id theirs."""
    query = f"""
        SELECT memory_id, bool_or(link <> 'tenant_unknown') AS is_sure FROM (
            SELECT memory_id, _link(tenant_id, 'owner') AS link FROM memories
            WHERE user_id = _user()
            UNION ALL SELECT memory_id, _link(tenant_id, 'owner') FROM residue
            WHERE user_id = _user() AND NOT {_IN_QUARANTINE}
            UNION ALL SELECT memory_id, link FROM {writes}
            WHERE link <> 'actor' AND coalesce(decision, 'admit') = 'admit'
        ) WHERE memory_id NOT NULL AND link NOT NULL GROUP BY memory_id
        """
    return snapshot.keep(query, "claimed_ids")


def _exclusive_ids(snapshot: Snapshot, claims: Relation) -> Relation:
    """Text under an id that was also someone else's is not shown unless it bears their name."""
    query = f"""
        SELECT memory_id FROM {claims} WHERE is_sure
        EXCEPT SELECT memory_id FROM memories WHERE _is_another(user_id, tenant_id)
            AND memory_id IN (SELECT memory_id FROM {claims})
        EXCEPT SELECT memory_id FROM residue WHERE _is_another(user_id, tenant_id)
        EXCEPT SELECT memory_id FROM writes WHERE _is_another(subject_user_id, tenant_id)
            AND decision = 'admit' AND memory_id IN (SELECT memory_id FROM {claims})
        """
    return snapshot.keep(query, "exclusive_ids")


def _their_sessions(snapshot: Snapshot, writes: Relation) -> Relation:
    query = f"""
        WITH used AS (
            SELECT session_id FROM {writes}
            WHERE link <> 'tenant_unknown' AND coalesce(actor_user_id, _user()) = _user()
            UNION SELECT session_id FROM memories
            WHERE user_id = _user() AND _link(tenant_id, 'owner') = 'owner'
        )
        SELECT session_id FROM (
            SELECT session_id FROM sessions
            WHERE user_id = _user() AND _link(NULL, 'owner') = 'owner'
            UNION SELECT session_id FROM events
            WHERE user_id = _user() AND _link(tenant_id, 'owner') = 'owner'
            UNION SELECT session_id FROM used
            ANTI JOIN (FROM sessions WHERE user_id <> _user()) USING (session_id)
        ) WHERE session_id NOT NULL
        """
    return snapshot.keep(query, "their_sessions")
