"""Which records belong to one user id, and by what `link`: as owner, by memory id or by session."""

import json
import re
from typing import NamedTuple
from urllib.parse import quote
from uuid import UUID

import re2

from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.display import show
from memaudit.text.mask import mask

_TENANTS_NAMED = 5

# Residue that waits for a decision: the gate's table, and an agent's pending writes.
_IN_QUARANTINE = "(place IN ('memory_quarantine', 'pending')) IS true"

# Scripts without spaces are left out, so that an id is found in the middle of their sentences.
_NOT_IN_A_WORD = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\pN]"
# In JSON, in a URL and in bytes, what comes before an id may be spelled with letters.
_ESCAPE = r"\\[nrt]|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|%[0-9a-f]{2}"
# As text, or as the 16 bytes that a snapshot spells in hex.
_UUID = re.compile(r"(?i)(?:urn:uuid:|\\x|\{)?([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})\}?")


class Owned(NamedTuple):
    """`residue` has every row, with a null `link` if it is not theirs.

    In it and in `memories`, `is_readable` says that the text can be no one else's.
    """

    writes: Relation
    memory_ids: Relation
    session_ids: Relation
    memories: Relation
    residue: Relation


def is_id(column: str, given: str) -> str:
    """SQL for whether `column` has this id: exactly, or for a UUID in any of its spellings."""
    if (uuid := as_uuid(given)) is None:
        return f"({column} = {literal(given)})"
    spellings = (str(uuid), uuid.hex, uuid.urn, f"{{{uuid}}}", rf"\x{uuid.hex}")
    return (
        f"(lower({column}) IN ({', '.join(map(literal, spellings))}) "
        f"OR encode({column}) = unhex('{uuid.hex}'))"
    )


def same_id(first: str, second: str) -> str:
    """SQL for whether two columns have one id. Null if either is null."""
    digits = (
        f"replace(regexp_extract(lower({{}}), {literal(f'^(?:{_UUID.pattern})$')}, 1), '-', '')"
    )
    one, other = (digits.replace("{}", column) for column in (first, second))
    return f"({first} = {second} OR ({one} = {other} AND {one} <> ''))"


def as_uuid(given: str) -> UUID | None:
    return UUID(found[1]) if (found := _UUID.fullmatch(given)) else None


def tenants_of(snapshot: Snapshot, user: str) -> list[str]:
    """The tenants that have this user id, each in one spelling."""
    theirs = is_id("user_id", user)
    found = snapshot.frame(
        f"""
        SELECT tenant_id FROM (
            SELECT tenant_id FROM memories WHERE {theirs}
            UNION SELECT tenant_id FROM residue WHERE {theirs}
            UNION SELECT tenant_id FROM events WHERE {theirs}
            UNION SELECT tenant_id FROM writes
            WHERE {is_id("subject_user_id", user)} OR {is_id("actor_user_id", user)}
        ) WHERE tenant_id NOT NULL ORDER BY 1
        """
    )
    return list({canonical(tenant): tenant for tenant in found["tenant_id"]}.values())


def choose_tenant(snapshot: Snapshot, user: str, tenant: str | None) -> tuple[str | None, int]:
    """The person's tenant, and the number of others that have the same user id."""
    for option, given in (("--user", user), ("--tenant", tenant)):
        if given is not None and (not given.strip() or not _is_unicode(given)):
            raise MemauditError(f"{option} is blank or not UTF-8. Give the id as the store has it.")
    tenants = tenants_of(snapshot, user)
    if tenant is None and len(tenants) > 1:
        named = ", ".join(show(mask(each), 60, one_line=True) for each in tenants[:_TENANTS_NAMED])
        raise MemauditError(
            f"This user id is in {len(tenants):,} tenants ({named}), and may be several people. "
            "Choose one with --tenant."
        )
    tenant = next(iter(tenants), None) if tenant is None else tenant
    return tenant, sum(canonical(each) != canonical(tenant or "") for each in tenants)


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def canonical(given: str) -> str:
    """The same for every spelling of one id."""
    return str(as_uuid(given) or given)


def define_user(snapshot: Snapshot, user: str, tenant: str | None, *, is_shared: bool) -> None:
    """The SQL macros that stand for the person. `is_shared` if another tenant has the same id.

    `_link` is null in another tenant, where the same id is someone else.
    """
    spellings = {user, json.dumps(user)[1:-1], json.dumps(user, ensure_ascii=False)[1:-1]}
    if uuid := as_uuid(user):
        spellings |= {str(uuid), uuid.hex, rf"\x{uuid.hex}"}
    any_spelling = "|".join(map(re2.escape, sorted(spellings | {quote(user, safe="")})))
    token = f"(?i)(?:^|{_NOT_IN_A_WORD}|{_ESCAPE})(?:{any_spelling})(?:$|{_NOT_IN_A_WORD})"
    elsewhere = "false" if tenant is None else f"NOT {is_id('tenant', tenant)}"
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE MACRO _user() AS {literal(user)};
        CREATE OR REPLACE MACRO _is_user(id) AS {is_id("id", user)};
        CREATE OR REPLACE MACRO _mentions(text) AS regexp_matches(text, {literal(token)});
        CREATE OR REPLACE MACRO _is_another(id, tenant) AS NOT _is_user(id) OR {elsewhere};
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
    link = f"""CASE WHEN _is_user(user_id) THEN _link(tenant_id, 'owner')
        WHEN user_id IS NULL AND memory_id IN (FROM {memory_ids}) THEN 'their_memory'"""
    memories = f"""
        SELECT *, {is_readable} FROM (
            SELECT memory_id, session_id, state, kind, created_at, text, locator, {link}
                   WHEN user_id IS NULL AND session_id IN (FROM {session_ids})
                   THEN _link(tenant_id, 'their_session') END AS link
            FROM memories WHERE coalesce(_is_user(user_id), true)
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
            if(_is_user(coalesce(subject_user_id, m.user_id)), 'subject', 'actor')
        ) AS link
        FROM writes w LEFT JOIN (
            SELECT memory_id, user_id, tenant_id FROM memories
            WHERE _is_user(user_id) OR memory_id IN (
                SELECT memory_id FROM writes WHERE _is_user(subject_user_id)
                   OR _is_user(actor_user_id))
        ) m USING (memory_id)
        WHERE (_is_user(coalesce(subject_user_id, m.user_id)) OR _is_user(actor_user_id))
          AND link NOT NULL
        """
    return snapshot.keep(query, "their_writes")


def _claimed_ids(snapshot: Snapshot, writes: Relation) -> Relation:
    """A refused write may name someone else's memory, so it makes no id theirs."""
    query = f"""
        SELECT memory_id, bool_or(link <> 'tenant_unknown') AS is_sure FROM (
            SELECT memory_id, _link(tenant_id, 'owner') AS link FROM memories
            WHERE _is_user(user_id)
            UNION ALL SELECT memory_id, _link(tenant_id, 'owner') FROM residue
            WHERE _is_user(user_id) AND NOT {_IN_QUARANTINE}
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
            WHERE link <> 'tenant_unknown' AND _is_user(actor_user_id) IS NOT false
            UNION SELECT session_id FROM memories
            WHERE _is_user(user_id) AND _link(tenant_id, 'owner') = 'owner'
        )
        SELECT session_id FROM (
            SELECT session_id FROM sessions
            WHERE _is_user(user_id) AND _link(NULL, 'owner') = 'owner'
            UNION SELECT session_id FROM events
            WHERE _is_user(user_id) AND _link(tenant_id, 'owner') = 'owner'
            UNION SELECT session_id FROM used
            ANTI JOIN (FROM sessions WHERE NOT _is_user(user_id)) USING (session_id)
        ) WHERE session_id NOT NULL
        """
    return snapshot.keep(query, "their_sessions")
