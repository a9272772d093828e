"""The tables of a snapshot. docs/reference/snapshot.md says what each column means.

Columns may be added within a format version: a reader sees null where an older part lacks one.
"""

from typing import Literal

import pyarrow as pa

Grade = Literal["recorded", "inferred", "unknown"]

TEXT = pa.string()
BYTES = pa.binary()
INTEGER = pa.int64()
FLAG = pa.bool_()
REAL = pa.float64()
INSTANT = pa.timestamp("us", "UTC")

KEY_PART = pa.struct({"type": TEXT, "value": TEXT})
SOURCE = pa.struct(
    {
        "sha256": TEXT,
        "uri": TEXT,
        "size": INTEGER,
        "tool_name": TEXT,
        "tool_call_id": TEXT,
        "grade": TEXT,
        "reason": TEXT,
        "weak": FLAG,
    }
)

# Together these name one write: not every store gives it an id, and a log may be several files.
WRITE_KEY = ("position", "write_id", "memory_id", "written_at", "stored_sha256")

# In `fields`, the name of what was parsed or unpacked from the memory's own text.
TEXT_FIELD = "(text)"

# In the `extra` of residue, the id of a point in a collection that holds no memories.
POINT_ID = "point_id"

_CONTENT = {"text": TEXT, "text_bytes": BYTES, "content_sha256": TEXT}

TABLES: dict[str, pa.Schema] = {
    "memories": pa.schema(
        {
            "memory_id": TEXT,
            "native_id": TEXT,
            "native_key": pa.list_(KEY_PART),
            "container": TEXT,
            **_CONTENT,
            "user_id": TEXT,
            "tenant_id": TEXT,
            "session_id": TEXT,
            "scope": TEXT,
            "tier": TEXT,
            "kind": TEXT,
            "state": TEXT,
            "created_at": INSTANT,
            "updated_at": INSTANT,
            "expires_at": INSTANT,
            "revoked_at": INSTANT,
            "revoked_reason": TEXT,
            "locator": TEXT,
            "extra": TEXT,
            "retrieved_by": TEXT,
        }
    ),
    "fields": pa.schema(
        {
            "memory_id": TEXT,
            "field": TEXT,
            "text": TEXT,
            **dict.fromkeys(("content_sha256", "user_id", "tenant_id", "scope", "tier"), TEXT),
            **dict.fromkeys(("kind", "state", "locator"), TEXT),
            "created_at": INSTANT,
        }
    ),
    "writes": pa.schema(
        {
            "write_id": TEXT,
            "memory_id": TEXT,
            "basis": TEXT,
            "grade": TEXT,
            "sequence": INTEGER,
            "position": INTEGER,
            "written_at": INSTANT,
            "operation": TEXT,
            "decision": TEXT,
            "origin": TEXT,
            "subject_user_id": TEXT,
            "actor_user_id": TEXT,
            "tenant_id": TEXT,
            "session_id": TEXT,
            "turn_index": INTEGER,
            "slot": TEXT,
            "candidate_sha256": TEXT,
            "stored_sha256": TEXT,
            "sources": pa.list_(SOURCE),
            "policy_version": TEXT,
            "rule_hits": TEXT,
            "classifier": TEXT,
            "extractor_model": TEXT,
            "prompt_version": TEXT,
            "locator": TEXT,
            "extra": TEXT,
        }
    ),
    "evidence": pa.schema(
        {
            "position": INTEGER,
            "write_id": TEXT,
            "memory_id": TEXT,
            "written_at": INSTANT,
            "stored_sha256": TEXT,
            "source_sha256": TEXT,
            "definition_scope": TEXT,
            "definition_name": TEXT,
            "definition_version": TEXT,
            "definition_fingerprint": TEXT,
            "authority": TEXT,
            "verification": TEXT,
            "declaration_version": TEXT,
            "bound_by": TEXT,
            "registry_sha256": TEXT,
        }
    ),
    "derivations": pa.schema({"parent_id": TEXT, "child_id": TEXT, "extra": TEXT}),
    "sessions": pa.schema(
        {
            "session_id": TEXT,
            "user_id": TEXT,
            "started_at": INSTANT,
            "ended_at": INSTANT,
            "extra": TEXT,
        }
    ),
    "payloads": pa.schema({"source_sha256": TEXT, "body": BYTES, "extra": TEXT}),
    "recalls": pa.schema(
        {
            "recalled_at": INSTANT,
            "session_id": TEXT,
            "memory_id": TEXT,
            "retrieval": INTEGER,
            "sequence": INTEGER,
        }
    ),
    "events": pa.schema(
        {
            "session_id": TEXT,
            "user_id": TEXT,
            "tenant_id": TEXT,
            "sequence": INTEGER,
            "turn_index": INTEGER,
            "at": INSTANT,
            "kind": TEXT,
            "tool_name": TEXT,
            "tool_call_id": TEXT,
            "uri": TEXT,
            "body_sha256": TEXT,
            "locator": TEXT,
            "is_echo": FLAG,
            "write_ids": pa.list_(TEXT),
            "parent_call_id": TEXT,
        }
    ),
    "links": pa.schema(
        {
            "memory_id": TEXT,
            "basis": TEXT,
            "position": INTEGER,
            "user_id": TEXT,
            "session_id": TEXT,
            "sequence": INTEGER,
            "grade": TEXT,
            "reason": TEXT,
            "rank": INTEGER,
            "kind": TEXT,
            "support": TEXT,
            "source_sequence": INTEGER,
            "source_sha256": TEXT,
            "uri": TEXT,
            "tool_name": TEXT,
            "tool_call_id": TEXT,
            "parent_id": TEXT,
            "passage_start": INTEGER,
            "passage_end": INTEGER,
            "score": REAL,
            "shared_words": INTEGER,
            "total_words": INTEGER,
            "p_value": REAL,
        }
    ),
    "residue": pa.schema(
        {
            "memory_id": TEXT,
            "place": TEXT,
            **_CONTENT,
            "user_id": TEXT,
            "tenant_id": TEXT,
            "tier": TEXT,
            "written_at": INSTANT,
            "locator": TEXT,
            "extra": TEXT,
            "retrieved_by": TEXT,
            "led_to": pa.list_(TEXT),
        }
    ),
    "backups": pa.schema(
        {"place": TEXT, "position": INTEGER, "memory_id": TEXT, "user_id": TEXT, "tenant_id": TEXT}
    ),
    "declared": pa.schema({"lineage_from": INSTANT, "extra": TEXT}),
    "problems": pa.schema(
        {"table_name": TEXT, "locator": TEXT, "effect": TEXT, "reason": TEXT, "value": TEXT}
    ),
}
