"""The findings table, the count of what each rule assessed, and the verdict on each row."""

from operator import not_
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from memaudit.documents import Document
from memaudit.policy.schema.rule import (
    ACTIONS,
    SEVERITIES,
    Action,
    ClassifierTest,
    Rule,
    Severity,
    SubjectKind,
)
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import INSTANT, INTEGER, TEXT
from memaudit.snapshot.sql import literals

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("finding_id", "rule_id", "severity", "action", "subject_kind"), TEXT),
        **dict.fromkeys(("subject", "state", "detail", "excerpt"), TEXT),
        **dict.fromkeys(("match_start", "match_end"), pa.int32()),
        **dict.fromkeys(("user_id", "tenant_id", "kind"), TEXT),
        "created_at": INSTANT,
        **dict.fromkeys(("locator", "content_sha256", "admitted_under"), TEXT),
        # The size of a group, now and when it was last reported as new.
        **dict.fromkeys(("group_rows", "group_users", "reported_rows", "reported_users"), INTEGER),
        "suppressed": pa.bool_(),
        **dict.fromkeys(("suppression_reason", "suppression_owner"), TEXT),
        "suppression_expires": pa.date32(),
        "is_new": pa.bool_(),
    },
    metadata={"memaudit.format": "1"},
)

# Revoked rows keep a verdict too. A row with no text has none, unless a rule matched it.
VERDICTS = f"""
SELECT memory_id, state, admitted_under,
       coalesce(f.verdict, if(has_text, 'admit', 'not_assessed')) AS verdict,
       coalesce(f.rule_ids, []) AS rule_ids
FROM provenance
LEFT JOIN (
    SELECT subject AS memory_id,
           list(DISTINCT rule_id ORDER BY rule_id) FILTER (NOT suppressed) AS rule_ids,
           coalesce(arg_max(action, list_position({literals(ACTIONS)}, action))
                    FILTER (NOT suppressed), 'suppressed') AS verdict
    FROM findings WHERE subject_kind = 'memory' AND state <> 'residue' GROUP BY subject
) f USING (memory_id)
"""


class RuleResult(Document):
    """Counts of `unit`. The `allowed` are among the `passed`, the `suppressed` the `matched`."""

    title: str
    severity: Severity
    action: Action
    unit: SubjectKind
    status: Literal["matched", "passed", "not_assessed"]
    matched: int
    passed: int
    not_assessed: int
    allowed: int
    suppressed: int = 0
    reason: str | None
    classifier: ClassifierTest | None = Field(None, exclude_if=not_)

    @property
    def open(self) -> int:
        return self.matched - self.suppressed


def result_of(
    rule: Rule,
    *,
    matched: int = 0,
    passed: int = 0,
    not_assessed: int = 0,
    allowed: int = 0,
    reason: str | None = None,
) -> RuleResult:
    """With a `reason`, the rule did not run, and `not_assessed` counts memories."""
    return RuleResult(
        title=rule.title,
        severity=rule.severity,
        action=rule.action,
        unit="memory" if reason else rule.subject_kind,
        status="matched" if matched else "passed" if passed else "not_assessed",
        matched=matched,
        passed=passed,
        not_assessed=not_assessed,
        allowed=allowed,
        reason=reason or (None if matched or passed else "no row has what it needs"),
        classifier=rule.classifier,
    )


def expose_findings(snapshot: Snapshot, findings: Relation) -> None:
    """Give the findings their documented names, `findings` and `verdicts`."""
    snapshot.define("findings", f"FROM {findings}")
    snapshot.define("verdicts", VERDICTS)


def write_findings(
    snapshot: Snapshot, findings: Relation, path: Path, metadata: dict[str, str]
) -> None:
    """Most severe first, in an order that depends on nothing but the findings."""
    rank = f"list_position({literals(SEVERITIES)}, severity)"
    query = f"FROM {findings} ORDER BY {rank} DESC, rule_id, subject, finding_id"
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for batch in snapshot.batches(query, 100_000):
            writer.write_table(batch.to_arrow().cast(SCHEMA))
        writer.add_key_value_metadata(metadata)
