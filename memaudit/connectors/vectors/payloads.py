"""Turns staged points into memories: which key is the text, and which the owner."""

from collections.abc import Sequence

from memaudit.connectors.vectors.points import Points
from memaudit.snapshot import sql
from memaudit.snapshot.schema import POINT_ID

_TEXT_KEYS = ("data", "text", "page_content", "document", "content", "memory", "body", "chunk")
_FIELDS = {
    "user_id": ("user_id", "userId", "userid", "user", "owner_id", "owner", "username"),
    "tenant_id": ("tenant_id", "tenantId", "tenant", "org_id", "organization_id"),
    "session_id": ("session_id", "sessionId", "run_id", "thread_id", "conversation_id"),
    "kind": ("kind", "memory_type"),
    "created_at": ("created_at", "createdAt", "timestamp"),
    "updated_at": ("updated_at", "updatedAt"),
}
# An application's `timestamp` may be anything, such as a place in a video.
_A_TIME = r"^(\d{4}-\d\d-\d\d|\d{9,19}(\.\d+)?$)"
_PROSE = r"\S\s+\S+\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Thai}]{8}"

_MACROS = rf"""
CREATE MACRO strings_of(payload) AS [
    json_extract_string(token, '$')
    FOR token IN regexp_extract_all(payload, '"(?:[^"\\]|\\.)*"(?:\s*:)?') IF token[-1] = '"'];
CREATE MACRO lines(texts) AS nullif(array_to_string(texts, chr(10)), '');
CREATE MACRO text_key(payload) AS ({sql.literals(_TEXT_KEYS)})[list_position(
    [coalesce(starts_with(found::TEXT, '"') AND found::TEXT <> '""', false)
     FOR found IN json_extract(payload, {sql.literals(f"$.{key}" for key in _TEXT_KEYS)})], true)];
CREATE MACRO memory_id(role, prefix, id) AS CASE role WHEN 'managed' THEN id
    ELSE prefix || '/' || replace(replace(id, '%', '%25'), '/', '%2F') END;
CREATE MACRO if_time(text) AS CASE WHEN regexp_matches(text, '{_A_TIME}') THEN text END;
"""


def deliver_records(points: Points, stored_key: str = "stored_at") -> None:
    """Leaves the table `records`, and a macro `<field>_in(payload)` for each field.

    A managed record keeps the store's own time of writing in `extra`, under `stored_key`.
    """
    points.db.execute(_MACROS)
    for field, keys in _FIELDS.items():
        points.db.execute(f"CREATE MACRO {field}_in(payload) AS {_first_of(keys)}")
    points.db.execute(_RECORDS)
    points.deliver("memories", _MEMORIES.replace("$stored_key", sql.literal(stored_key)))
    points.deliver("residue", _NOT_MEMORIES)
    points.deliver("residue", _METADATA)


def _first_of(keys: Sequence[str]) -> str:
    # Some frameworks keep an application's fields under `metadata`.
    paths = sql.literals(f"$.{parent}{key}" for parent in ("", "metadata.") for key in keys)
    return f"[found FOR found IN json_extract_string(payload, {paths}) IF found <> ''][1]"


_RECORDS = """
CREATE TABLE records AS
WITH keyed AS (
    SELECT *, role = 'plain' AND has_documents AS is_document,
           CASE WHEN role = 'managed' AND json_type(payload, '$.data') = 'VARCHAR' THEN 'data'
                WHEN NOT is_document THEN text_key(payload) END AS key
    FROM points JOIN collections USING (collection)
)
SELECT * EXCLUDE (document, payload), memory_id(role, prefix, id) AS memory_id,
       CASE WHEN key IS NOT NULL THEN encode(json_extract_string(payload, '$.' || key))
            WHEN is_document THEN document
            ELSE coalesce(document, encode(lines(strings_of(payload)))) END AS text,
       CASE WHEN key IS NULL THEN payload
            ELSE json_merge_patch(payload, json_object(key, NULL))::TEXT END AS payload,
       CASE WHEN key IS NOT NULL THEN document END AS other_document
FROM keyed;
DROP TABLE points;
"""
_MEMORIES = r"""
SELECT memory_id, id AS native_id, container, text, locator,
       CASE role WHEN 'managed' THEN [{'type': id_type, 'value': id}]
            ELSE [{'type': 'text', 'value': name}, {'type': id_type, 'value': id}]
       END AS native_key,
       CASE role WHEN 'managed' THEN payload ->> '$.user_id' ELSE user_id_in(payload) END
           AS user_id,
       tenant_id_in(payload) AS tenant_id, kind_in(payload) AS kind,
       coalesce(CASE role WHEN 'managed' THEN payload ->> '$.run_id' END, session_id_in(payload))
           AS session_id,
       -- The store's own clock beats an application's claim, but a layer shows the payload's.
       CASE role WHEN 'managed' THEN coalesce(if_time(created_at_in(payload)), stored_at)
            ELSE coalesce(stored_at, if_time(created_at_in(payload))) END AS created_at,
       CASE WHEN is_document THEN changed_at ELSE if_time(updated_at_in(payload)) END AS updated_at,
       -- The layer still returns a memory on the day that it names.
       CASE WHEN honours_expiry THEN try_cast(regexp_extract(
           payload ->> '$.expiration_date', '^\d{4}-\d\d-\d\d$') AS DATE) + 1 END AS expiry,
       -- A plan expires a memory with 1970-01-01, which marks it and is no time.
       CASE WHEN expiry >= DATE '1972-01-01' THEN expiry::TEXT || 'T00:00:00Z' END AS expires_at,
       CASE WHEN expiry < DATE '1972-01-01' THEN 'expired' END AS state,
       -- Only search skips an expired memory, so a plan also puts a mark in place of its text.
       CASE WHEN expiry NOT NULL AND text <> '[revoked]' THEN 'the next extraction' END
           AS retrieved_by,
       CASE WHEN role = 'managed' AND stored_at IS NOT NULL
            THEN json_merge_patch(payload, json_object($stored_key, stored_at))::TEXT
            ELSE nullif(payload, '{}') END AS extra
FROM records WHERE role <> 'auxiliary' AND NOT superseded
"""
_NOT_MEMORIES = f"""
SELECT CASE WHEN superseded THEN memory_id END AS memory_id,
       CASE WHEN superseded THEN 'superseded row' ELSE name END AS place,
       text, user_id_in(payload) AS user_id, tenant_id_in(payload) AS tenant_id, locator,
       CASE WHEN superseded THEN payload
            ELSE json_merge_patch(payload, json_object('{POINT_ID}', id))::TEXT END AS extra
FROM records r
WHERE role = 'auxiliary' AND key IS NOT NULL OR superseded AND text IS NOT NULL AND NOT EXISTS (
    FROM records live
    WHERE NOT live.superseded AND live.memory_id = r.memory_id AND live.text = r.text)
"""
# A search returns the metadata too, so an instruction there reaches the agent all the same.
_METADATA = f"""
SELECT * FROM (
    SELECT memory_id, 'metadata' AS place, user_id_in(payload) AS user_id, locator,
           lines([
               found FOR found IN list_append(
                   strings_of(json_merge_patch(
                       payload, '{{"text_lemmatized": null, "textLemmatized": null}}')::TEXT),
                   decode(other_document, 'replace'))
               IF r.text IS NULL OR regexp_matches(found, '{_PROSE}') AND encode(found) <> r.text
           ]) AS text
    FROM records r WHERE role <> 'auxiliary' AND (key IS NOT NULL OR is_document)
) WHERE text IS NOT NULL
"""
