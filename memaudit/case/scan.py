"""Scores a case against a policy, and saves the findings, the summary and the report."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memaudit.case import stages
from memaudit.case.arguments import StrPath, as_path, in_utc
from memaudit.case.baselines import STAMP_KEY, Baseline, load_baseline, stamp_of
from memaudit.case.folder import FINDINGS, POLICY, SUMMARY, CaseFolder, write_file
from memaudit.documents import to_json
from memaudit.errors import MemauditError
from memaudit.lineage.boundary.compute import find_boundary
from memaudit.lineage.boundary.log_progress import mark_log, mark_to_keep, stalled_since
from memaudit.policy.engine import evaluate
from memaudit.policy.findings.table import expose_findings, write_findings
from memaudit.policy.load import load_policy
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.retention import longest_ttl
from memaudit.policy.store_rules import check_sql
from memaudit.policy.triage import mark_new
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.incident.portable import portable
from memaudit.reporting.summary import Summary, summarise
from memaudit.reporting.trend import trend
from memaudit.runtime.parallel import meanwhile
from memaudit.snapshot.manifest import sha256_of
from memaudit.snapshot.reader import Snapshot

if TYPE_CHECKING:
    from memaudit.policy.row.leads import Leads
    from memaudit.runtime.progress import Progress


class ScanRequest(NamedTuple):
    policy: Policy
    lineage_from: datetime | None
    as_of: datetime | None
    baseline: Baseline | None


def scan_request(
    case: Path,
    policy: StrPath | None,
    lineage_from: datetime | None,
    as_of: datetime | None,
    baseline: StrPath | None,
    classifier: bool | StrPath = False,
    harmful_labels: Sequence[str] = (),
    classifier_threshold: float | None = None,
) -> ScanRequest:
    """Reads and checks the files. The case need not exist yet."""
    rules = checked_policy(as_path(policy))
    earlier = None if baseline is None else load_baseline(Path(baseline), case)
    if classifier not in (False, None):
        from memaudit.policy.classifier import with_classifier

        name = None if classifier is True else str(classifier)
        labels = [harmful_labels] if isinstance(harmful_labels, str) else list(harmful_labels)
        rules = with_classifier(rules, name, labels, classifier_threshold)
    elif harmful_labels or classifier_threshold is not None:
        raise MemauditError("--harmful-label and --classifier-threshold need --classifier.")
    return ScanRequest(rules, in_utc(lineage_from), in_utc(as_of), earlier)


def checked_policy(path: Path | None) -> Policy:
    policy = load_policy(path)
    check_sql(rule for rule in policy.rules if rule not in load_policy().rules)
    return policy


def scan_case(folder: CaseFolder, request: ScanRequest, progress: Progress) -> Summary:
    with stages.opened_to_scan(folder, request.policy) as (snapshot, leads):
        return _scan(snapshot, leads, folder, request, progress)


def scan_and_report(
    folder: CaseFolder, request: ScanRequest, progress: Progress, *, show_secrets: bool = False
) -> AuditReport:
    """Under one lock, or the report could be of another run's scan."""
    with folder.locked(), stages.opened_to_scan(folder, request.policy) as (snapshot, leads):
        with meanwhile(_load_html_writer):  # That is work for Python, and the scan is for DuckDB.
            summary = _scan(snapshot, leads, folder, request, progress)
        from memaudit.reporting.formats import html

        scan = stages.Scan(snapshot, request.policy, summary)
        report = stages.report(scan, folder.path, show_secrets=show_secrets)
        write_file(folder.report, html.render(portable(report, folder.path)))
    return report


def _load_html_writer() -> None:
    from memaudit.reporting.formats import html

    html.compile_audit_page()


def _scan(
    snapshot: Snapshot, leads: Leads, folder: CaseFolder, request: ScanRequest, progress: Progress
) -> Summary:
    policy, baseline = request.policy, request.baseline
    as_of = request.as_of or snapshot.manifest.started_at
    doubts = baseline.check_against(snapshot) if baseline else []
    with folder.replacing_results() as draft:
        progress("rules", 0, len(policy.rules))
        boundary = find_boundary(snapshot, request.lineage_from)
        log = mark_log(snapshot)
        stalled = stalled_since(log, baseline.stamp.log if baseline else None)
        removed = baseline.removed_from(snapshot, longest_ttl(policy)) if baseline else None
        on_rule = partial(progress, "rules")
        evaluation = evaluate(snapshot, policy, as_of, on_rule, stalled, progress, removed, leads)
        findings, results = evaluation.findings, evaluation.results
        if baseline:
            earlier = snapshot.keep(baseline.findings, "earlier_findings")
            findings = mark_new(snapshot, findings, earlier, policy)
        expose_findings(snapshot, findings)

        is_silent = "log-silent" in results and results["log-silent"].matched > 0
        stamp = stamp_of(snapshot, mark_to_keep(log, stalled, is_silent=is_silent))
        write_findings(snapshot, findings, draft / FINDINGS, {STAMP_KEY: stamp.model_dump_json()})
        digest = sha256_of(draft / FINDINGS)
        summary = summarise(snapshot, policy, as_of, boundary, evaluation, digest)
        if baseline:
            changes = trend(snapshot, findings, earlier, summary, baseline.summary, doubts)
            summary = summary.model_copy(update={"baseline": changes})
        (draft / POLICY).write_bytes(to_json(policy).encode())
        (draft / SUMMARY).write_bytes(to_json(summary).encode())
    return summary
