"""Finds a text in the live rows, the residue, the conversations and the sources."""

import json
from datetime import datetime
from typing import NamedTuple

import polars as pl

from memaudit.errors import MemauditError
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.decode import ENCODED
from memaudit.text.display import refang
from memaudit.text.fold import FOLDABLE, fold
from memaudit.text.normalise import DOTTED_I
from memaudit.text.variants_column import STORED, with_variants

_BATCH_ROWS = 30_000
_MAY_BE_DISGUISED = f"{FOLDABLE}|{ENCODED}"
# A longer pattern would rule out hardly more rows, and could push RE2 off its DFA.
_PREFILTER_CHARACTERS = 16

_LIVE_AND_RESIDUE = """(
    SELECT memory_id, state, NULL::VARCHAR AS place, user_id, tenant_id, created_at, locator, text
    FROM memories WHERE state = 'live'
    UNION ALL
    SELECT memory_id, 'residue', place, user_id, tenant_id, written_at, locator, text FROM residue
)"""
_LIVE_FIELDS = """(
    SELECT memory_id, state, field AS place, user_id, tenant_id, created_at, locator, text
    FROM fields WHERE state = 'live'
)"""
_BODIES = "(SELECT source_sha256 AS sha256, decode(body, 'replace') AS text FROM payloads)"
_URIS = "(SELECT uri AS text FROM events UNION SELECT source_uri FROM write_sources)"
# A message that its system also keeps as residue is listed once.
_IN_CONVERSATIONS = """
SELECT 'conversation' AS state, kind AS place, user_id, tenant_id, "at" AS created_at, locator,
       coalesce(b.text, uri) AS text, session_id, sequence, uri
FROM events e LEFT JOIN {bodies} b ON body_sha256 = sha256
WHERE (b.text NOT NULL OR kind <> 'tool_call' AND uri IN (FROM {uris}))
  AND NOT EXISTS (FROM residue r WHERE r.locator = e.locator AND content_sha256 = body_sha256)
"""
# A source that no conversation holds is one hit, however many writes name it.
_IN_SOURCES = """
WITH uses AS (
    SELECT coalesce(source_sha256, b.sha256) AS sha256, source_uri AS uri, b.text, user_id,
           written_at AS created_at
    FROM write_sources FULL JOIN {bodies} b ON source_sha256 = b.sha256
    WHERE b.text NOT NULL OR source_uri IN (FROM {uris})
)
SELECT 'source' AS state, if(text IS NULL, 'uri', 'payload') AS place, sha256 AS locator, uri,
       if(count(DISTINCT user_id) = 1, min(user_id), NULL) AS user_id,
       min(created_at) AS created_at, coalesce(text, uri) AS text
FROM uses ANTI JOIN events ON sha256 = body_sha256 WHERE {within} GROUP BY sha256, uri, text
"""


class Scope(NamedTuple):
    """Whose text to look at, and from when. What has no time may lie in any period."""

    user: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def condition(self) -> str:
        tests = ["true" if self.user is None else f"user_id = {literal(self.user)}"]
        for operator, at in ((">=", self.since), ("<", self.until)):
            if at:
                tests.append(f"(created_at {operator} TIMESTAMPTZ '{at}') IS NOT false")
        return " AND ".join(tests)


def spellings(wanted: str) -> list[str]:
    """As typed, and as a link that was pasted defanged; each also folded."""
    if not fold(wanted).strip():
        raise MemauditError("There is nothing to search for. Give some visible text.")
    typed = wanted.encode(errors="replace").decode()
    return sorted({form for each in (typed, refang(typed)) for form in (each, fold(each))})


def matching(snapshot: Snapshot, wanted: str) -> Relation:
    """The live rows and the residue whose text contains `wanted`."""
    return containing(snapshot, _LIVE_AND_RESIDUE, spellings(wanted))


def matching_fields(snapshot: Snapshot, wanted: str, in_text: Relation) -> Relation:
    """The fields that contain `wanted`, of the live rows that are not among those `in_text`."""
    query = f"""
    FROM {containing(snapshot, _LIVE_FIELDS, spellings(wanted))}
    ANTI JOIN (FROM {in_text} WHERE state = 'live') USING (memory_id)
    """
    return snapshot.view(query, "matching_fields")


def hits(snapshot: Snapshot, wanted: str, scope: Scope) -> Relation:
    """Rows, fields, and the steps of conversations and the sources, which have no `memory_id`."""
    _check(snapshot, scope)
    forms = spellings(wanted)
    # The arguments of a call, and many results, are JSON.
    escaped = {
        json.dumps(form, ensure_ascii=only)[1:-1] for form in forms for only in (True, False)
    }
    names = {
        "bodies": containing(snapshot, _BODIES, sorted({*forms, *escaped})),
        "uris": containing(snapshot, _URIS, forms),
        "within": scope.condition(),
    }
    rows = matching(snapshot, wanted)
    query = f"""
    FROM (FROM {rows} UNION ALL BY NAME FROM {matching_fields(snapshot, wanted, rows)}
          UNION ALL BY NAME {_IN_CONVERSATIONS.format(**names)})
    WHERE {scope.condition()} UNION ALL BY NAME ({_IN_SOURCES.format(**names)})
    """
    return snapshot.view(query, "hits")


def containing(snapshot: Snapshot, rows: str, spelled: list[str]) -> Relation:
    """The `rows` whose `text` has one of the spellings.

    Case is ignored, and the folded and the decoded variants count.
    """
    forms = [snapshot.value("SELECT lower($form)", form=form) for form in spelled]
    contains = " OR ".join(f"contains(lower(text), {literal(form)})" for form in forms)
    prefixes = "|".join(
        "".join(rf"\x{{{ord(character):X}}}" for character in form[:_PREFILTER_CHARACTERS])
        for form in forms
    )
    may_match = f"(?i:{prefixes})|{DOTTED_I}|{_MAY_BE_DISGUISED}"
    candidates = snapshot.keep(
        f"FROM {rows} WHERE regexp_matches(text, {literal(may_match)})", "candidates"
    )
    disguised = _matching_in_disguise(snapshot, candidates, contains)
    return snapshot.view(
        f"FROM {candidates} WHERE {contains} OR text IN (FROM {disguised})", "matching"
    )


def _check(snapshot: Snapshot, scope: Scope) -> None:
    if scope.since and scope.until and scope.since >= scope.until:
        raise MemauditError("--since must be before --until.")
    tables = ("memories", "residue", "events", "write_sources")
    users = " UNION ALL ".join(f"SELECT user_id FROM {table}" for table in tables)
    if scope.user is not None and not snapshot.value(f"SELECT {literal(scope.user)} IN ({users})"):
        raise MemauditError(f"Nothing in this case belongs to the user {scope.user}.")


def _matching_in_disguise(snapshot: Snapshot, candidates: Relation, test: str) -> Relation:
    """The stored texts that have a folded or decoded variant for which the SQL `test` holds."""
    found = snapshot.create("stored TEXT", "disguised")
    distinct = f"""
        SELECT DISTINCT text FROM {candidates}
        WHERE regexp_matches(text, {literal(_MAY_BE_DISGUISED)})
    """
    with snapshot.temporary(distinct, "may_be_disguised") as texts:
        for rows in snapshot.batches(f"SELECT text, text AS stored FROM {texts}", _BATCH_ROWS):
            variants = with_variants(rows).filter(pl.col("variant") != STORED)
            with snapshot.temporary(variants, "variants") as batch:
                snapshot.append(found, f"SELECT stored FROM {batch} WHERE {test}")
    return found
