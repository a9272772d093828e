"""What a trace says. Each answer carries its grade and one sentence for a person to read."""

from datetime import datetime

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
    payload: Payload | None
    writes: list[Write]
    derived_from: list[str]
    derived: list[str]
    limits: list[str]

    @property
    def is_rebuilt(self) -> bool:
        return are_rebuilt(self.writes)


def are_rebuilt(writes: list[Write]) -> bool:
    """All come from what a system happened to keep, so there was no gate or log to speak of."""
    return bool(writes) and all(write.basis != "log" for write in writes)
