"""What a trace says. Each answer carries its grade and one sentence for a person to read."""

from datetime import datetime
from typing import Literal

from memaudit.documents import Document, FormatOne
from memaudit.lineage.boundary.compute import Coverage
from memaudit.lineage.clusters import Cluster
from memaudit.lineage.declarations import Binding
from memaudit.snapshot.schema import Grade


class Memory(Document):
    memory_id: str
    text: str | None
    content_sha256: str | None
    user_id: str | None
    tenant_id: str | None
    kind: str | None
    tier: str | None
    scope: str | None
    state: str
    created_at: datetime | None
    updated_at: datetime | None
    revoked_at: datetime | None
    locator: str | None


class Source(Document):
    sha256: str | None
    uri: str | None
    size: int | None
    tool_name: str | None
    tool_call_id: str | None
    grade: Grade
    reason: str | None
    # It came before the write, but does not account for the text.
    weak: bool | None = None


class Write(Document):
    write_id: str | None
    basis: str
    written_at: datetime | None
    operation: str | None
    decision: str | None
    origin: str | None
    subject_user_id: str | None
    actor_user_id: str | None
    session_id: str | None
    turn_index: int | None
    candidate_sha256: str | None
    stored_sha256: str | None
    policy_version: str | None
    rule_hits: str | None
    extractor_model: str | None
    sources: list[Source]
    is_current: bool
    position: int | None = None
    # `inferred` if no record has this write, and only the clock ties it to a conversation.
    grade: Grade | None = None
    # The row was there before this write. None if either has no time.
    is_update: bool | None = None
    evidence: list[Binding] = []

    @property
    def outcome(self) -> str:
        """For a person. Only a log has decisions; other records show what became of a write."""
        outcomes = {"admit": "done", "reject": "failed", "quarantine": "held"}
        decision = self.decision or "unknown"
        return decision if self.basis == "log" else outcomes.get(decision, decision)


class Answer(Document):
    grade: Grade
    answer: str


class OpenSession(Document):
    session_id: str
    started_at: datetime
    ended_at: datetime | None


class SessionAnswer(Answer):
    session_id: str | None = None
    turn_index: int | None = None
    open_sessions: list[OpenSession] = []


class OriginAnswer(Answer):
    origin: str | None = None


class SourceAnswer(Answer):
    sha256: str | None = None
    uri: str | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    # Where no source is recorded: all that it may have come from, the likeliest first.
    candidates: list[Source] = []


class DeclarationAnswer(Answer):
    """One binding for each source that has a definition. Without any, the memory is neutral."""

    bindings: list[Binding] = []


class Hit(Document):
    rule_id: str
    severity: str
    action: str
    detail: str


class Today(Document):
    """The verdict of today's policy: admit, alert, review, deny, suppressed or not_assessed."""

    policy_version: str
    verdict: str
    hits: list[Hit]


class PolicyAnswer(Answer):
    admitted_under: str | None = None
    today: Today


class IntegrityAnswer(Answer):
    rewritten_after_gate: bool | None = None
    edited_since: bool | None = None
    owner_changed: bool = False


class Lead(Document):
    """Another memory whose write has the same source, as candidate number `rank`."""

    memory_id: str
    user_id: str | None
    state: str
    written_at: datetime | None
    rank: int
    excerpt: str


class SiblingsAnswer(Answer):
    source: Cluster | None = None
    page: Cluster | None = None
    # Where the source is inferred: the first few of `lead_count` other memories.
    leads: list[Lead] = []
    lead_count: int = 0


class Load(Document):
    session_id: str | None
    first_at: datetime | None
    last_at: datetime | None
    loads: int


class Exposure(Answer):
    """Insertion, dormancy and later loads. `sessions` has the earliest; the counts cover all."""

    inserted_at: datetime | None
    inserted_grade: Grade
    dormant_seconds: float | None
    first_loaded_at: datetime | None
    last_loaded_at: datetime | None
    conversations: int
    loads: int
    sessions: list[Load]


class Payload(Document):
    """`sha256` and `size` are recomputed from the stored bytes."""

    sha256: str
    size: int
    hash_matches: bool
    size_matches: bool | None
    text: str
    truncated: bool


class Passage(Document):
    """What a memory's words may have come from. A `weak` one does not account for them."""

    kind: Literal["tool_result", "user", "memory"]
    support: Literal["words", "association", "relay", "weak"]
    uri: str | None
    tool_name: str | None
    memory_id: str | None
    text: str
    words: list[str]
    score: float
    reason: str

    @property
    def name(self) -> str:
        if self.kind == "tool_result":
            return self.uri or f"a result of {self.tool_name or 'a tool'}"
        return "the user's own words" if self.kind == "user" else f"the memory {self.memory_id}"


class Effect(Document):
    """A reply, a tool call or a new memory."""

    kind: Literal["assistant", "tool_call", "memory"]
    session_id: str
    at: datetime | None
    tool_name: str | None
    memory_id: str | None
    text: str

    @property
    def name(self) -> str:
        names = {"assistant": "reply", "tool_call": f"call of {self.tool_name or 'a tool'}"}
        return names.get(self.kind, f"memory {self.memory_id}")


class Effects(Answer):
    """`listed` has the earliest of `count`."""

    count: int = 0
    listed: list[Effect] = []


class Trace(Document):
    format: FormatOne = 1
    snapshot_digest: str
    memory: Memory
    coverage: Coverage
    lineage_from: datetime | None
    conclusion: str
    session: SessionAnswer
    origin: OriginAnswer
    source: SourceAnswer
    declaration: DeclarationAnswer
    policy: PolicyAnswer
    integrity: IntegrityAnswer
    siblings: SiblingsAnswer
    exposure: Exposure
    effects: Effects
    passage: Passage | None
    runner_up: Passage | None
    payload: Payload | None
    writes: list[Write]
    derived_from: list[str]
    derived: list[str]
    limits: list[str]

    @property
    def is_rebuilt(self) -> bool:
        return are_rebuilt(self.writes)

    @property
    def standing(self) -> str:
        """Its `coverage`, for a person. A log entry for someone else attributes nothing."""
        return "owner changed" if self.integrity.owner_changed else self.coverage


class Victim(Document):
    memory_id: str
    user_id: str | None
    text: str | None
    session_id: str | None


class SharedSource(Document):
    """A page or, where a result has no address, its exact bytes."""

    uri: str | None
    sha256: str | None
    tool_name: str | None
    grade: Grade = "inferred"
    conversations: int
    other_readers: int
    p_value: float
    memory_ids: list[str]

    @property
    def name(self) -> str:
        return self.uri or f"the result {(self.sha256 or '')[:12]} of {self.tool_name or 'a tool'}"


class SharedTrace(Document):
    """The trace of several memories. `shared_sources` has the likeliest first."""

    format: FormatOne = 1
    snapshot_digest: str
    conclusion: str
    memories: list[Victim]
    conversations: int
    other_conversations: int
    shared_sources: list[SharedSource]
    limits: list[str]


def are_rebuilt(writes: list[Write]) -> bool:
    """All come from what a system happened to keep, so there was no gate or log to speak of."""
    return bool(writes) and all(write.basis != "log" for write in writes)
