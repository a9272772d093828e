"""What an erasure spares, but a person must judge: others' records of them, and ownerless ones."""

import re
from collections.abc import Iterator, Sequence

from memaudit.plans.erasure.person import STORED_WRITES, Person, their_write
from memaudit.plans.models import SPARED, Place, Spared
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.mask import mask, mask_all

_BODY = "coalesce(try(decode(body)), body::VARCHAR)"


def is_searchable(user: str) -> bool:
    """A small number is in any text, and names nobody there."""
    return not re.fullmatch(r"\d{1,4}", user)


def spared(snapshot: Snapshot, person: Person, earlier: Sequence[Spared] = ()) -> list[Spared]:
    """Those of an `earlier` snapshot stay listed while they are there: the erasure cut the link."""
    mentions = _mentions(person) if is_searchable(person.user) else ()
    queries = [*_linked(person), *_still_there(earlier), *mentions]
    rows = snapshot.rows(
        f"""
        SELECT place, id, arg_min(code, list_position({literals(SPARED)}, code)) AS code
        FROM ({" UNION ALL ".join(f"({each})" for each in queries)}) AS found(place, id, code)
        WHERE id NOT NULL GROUP BY place, id ORDER BY place, id
        """
    )
    return [Spared(**mask_all(row), reason=SPARED[row["code"]]) for row in rows]


def ownerless(snapshot: Snapshot, person: Person) -> list[Place]:
    """Old text and conversations that nothing ties to anybody. A live row may be everyone's."""
    query = f"""
        WITH owned AS (
            SELECT memory_id, session_id FROM memories
            UNION SELECT memory_id, NULL FROM residue WHERE user_id NOT NULL
            UNION SELECT memory_id, session_id FROM writes WHERE subject_user_id NOT NULL
            UNION SELECT NULL, session_id FROM sessions WHERE user_id NOT NULL
            UNION SELECT memory_id, NULL FROM {person.memory_ids}
            UNION SELECT NULL, session_id FROM {person.session_ids}
        )
        SELECT place, count(*) AS records FROM (
            SELECT coalesce(_place_of(locator), place, 'residue') AS place FROM residue
            WHERE user_id IS NULL AND text NOT NULL
              AND memory_id IN (SELECT memory_id FROM owned) IS NOT true
            UNION ALL SELECT place FROM backups
            WHERE user_id IS NULL AND memory_id IN (SELECT memory_id FROM owned) IS NOT true
            UNION ALL SELECT coalesce(_place_of(locator), 'events') FROM events
            WHERE user_id IS NULL AND session_id IN (SELECT session_id FROM owned) IS NOT true
        ) GROUP BY place ORDER BY place
        """
    return [Place(place=mask(row["place"]), records=row["records"]) for row in snapshot.rows(query)]


def _linked(person: Person) -> Iterator[str]:
    ids, sessions = f"(FROM {person.memory_ids})", f"(FROM {person.session_ids})"
    others = f"(FROM memories ANTI JOIN {person.memories} USING (memory_id))"
    yield f"""
        SELECT 'memory', memory_id, 'derived' FROM {others} WHERE memory_id IN (
            WITH RECURSIVE derived(id) AS (
                SELECT child_id FROM derivations WHERE parent_id IN {ids}
                UNION SELECT child_id FROM derivations JOIN derived ON parent_id = id
            ) FROM derived)"""
    yield f"""
        SELECT 'memory', memory_id, 'written_with' FROM {others}
        WHERE session_id IN {sessions} OR memory_id IN (
            SELECT memory_id FROM {person.owned.writes}
            WHERE link <> 'tenant_unknown' AND decision = 'admit'
              AND grade IS DISTINCT FROM 'inferred')"""
    yield f"""
        SELECT 'conversation', session_id, 'recalled' FROM recalls
        WHERE memory_id IN {ids} AND session_id NOT IN {sessions}"""
    yield f"""
        SELECT DISTINCT 'conversation', session_id, 'took_part' FROM events
        WHERE session_id IN (FROM {person.owned.session_ids} EXCEPT FROM {person.session_ids})
          AND _link(tenant_id, '') NOT NULL"""
    is_unsure = "_is_user({0}) AND tenant_id IS NULL AND NOT _theirs({0}, NULL, {1})".format
    by_memory, by_session = f"memory_id IN {ids}", f"session_id IN {sessions}"
    for place, name, table, owner, link in (
        ("memory", "memory_id", "memories", "user_id", by_memory),
        ("residue", "locator", "residue", "user_id", by_memory),
        ("backup", "place", "backups", "user_id", by_memory),
        ("log entry", "coalesce(write_id, locator)", STORED_WRITES, "subject_user_id", by_memory),
        ("conversation", "session_id", "events", "user_id", by_session),
    ):
        yield f"SELECT '{place}', {name}, 'no_tenant' FROM {table} WHERE {is_unsure(owner, link)}"


def _still_there(earlier: Sequence[Spared]) -> Iterator[str]:
    for code, place, column, table in (
        ("derived", "memory", "memory_id", "memories"),
        ("written_with", "memory", "memory_id", "memories"),
        ("took_part", "conversation", "session_id", "events"),
        ("recalled", "conversation", "session_id", "events"),
    ):
        if ids := [each.id for each in earlier if each.code == code]:
            yield (
                f"SELECT '{place}', {column}, '{code}' FROM {table} "
                f"WHERE {column} IN (SELECT unnest({literals(ids)}))"
            )


def _mentions(person: Person) -> Iterator[str]:
    """The same id in another tenant is someone else, and so are the mentions of it there."""
    ids, sessions = f"(FROM {person.memory_ids})", f"(FROM {person.session_ids})"

    def mention(*columns: str) -> str:
        return f"_mentions(concat_ws(' ', {', '.join(columns)}))"

    here = "_link(tenant_id, '') NOT NULL"
    not_theirs = f"{here} AND NOT _theirs(user_id, tenant_id, memory_id IN {ids})"
    yield f"""
        SELECT 'memory', memory_id, 'mention' FROM memories WHERE {not_theirs}
        AND {mention("text", "extra", "memory_id", "session_id", "revoked_reason")}"""
    yield f"""
        SELECT 'residue', locator, 'mention' FROM residue
        WHERE {not_theirs} AND {mention("text", "extra", "memory_id")}"""
    uris = "array_to_string([s.uri FOR s IN sources], ' ')"
    yield f"""
        SELECT 'log entry', coalesce(write_id, locator), 'mention' FROM {STORED_WRITES}
        WHERE {here} AND NOT {their_write(person.memory_ids)}
        AND {mention("extra", "memory_id", "write_id", uris)}"""
    mentioning = f"SELECT source_sha256 FROM payloads WHERE {mention(_BODY, 'extra')}"
    yield f"""
        SELECT 'conversation', session_id, 'mention' FROM events
        WHERE {here} AND NOT _theirs(user_id, tenant_id, session_id IN {sessions})
        AND ({mention("uri", "session_id")} OR body_sha256 IN ({mentioning}))"""
    yield f"""
        SELECT 'source', source_sha256, 'mention' FROM (
            ({mentioning}) EXCEPT FROM {person.sources} EXCEPT SELECT body_sha256 FROM events
            EXCEPT (SELECT unnest(sources).sha256 FROM writes WHERE NOT {here}
                    EXCEPT SELECT unnest(sources).sha256 FROM writes WHERE {here})
        )"""
    yield f"""
        SELECT 'conversation', session_id, 'mention' FROM sessions
        WHERE NOT _theirs(user_id, NULL, session_id IN {sessions})
        AND {mention("extra", "session_id")}"""
