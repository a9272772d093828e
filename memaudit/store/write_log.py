"""The schema of the tables that the migration creates and the recorder fills, in any dialect."""

from typing import Literal, NamedTuple, get_args

LOG = "memory_write_log"
DERIVATIONS = "memory_derivations"
PAYLOADS = "source_payloads"
QUARANTINE = "memory_quarantine"
LINEAGE = "memory_lineage"
# In MySQL only, where triggers refuse a statement by inserting into it.
GUARD = "memory_guard"

FORMAT = 1

# What the columns of format 1 cannot say is marked in `rule_hits`, so that old logs take it too.
# A delete has no `operation`, and the hash of the empty text.
DELETE_MARK = "operation:delete"
# Followed by the decision that enforcing would have made.
SHADOW_MARK = "shadow"
# Followed by fail or continue. The entry's `classifier` has `since` and the number of `writes`.
OUTAGE_MARK = "log-outage"
# An erasure blanks an entry where it stands: its number, time and decision stay.
ERASED_MARK = "erased"
# The `memory_key` of a log that lies beside a store, and has no memory table.
NO_KEY = "[]"
# What a writer reads of an entry, to tell a retry from another write.
READ_ON_RETRY = ("decision", "memory_id", "operation", "subject_user_id", "candidate_sha256")

Authority = Literal["untrusted", "user_asserted", "repository_attested", "system_attested"]
Verification = Literal["unknown", "verified", "not_verified"]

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

PURPOSES = {
    LOG: "One entry for every write that was proposed, admitted or not.",
    DERIVATIONS: "Which memories were made from which.",
    PAYLOADS: "The exact bytes of each source, under their hash.",
    QUARANTINE: "Candidates that wait for a person's decision.",
    LINEAGE: "One row: from when every write is expected in the log.",
}
KEYS = {LOG: "log_sequence", PAYLOADS: "source_sha256", QUARANTINE: "write_id", LINEAGE: "format"}
REQUIRED = {
    LOG: ("write_id", "decision", "admitted_at"),
    DERIVATIONS: ("parent_id", "child_id"),
    **{table: tuple(COLUMNS[table]) for table in (PAYLOADS, QUARANTINE, LINEAGE)},
}

_CHOICES = {
    "origin": ("user_turn", "tool_result", "agent_inference"),
    "decision": ("admit", "quarantine", "reject"),
    "operation": ("insert", "update"),
    "evidence_authority": get_args(Authority),
    "evidence_verification": get_args(Verification),
}


class Index(NamedTuple):
    """A `partial` index leaves out the rows where its first column is null."""

    name: str
    table: str
    columns: tuple[str, ...]
    partial: bool = False


INDEXES = (
    Index(f"{LOG}_by_source", LOG, ("source_sha256",), partial=True),
    Index(f"{LOG}_by_memory", LOG, ("memory_id",)),
    Index(f"{LOG}_by_subject", LOG, ("subject_user_id", "admitted_at")),
    Index(f"{DERIVATIONS}_by_parent", DERIVATIONS, ("parent_id",)),
    Index(f"{DERIVATIONS}_by_child", DERIVATIONS, ("child_id",)),
)
# A log older than the migration may repeat a write_id, so this one cannot be unique.
BY_WRITE = Index(f"{LOG}_by_write", LOG, ("write_id",))


def log_checks(is_hash: str, row: str = "") -> dict[str, str]:
    """Conditions by name. As in SQL, only false fails. `row` goes before each column."""
    checks = {f"known_{name}": f"{row}{name} IN {choices!r}" for name, choices in _CHOICES.items()}
    checks |= {
        f"{name}_is_32_bytes": is_hash.format(row + name)
        for name, kind in COLUMNS[LOG].items()
        if kind == "sha256"
    }
    # A candidate is rejected for lacking provenance, and that must be logged too.
    rejected = f"{row}decision = 'reject'"
    return checks | {
        "origin_is_given": f"{row}origin IS NOT NULL OR {rejected}",
        "tool_result_has_hash": (
            f"{row}origin <> 'tool_result' OR {row}source_sha256 IS NOT NULL OR {rejected}"
        ),
        "admission_has_memory": f"{row}decision <> 'admit' OR {row}memory_id IS NOT NULL",
    }
