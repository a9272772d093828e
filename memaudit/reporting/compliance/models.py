"""What the compliance report holds. It quotes no memory's text."""

from datetime import date, datetime
from typing import Literal

from memaudit.documents import Document, FormatOne
from memaudit.reporting.summary import VerdictCount
from memaudit.reporting.unread import UnreadPlace
from memaudit.snapshot.manifest import Store

Status = Literal["pass", "fail", "not assessed"]
Outcome = Literal["failed", "accepted", "not assessed", "passed"]
ExceptionStatus = Literal["expired", "outgrown", "unused", "in force", "allowed", "disabled"]


class Evidence(Document):
    """One row of a control's query. An `accepted` item is an exception that the policy makes."""

    outcome: Outcome
    why: str
    rule_title: str | None = None
    items: int
    examples: list[str]


class ControlResult(Document):
    """`denominator` = `passed` + `failed` + `accepted` + `not_assessed`."""

    id: str
    title: str
    objective: str
    status: Status
    reason: str
    unit: str
    denominator: int
    passed: int
    failed: int
    accepted: int
    not_assessed: int
    unreadable: int
    evidence: list[Evidence]
    notes: list[str]
    limit: str
    relevant_to: list[str]
    query: str | None
    command: str


class Reconciliation(Document):
    """The manifest gives `in_store`. The others are counted, so they can fail to add up to it."""

    name: str
    in_store: int
    read: int
    unreadable: int
    excluded: int
    partly_read: int
    adds_up: bool


class Custody(Document):
    stores: list[Store]
    store_count: int
    file_count: int
    operator: str
    ticket: str | None
    started_at: datetime
    finished_at: datetime
    assumed_timezone: str
    acquired_with: str
    scanned_with: str
    files_verified: int
    findings_sha256: str


class PolicyException(Document):
    number: int = 0
    status: ExceptionStatus
    kind: str
    subject: str
    reason: str | None = None
    owner: str | None = None
    expires: date | None = None


class SampledRow(Document):
    memory_id: str
    user_id: str | None
    state: str
    created_at: datetime | None
    lineage: str


class Sample(Document):
    seed: int
    rows: list[SampledRow]
    query: str


class Clause(Document):
    name: str
    about: str
    controls: list[str]


class ComplianceReport(Document):
    format: FormatOne = 1
    verdict: str
    warnings: list[str] = []
    redacted: bool
    snapshot_digest: str
    policy_version: str
    policy_sha256: str
    controls_version: str
    controls_sha256: str
    since: datetime | None
    until: datetime | None
    as_of: datetime
    lineage_from: datetime | None
    custody: Custody
    population: list[Reconciliation]
    population_query: str
    unreadable: int
    controls: list[ControlResult]
    verdicts: list[VerdictCount]
    exceptions: list[PolicyException]
    exception_count: int
    sample: Sample
    clauses: list[Clause]
    cannot_show: list[str]
    not_supplied: list[str]
    unread: list[UnreadPlace] = []
    notices: list[str]
