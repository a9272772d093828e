"""The constraints and indexes of the tables in `store.write_log`, whatever the dialect."""

from typing import NamedTuple, get_args

from memaudit.snapshot.declarations import Authority, Verification
from memaudit.store.write_log import COLUMNS, DERIVATIONS, LINEAGE, LOG, PAYLOADS, QUARANTINE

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
