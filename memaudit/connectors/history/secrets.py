"""Conversations are not memory, but a credential in one must be rotated all the same.

Each becomes residue, once a session and with only the words around it, so that the rules see the
credential and not the whole file or page that held it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from memaudit.connectors.history.messages import decoded
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.mask import secret_spans
from memaudit.text.secrets import ANY_SECRET_FORMAT

_BATCH_ROWS = 2_048
_AROUND = 120
# Kinds with no issuer's prefix, which any tutorial makes up.
_GENERIC = re.compile(r".*password|(?:url|bearer)-token|authorization|(?:quoted-)?api-key|jwt")
_EXAMPLE = re.compile(
    r"(?i)(?<!\.)example(?!\.\w)|sample|dummy|fake|placeholder|\b(?:demo|e\.g\.)|[_-]test[_-]"
)

# In JSON, a line or a string ends in an escape or a quote.
_SUSPECTS = rf"""
SELECT source_sha256, decode(body, 'replace') AS text FROM payloads
WHERE source_sha256 IN (SELECT body_sha256 FROM events) AND regexp_matches(
    if(text[1] IN ('{{', '['), text || replace(replace(replace(replace(
        text, '\n', chr(10)), '\"', '"'), '"}}', chr(10)), '", "', chr(10)), text),
    {literal(ANY_SECRET_FORMAT)})
"""
# Documentation is full of made-up credentials, which the agent then repeats. And what a prompt or
# a listing only repeats from the store is reported there.
_FIRST_IN_EACH_SESSION = """
WITH sightings AS (
    SELECT *, kind = 'tool_result' AND regexp_matches(
        concat(uri, ' ', tool_name), '(?i)^https?:|web_?search|search_?web') AS is_on_a_page
    FROM events JOIN {found} ON body_sha256 = sha256
    WHERE NOT ((kind IN ('state', 'system') OR is_echo) AND value IN (FROM {stored}))
    QUALIFY row_number() OVER (PARTITION BY session_id, value ORDER BY sequence, text) = 1
)
SELECT text, 'transcript' AS place, 'episodic' AS tier, user_id, tenant_id, "at" AS written_at,
       locator, json_object('session_id', session_id)::TEXT AS extra
FROM sightings s WHERE NOT (is_on_a_page AND may_be_example)
  AND NOT EXISTS (FROM residue r WHERE r.locator = s.locator AND content_sha256 = body_sha256)
ORDER BY session_id, sequence, text
"""


class _Secret(NamedTuple):
    value: str
    text: str
    may_be_example: bool


def secrets_as_residue(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    found = snapshot.create("sha256 TEXT, value TEXT, text TEXT, may_be_example BOOL", "secrets")
    for suspects in snapshot.batches(_SUSPECTS, _BATCH_ROWS):
        if rows := [(sha, *each) for sha, body in suspects.rows() for each in _in(decoded(body))]:
            snapshot.append(found, pl.DataFrame(rows, ["sha256", *_Secret._fields], orient="row"))
    query = _FIRST_IN_EACH_SESSION.format(found=found, stored=_stored(snapshot, found))
    yield from snapshot.batches(query, _BATCH_ROWS)


def _stored(snapshot: Snapshot, found: Relation) -> Relation:
    """The values that a live memory holds too."""
    values = snapshot.frame(f"SELECT DISTINCT value FROM {found}")["value"]
    held = pl.col("text").str.extract_many(pl.lit(values.implode()), overlapping=True)
    live = snapshot.scan("memories").filter(pl.col("state") == "live")
    stored = live.select(value=held).explode("value").drop_nulls().unique()
    return snapshot.keep(stored.collect() if len(values) else values.to_frame(), "stored")


def _in(value: Any, key: str = "") -> Iterator[_Secret]:
    """A field's name may be all that marks its value as a credential."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _in(item, key)
    elif isinstance(value, str):
        text = value.encode(errors="replace").decode()
        inside = list(_in_text(text))
        yield from inside
        if key and not inside and len(text) <= 2 * _AROUND:
            named = f"{json.dumps(key)}: {json.dumps(text, ensure_ascii=False)}"
            for each in _in_text(named):
                yield each._replace(may_be_example=bool(_EXAMPLE.search(each.text)))


def _in_text(text: str) -> Iterator[_Secret]:
    spans, seen = secret_spans(text), set()
    edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
    for nth, (start, end, kind) in enumerate(spans):
        value = text[start:end]
        if value in seen:
            continue
        # Half of a neighbour would not be known for a secret, and so would not be masked.
        before, after = text[edges[2 * nth] : start], text[end : edges[2 * nth + 3]]
        before, after = before[-_AROUND:], after[:_AROUND]
        line = before.rpartition("\n")[2] + value + after.partition("\n")[0]
        # What marks it as a secret may be far back in a command, or be the secret before it.
        reach = max(edges[2 * nth], text.rfind("\n", 0, start) + 1)
        wider = (text[back:end] + after for back in (reach, edges[max(0, 2 * nth - 1)]))
        for piece in (line, before + value + after, *wider):
            if any(piece[a:b] == value for a, b, _ in secret_spans(piece)):
                seen.add(value)
                is_example = bool(_GENERIC.fullmatch(kind) or _EXAMPLE.search(line))
                yield _Secret(value, piece, is_example)
                break
