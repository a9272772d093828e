"""What the response report shows. Every list in it is bounded, whatever the incident's size."""

from datetime import datetime
from typing import Literal

from memaudit.documents import Document, FormatOne
from memaudit.lineage.trace.models import Passage
from memaudit.plans.models import Group, Selector
from memaudit.plans.recheck.models import Check
from memaudit.reporting.incident.models import Sample
from memaudit.snapshot.schema import Grade

Column = Literal["source", "memory", "user", "effect"]


class Answer(Document):
    question: str
    says: str
    grade: Grade
    example: str | None = None


class Counts(Document):
    """Of the affected `memories`, `sourced` have a source, and `derived` came from the others.

    `users` own or loaded one. `loads` counts conversations, leaving out those that wrote them.
    Of the `later_memories` that they account for, the plan leaves out `later_unplanned`.
    """

    memories: int
    sourced: int
    derived: int
    sources: int
    owners: int
    users: int
    loads: int
    users_loading: int
    replies: int
    tool_calls: int
    later_memories: int
    later_unplanned: int
    users_answered: int


class Source(Document):
    """A page under all its `versions`, or else a tool result by its hash."""

    uri: str | None
    sha256: str | None
    grade: Grade
    versions: int
    memories: int


class Milestone(Document):
    name: str
    says: str
    at: datetime
    grade: Grade


class User(Document):
    user_id: str | None
    memories: int
    first_written: datetime | None
    loads: int
    replies: int
    tool_calls: int


class Effect(Document):
    """A `reply`, `tool_call` or `memory` that followed a load of `memory_ids`."""

    at: datetime | None
    kind: str
    grade: Grade
    user_id: str | None
    session_id: str
    tool_name: str | None
    child_id: str | None
    excerpt: str | None
    memory_ids: list[str]


class Node(Document):
    column: Column
    label: str
    note: str


class Edge(Document):
    """`start` and `end` are positions in the list of nodes."""

    start: int
    end: int
    grade: Grade
    weight: int


class Flow(Document):
    nodes: list[Node]
    edges: list[Edge]


class Outcome(Document):
    """The recheck on a later case. `removed` counts the plan's targets that are not live there."""

    held: bool
    verdict: str
    snapshot_digest: str
    snapshot_at: datetime
    removed: int
    checks: list[Check]
    leftovers: list[str]


class PlanView(Document):
    plan_id: str
    revoke: int
    review: int
    selectors: list[Selector]
    filters: list[Selector]
    groups: list[Group]
    warnings: list[str]


class ResponseReport(Document):
    """Without an `outcome`, nothing is known of whether the plan was run."""

    format: FormatOne = 1
    verdict: str
    redacted: bool
    answers: list[Answer]
    unknowns: list[str]
    counts: Counts
    flow: Flow
    sources: list[Source]
    passage: Passage | None
    samples: list[Sample]
    milestones: list[Milestone]
    users: list[User]
    effects: list[Effect]
    plan: PlanView
    outcome: Outcome | None
    stores: list[str]
    ticket: str | None
    operator: str
    snapshot_at: datetime
    snapshot_digest: str
    policy_sha256: str
    tool_version: str
