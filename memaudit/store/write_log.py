"""The tables that the migration creates and the recorder fills."""

from typing import Literal

LOG = "memory_write_log"
DERIVATIONS = "memory_derivations"
PAYLOADS = "source_payloads"
QUARANTINE = "memory_quarantine"
LINEAGE = "memory_lineage"
# In MySQL only, where triggers refuse a statement by inserting into it.
GUARD = "memory_guard"

FORMAT = 1

# A `name` is text that can be indexed. The database numbers a `serial`, except in a log that is
# older than the migration, where it stays null.
Kind = Literal["serial", "name", "text", "integer", "instant", "sha256", "json", "bytes"]

COLUMNS: dict[str, dict[str, Kind]] = {
    LOG: {
        "log_sequence": "serial",
        "write_id": "name",
        "memory_id": "name",
        "operation": "name",
        "subject_user_id": "name",
        "actor_user_id": "name",
        "tenant_id": "name",
        "session_id": "name",
        "turn_index": "integer",
        "origin": "name",
        "tool_name": "text",
        "tool_call_id": "text",
        "source_uri": "text",
        "source_sha256": "sha256",
        "source_bytes": "integer",
        "candidate_sha256": "sha256",
        "stored_sha256": "sha256",
        "extractor_model": "text",
        "prompt_version": "text",
        "policy_version": "text",
        "policy_sha256": "sha256",
        "slot": "text",
        "decision": "name",
        "rule_hits": "json",
        "classifier": "json",
        "admitted_at": "instant",
        "settles_write_id": "name",
        "settled_by": "text",
        "settled_reason": "text",
        "definition_scope": "text",
        "definition_name": "text",
        "definition_version": "text",
        "definition_fingerprint": "text",
        "evidence_authority": "name",
        "evidence_verification": "name",
        "evidence_version": "text",
    },
    DERIVATIONS: {"parent_id": "name", "child_id": "name", "write_id": "name"},
    PAYLOADS: {"source_sha256": "sha256", "body": "bytes"},
    QUARANTINE: {"write_id": "name", "candidate": "text"},
    # `memory_key` is a JSON list of the columns that a `memory_id` is made of.
    LINEAGE: {
        "format": "integer",
        "lineage_from": "instant",
        "memory_table": "text",
        "memory_key": "text",
    },
}
