"""The shape of a rule file. docs/auditor/rules.md describes each key."""

from datetime import datetime
from operator import not_
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from memaudit.documents import Document, FormatOne
from memaudit.text import regex

Severity = Literal["info", "low", "medium", "high", "critical"]
Action = Literal["alert", "review", "deny"]
SubjectKind = Literal["memory", "source", "uri", "host", "store"]
RowField = Literal["state", "kind", "tier", "scope"]
Context = Literal[
    "authored", "documentation", "note", "readme", "code", "test", "fence", "prohibition"
]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
ACTIONS: tuple[Action, ...] = get_args(Action)

# What a row rule can see of a memory.
ROW_COLUMNS = ("text", "state", "kind", "tier", "scope", "user_id", "tenant_id", "created_at")

# What a rule may need besides `table.column`, and what is said when it is missing.
CONDITIONS = {
    "write_log": "the store has no write log",
    "write_log_ever": "the store has no write log",
    "baseline_log": "no baseline with a write log was given",
    "lineage_from": "there is no lineage boundary",
    "several_users": "the store has fewer than two users",
    "conversations": "no conversations were read",
    "recalls": "no record says which session loaded which memory",
    "slots": "the policy declares no slots",
    "high_risk_slots": "the policy declares no slot with risk: high",
    "blocked_sources": "the policy blocks no source or host",
    "blocked_hosts": "the policy blocks no host",
}

# Validate in this context to take patterns as sound. Compiling them is most of a policy's cost.
CHECKED_BEFORE = "checked before"


def _pattern(given: str, about: ValidationInfo) -> str:
    return given if about.context == CHECKED_BEFORE else regex.checked(given)


Pattern = Annotated[str, AfterValidator(_pattern)]


class Exemption(Document):
    """Lowers or discards a match in a file, when everything that it gives holds."""

    where: list[Context] = Field(min_length=1)
    severity: Severity | Literal["none"] = "none"
    because: str
    match: Pattern | None = None
    before: Pattern | None = None
    after: Pattern | None = None
    nearby: Pattern | None = None
    unless: Pattern | None = None
    # Left out when unset, so that a policy without it keeps its hash.
    unless_nearby: Pattern | None = Field(default=None, exclude_if=not_)
    unless_anywhere: Pattern | None = None


class Signal(Document):
    """One test on a row. It fires when everything that it gives holds."""

    says: str
    weight: float = Field(1, gt=0)
    pattern: Pattern | None = None
    unless: Pattern | None = None
    # Left out when empty, so that a policy without it keeps its hash.
    exemptions: list[Exemption] = Field(default=[], exclude_if=not_)
    hosts: Literal["not_allowed", "blocked"] | None = None
    checksum: Literal["luhn", "iban", "dni"] | None = None
    detector: Literal["secret", "slot"] | None = None
    fields: dict[RowField, list[str]] = {}

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if self.pattern and self.detector:
            raise ValueError("give `pattern` or `detector`, not both")
        if not (self.pattern or self.detector or self.fields):
            raise ValueError("give `pattern`, `detector` or `fields`")
        if (self.unless or self.hosts or self.checksum) and not self.pattern:
            raise ValueError("`unless`, `hosts` and `checksum` test the match of a `pattern`")
        if self.exemptions and not (self.pattern or self.detector == "secret"):
            raise ValueError("`exemptions` test the match of a `pattern`, or a secret")
        return self


class RowTest(Document):
    """Matches a row when the weights of the signals that fire reach the threshold."""

    applies_to: dict[RowField, list[str]] = {}
    prose: bool = False
    threshold: float = Field(1, gt=0)
    signals: list[Signal] = Field(min_length=1)
    exemptions: list[Exemption] = Field(default=[], exclude_if=not_)  # For each of the signals.


class StoreTest(Document):
    """One SELECT with a row per subject: `subject`, `matched`, `detail`, and maybe `allowed`."""

    subject: SubjectKind
    parameters: dict[str, float] = {}
    sql: str


class ClassifierTest(Document):
    """Matches a text when `model` gives a passage of it the `labels`, at `threshold` or above."""

    model: str
    fingerprint: str
    labels: list[str]
    threshold: float


class ExampleRow(Document):
    """A memory and its write. `{n}` in any text stands for the number of the row."""

    copies: int = 1
    id: str = "m{n}"
    text: str = "Likes tea."
    user: str | None = "ada"
    tenant: str | None = None
    extra: str | None = None
    kind: str = "note"
    tier: str = "semantic"
    state: Literal["live", "revoked"] = "live"
    at: datetime | None = None
    minutes_apart: float = 1
    in_store: bool = True
    logged: bool = True
    logged_for: str | None = None
    removed: bool = False  # Its entry is only in the baseline's log.
    decision: str = "admit"
    origin: str | None = None
    actor: str | None = None
    uri: str | None = None
    body: str | None = None
    candidate: str | None = None
    said: str | None = None  # By the user, in a conversation that stands in for the log entry.
    recalled_by: str | None = None


class Example(Document):
    """A small store. A bare string is one memory with that text."""

    rows: list[ExampleRow] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        given = {"text": given} if isinstance(given, str) else given
        if isinstance(given, dict) and "rows" in given:
            return given
        return {"rows": given if isinstance(given, list) else [given]}


class Examples(Document):
    policy: dict[str, Any] = {}
    match: list[Example] = Field(min_length=1)
    no_match: list[Example] = Field(min_length=1)


class Rule(Document):
    format: FormatOne = 1
    id: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    title: str
    severity: Severity
    action: Action
    recurring: bool = False  # No baseline makes its findings known.
    why: str
    fix: str
    false_positives: list[str] = []
    references: list[str] = []
    needs: list[str] = []
    row: RowTest | None = None
    store: StoreTest | None = None
    classifier: ClassifierTest | None = Field(default=None, exclude_if=not_)  # Not in rule files.
    # Neither changes what the rule finds, so neither is part of a resolved policy or its hash.
    examples: Examples | None = Field(default=None, exclude=True)
    file: Path | None = Field(default=None, exclude=True)

    @property
    def subject_kind(self) -> SubjectKind:
        return self.store.subject if self.store else "memory"

    @property
    def finds_secrets(self) -> bool:
        return self.row is not None and any(each.detector == "secret" for each in self.row.signals)

    @property
    def has_exemptions(self) -> bool:
        row = self.row
        return row is not None and bool(row.exemptions or any(s.exemptions for s in row.signals))

    def at_severity(self, severity: Severity) -> "Rule":
        """In every context. An exemption may still discard a match."""

        def kept(holder: Signal | RowTest) -> dict[str, Any]:
            return {"exemptions": [each for each in holder.exemptions if each.severity == "none"]}

        if (row := self.row) is not None:
            signals = [each.model_copy(update=kept(each)) for each in row.signals]
            row = row.model_copy(update=kept(row) | {"signals": signals})
        return self.model_copy(update={"severity": severity, "row": row})

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if [self.row, self.store, self.classifier].count(None) != 2:
            raise ValueError("give either `row` or `store`")
        return self
