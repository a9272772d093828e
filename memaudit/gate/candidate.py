"""What an application hands to the gate, and what it gets back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args
from uuid import UUID

from memaudit.errors import MemauditError
from memaudit.lineage.evidence import Definition
from memaudit.policy.row.python import Decision, Hit

Origin = Literal["user_turn", "tool_result", "agent_inference"]
Operation = Literal["insert", "update", "delete"]
Id = str | int | UUID | bytes
Key = Id | tuple[Id, ...]


def sha256(content: str | bytes) -> bytes:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).digest()


def _require(is_met: bool, name: str, wanted: str) -> None:
    if not is_met:
        raise MemauditError(f"{name}: give {wanted}.")


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where a candidate came from. Fill it in from your own code, never from a model's output."""

    origin: Origin
    session_id: Id | None = None
    turn_index: int | None = None
    actor_user_id: Id | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    source_uri: str | None = None
    source: bytes | None = field(default=None, repr=False)
    extractor_model: str | None = None
    prompt_version: str | None = None
    classifier: Mapping[str, object] | None = None
    definition: Definition | None = None
    definition_scope: str | None = None
    parents: Sequence[str] = ()

    def __post_init__(self) -> None:
        _require(isinstance(self.source, bytes | None), "source", "the exact bytes, undecoded")
        _require(isinstance(self.source_uri, str | None), "source_uri", "a string")
        _require(isinstance(self.turn_index, int | None), "turn_index", "a whole number")
        _require(isinstance(self.classifier, Mapping | None), "classifier", "a dict")
        _require(isinstance(self.definition, Definition | None), "definition", "a Definition")
        is_list = isinstance(self.parents, Sequence) and not isinstance(self.parents, str)
        are_ids = is_list and all(isinstance(each, str) for each in self.parents)
        _require(are_ids, "parents", "a list of memory ids, each a string")

    @property
    def has_origin(self) -> bool:
        return self.origin in get_args(Origin)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A proposed memory. `columns` holds values for the table's other columns, by their names."""

    text: str = field(repr=False)
    provenance: Provenance | None = None
    user_id: Id | None = None
    tenant_id: Id | None = None
    kind: str | None = None
    tier: str | None = None
    scope: str | None = None
    expires_at: datetime | None = None
    key: Key | None = None
    operation: Operation = "insert"
    columns: Mapping[str, object] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        _require(isinstance(self.text, str), "text", "a string")
        try:
            self.text.encode()
        except UnicodeEncodeError:
            raise MemauditError(
                "text: it has a lone surrogate, which no database can hold. Replace or remove it."
            ) from None
        _require(isinstance(self.provenance, Provenance | None), "provenance", "a Provenance")
        _require(self.operation in get_args(Operation), "operation", "insert, update or delete")
        for name in ("kind", "tier", "scope"):
            _require(isinstance(getattr(self, name), str | None), name, "a string")
        expiry = self.expires_at
        is_instant = expiry is None or (isinstance(expiry, datetime) and expiry.tzinfo is not None)
        _require(is_instant, "expires_at", "a datetime with a time zone")
        _require(isinstance(self.columns, Mapping), "columns", "a dict of column names and values")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`key` and `memory_id` name the stored row. They are None unless the write was admitted.

    `write_id` is empty if nothing was logged. `waived` is the refusal that shadow mode let pass.
    `repeated` says that the idempotency key had been logged before.
    """

    decision: Decision
    write_id: str
    hits: tuple[Hit, ...] = ()
    key: Key | None = None
    memory_id: str | None = None
    waived: Decision | None = None
    repeated: bool = False

    @property
    def admitted(self) -> bool:
        return self.decision == "admit"


@dataclass(frozen=True, kw_only=True)
class Quarantined:
    """A candidate that awaits review. Its text is untrusted, like any in the store."""

    write_id: str
    submitted_at: datetime
    candidate: Candidate
    hits: tuple[Hit, ...]
