"""How a scan compares with its baseline."""

from datetime import datetime

from memaudit.documents import Document
from memaudit.policy.schema.rule import Severity


class Change(Document):
    """Findings that are not suppressed. The `unassessed` are gone, but nothing looked for them."""

    new: int = 0
    known: int = 0
    resolved: int = 0
    unassessed: int = 0


class Run(Document):
    """One scan of a chain. `logged` memories have an entry in the write log."""

    snapshot_digest: str
    as_of: datetime
    memories: int
    logged: int
    rules_assessed: int
    findings: int
    new: int | None
    resolved: int | None


class Trend(Document):
    """`history` is oldest first, and ends with the baseline and this scan."""

    snapshot_digest: str
    policy_sha256: str
    total: Change
    severities: dict[Severity, Change]
    rules: dict[str, Change]
    history: list[Run]
    warnings: list[str]

    @property
    def then(self) -> Run:
        return self.history[-2]

    @property
    def now(self) -> Run:
        return self.history[-1]
