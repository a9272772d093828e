"""summary.json: the counts of one scan."""

from datetime import datetime
from typing import TYPE_CHECKING

from memaudit.documents import Document, FormatOne
from memaudit.lineage.boundary.compute import Boundary
from memaudit.policy.findings.table import RuleResult
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import SEVERITIES, Severity
from memaudit.policy.schema.suppression import SuppressionUse
from memaudit.reporting.conversations import Conversations, count_conversations
from memaudit.reporting.stores import StoreShare, share_out
from memaudit.reporting.trend_models import Trend
from memaudit.reporting.unread import UnreadPlace, judged
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import mask_all
from memaudit.version import __version__

if TYPE_CHECKING:
    from memaudit.policy.engine import Evaluation

_VERDICT_ROWS = 200


class Counts(Document):
    """`flagged` counts the memories that are the subject of a finding.

    Neither it nor `findings` counts those `suppressed`.
    """

    memories: int
    live: int
    revoked: int
    expired: int
    users: int
    writes: int
    residue: int
    findings: int
    flagged: int
    suppressed: int = 0


class Problems(Document):
    lost: int = 0
    partial: int = 0
    notice: int = 0

    @property
    def unreadable(self) -> int:
        return self.lost + self.partial


class VerdictCount(Document):
    """Live memories that one policy version admitted, and today's verdict on them."""

    admitted_under: str | None
    verdict: str
    rows: int


class Summary(Document):
    format: FormatOne = 1
    tool_version: str
    snapshot_digest: str
    findings_sha256: str
    policy_version: str
    policy_sha256: str
    as_of: datetime
    lineage_from: datetime | None
    counts: Counts
    problems: Problems
    severities: dict[Severity, int]
    rules: dict[str, RuleResult]
    verdicts: list[VerdictCount]
    boundary: Boundary
    conversations: Conversations | None = None
    stores: list[StoreShare] = []
    not_supplied: list[str]
    notices: list[str]
    unread: list[UnreadPlace] = []
    suppressions: list[SuppressionUse] = []
    baseline: Trend | None = None

    @property
    def open_unread(self) -> list[UnreadPlace]:
        """What an agent may load, was not read, and the policy does not accept."""
        return [each for each in self.unread if each.is_open]

    @property
    def memory_stores(self) -> list[StoreShare]:
        """Those that hold memories, if several do."""
        holding = [each for each in self.stores if each.memories]
        return holding if len(holding) > 1 else []

    @property
    def is_incomplete(self) -> bool:
        return bool(self.problems.unreadable or self.open_unread)

    def findings_at_least(self, severity: Severity) -> int:
        """Those that fail a run: none that is suppressed, and with a baseline only the new."""
        failing = SEVERITIES[SEVERITIES.index(severity) :]
        if self.baseline:
            return sum(self.baseline.severities[each].new for each in failing)
        return sum(self.severities[each] for each in failing)


def count_problems(snapshot: Snapshot) -> Problems:
    return Problems(
        **dict(snapshot.frame("SELECT effect, count(*) FROM problems GROUP BY 1").rows())
    )


def summarise(
    snapshot: Snapshot,
    policy: Policy,
    as_of: datetime,
    boundary: Boundary,
    evaluation: "Evaluation",
    findings_sha256: str,
) -> Summary:
    """The findings must have their SQL names: see `expose_findings`."""
    manifest, results = snapshot.manifest, evaluation.results
    memories = snapshot.row(
        """
        SELECT count(*) AS memories, count(*) FILTER (state = 'live') AS live,
               count(*) FILTER (state = 'revoked') AS revoked,
               count(*) FILTER (state = 'expired') AS expired, count(DISTINCT user_id) AS users
        FROM memories
        """
    )
    findings = snapshot.row(
        """
        SELECT count(*) AS findings, count(DISTINCT subject) FILTER (
            subject_kind = 'memory' AND state NOT IN ('residue', 'absent')
        ) AS flagged FROM findings WHERE NOT suppressed
        """
    )
    severities = dict(
        snapshot.frame(
            "SELECT severity, count(*) FROM findings WHERE NOT suppressed GROUP BY 1"
        ).rows()
    )
    verdicts = snapshot.rows(
        f"""
        SELECT admitted_under, verdict, count(*) AS rows FROM verdicts WHERE state = 'live'
        GROUP BY ALL ORDER BY rows DESC, admitted_under, verdict LIMIT {_VERDICT_ROWS}
        """
    )
    return Summary(
        tool_version=__version__,
        snapshot_digest=snapshot.digest,
        findings_sha256=findings_sha256,
        policy_version=policy.version,
        policy_sha256=policy.sha256,
        as_of=as_of,
        lineage_from=boundary.lineage_from,
        counts=Counts(
            **memories,
            **findings,
            suppressed=sum(result.suppressed for result in results.values()),
            writes=manifest.rows("writes"),
            residue=manifest.rows("residue"),
        ),
        problems=count_problems(snapshot),
        severities={severity: severities.get(severity, 0) for severity in reversed(SEVERITIES)},
        rules=results,
        verdicts=mask_all(verdicts),
        boundary=boundary,
        conversations=count_conversations(snapshot),
        stores=share_out(snapshot),
        not_supplied=manifest.not_supplied,
        notices=mask_all(manifest.notices),
        unread=judged(manifest.unread, policy.accept_unread),
        suppressions=evaluation.suppressions,
    )
