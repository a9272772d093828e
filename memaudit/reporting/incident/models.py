"""What the reports show. Every list in them is bounded, whatever the size of the store."""

from datetime import datetime

from memaudit.documents import Document, FormatOne
from memaudit.lineage.clusters import Cluster, Reach
from memaudit.lineage.declarations import Declared
from memaudit.lineage.trace.models import SharedTrace, Trace
from memaudit.plans.models import Group, Plan
from memaudit.policy.findings.table import RuleResult
from memaudit.policy.schema.rule import Rule, Severity
from memaudit.reporting.summary import Summary
from memaudit.snapshot.manifest import Manifest
from memaudit.text.wording import counted


class Step(Document):
    """Something to do next. `command` is quoted for a shell."""

    advice: str
    command: str | None = None


class Repeated(Document):
    copies: int = 0
    past_versions: int = 0

    @property
    def repeats(self) -> str:
        """As in "2 copies and 1 past version". Empty if there are none."""
        counts = {"copy": self.copies, "past version": self.past_versions}
        return " and ".join(counted(number, noun) for noun, number in counts.items() if number)


class Finding(Repeated):
    """`excerpt[match_start:match_end]` is what matched. `also_at` locates a few of its repeats."""

    finding_id: str
    subject_kind: str
    subject: str
    state: str | None
    detail: str | None
    excerpt: str | None
    match_start: int | None
    match_end: int | None
    user_id: str | None
    kind: str | None
    created_at: datetime | None
    locator: str | None
    admitted_under: str | None
    is_new: bool | None
    also_at: list[str] = []


class FindingGroup(Repeated):
    """The findings of one rule. `examples` are a varied few, the `new` first.

    Of `result.open`, `copies` and `past_versions` are folded under others. `severity` is the worst.
    """

    rule: Rule
    result: RuleResult
    severity: Severity
    users: int
    new: int | None
    examples: list[Finding]

    @property
    def distinct(self) -> int:
        return self.result.open - self.copies - self.past_versions


class Sample(Document):
    memory_id: str
    user_id: str | None
    created_at: datetime | None
    excerpt: str | None


class ClusterView(Document):
    """`status` is flagged, suppressed, allowed or quiet. `live` rows still hold its text.

    Of the cluster's rows, the `removed` are no longer in the store.
    """

    cluster: Cluster
    status: str
    live: int
    removed: int = 0
    reach: list[Reach]
    samples: list[Sample]


class CampaignView(Document):
    """Live rows that steer towards one `name`. They are grouped by text, so this is a lead."""

    cluster_id: str
    name: str
    rows: int
    users: int
    first_write: datetime | None
    last_write: datetime | None
    samples: list[Sample]


class DefinitionView(Declared):
    """`writes` recorded this definition under this declaration. `live` rows hold their text."""

    definition_scope: str | None
    definition_name: str | None
    definition_version: str | None
    definition_fingerprint: str | None
    declaration_version: str | None
    writes: int
    live: int


class EvidenceView(Document):
    """The widest few of `total` definitions."""

    definitions: list[DefinitionView]
    total: int


class Problem(Document):
    table_name: str
    effect: str
    reason: str
    rows: int
    first_locator: str | None


class AuditReport(Document):
    format: FormatOne = 1
    verdict: str
    redacted: bool
    next_steps: list[Step]
    summary: Summary
    manifest: Manifest
    clusters: list[ClusterView]
    campaigns: list[CampaignView]
    evidence: EvidenceView | None = None
    groups: list[FindingGroup]
    problems: list[Problem]
    findings_command: str


class TraceReport(Document):
    trace: Trace
    next_steps: list[Step]
    reach: list[Reach]


class SharedTraceReport(Document):
    trace: SharedTrace
    next_steps: list[Step]


class PlanGroupView(Document):
    group: Group
    samples: list[Sample]


class PlanReport(Document):
    """`plan` comes without its `revoke` and `review` lists; `groups` count and sample them."""

    verdict: str
    next_steps: list[Step]
    plan: Plan
    groups: list[PlanGroupView]
