"""Opens a case for each kind of work, and joins the layers into stages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memaudit.analysis.clusters.kinds import load_tables_named_in
from memaudit.case.baselines import STAMP_KEY, Baseline, stamp_of
from memaudit.case.folder import FINDINGS, POLICY, SUMMARY, CaseFolder
from memaudit.documents import to_json
from memaudit.errors import MemauditError
from memaudit.lineage.boundary.compute import define_coverage, find_boundary
from memaudit.lineage.boundary.log_progress import mark_log, mark_to_keep, stalled_since
from memaudit.lineage.views import create_views, materialise
from memaudit.policy.engine import evaluate
from memaudit.policy.findings.table import VERDICTS, expose_findings, write_findings
from memaudit.policy.load import load_policy
from memaudit.policy.schema.policy import Policy
from memaudit.policy.store_rules import check_sql
from memaudit.policy.tables import expose_policy
from memaudit.policy.triage import mark_new
from memaudit.reporting.incident import build
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.summary import Summary, summarise
from memaudit.reporting.trend import trend
from memaudit.snapshot.manifest import sha256_of
from memaudit.snapshot.reader import Snapshot

if TYPE_CHECKING:
    from memaudit.connectors.ingest.intake import Progress


class Scan(NamedTuple):
    """A snapshot that has its `findings`, `coverage` and `sources`."""

    snapshot: Snapshot
    policy: Policy
    summary: Summary


@contextmanager
def opened(folder: CaseFolder, also: dict[str, Path] | None = None) -> Iterator[Snapshot]:
    with Snapshot(folder.snapshot, also) as snapshot:
        create_views(snapshot)
        yield snapshot


@contextmanager
def scanned(folder: CaseFolder, *, or_default: bool = False) -> Iterator[Scan]:
    """The last scan. Failing that and if `or_default`, an unsaved one under the default policy."""
    if or_default and not folder.is_scanned:
        with opened(folder) as snapshot:
            yield unsaved_scan(snapshot, load_policy())
        return
    with folder.locked():
        summary, policy = folder.results()
        with opened(folder, {"findings": folder.findings}) as snapshot:
            define_coverage(snapshot, summary.lineage_from)
            expose_policy(snapshot, policy)
            snapshot.db.execute(f"CREATE VIEW verdicts AS {VERDICTS}")
            yield Scan(snapshot, policy, summary)


def unsaved_scan(
    snapshot: Snapshot,
    policy: Policy,
    lineage_from: datetime | None = None,
    as_of: datetime | None = None,
) -> Scan:
    as_of = as_of or snapshot.manifest.started_at
    boundary = find_boundary(snapshot, lineage_from)
    evaluation = evaluate(snapshot, policy, as_of)
    expose_findings(snapshot, evaluation.findings)
    return Scan(snapshot, policy, summarise(snapshot, policy, as_of, boundary, evaluation, ""))


@contextmanager
def queryable(folder: CaseFolder, sql: str) -> Iterator[Snapshot]:
    if folder.is_scanned:
        with scanned(folder) as scan:
            load_tables_named_in(scan.snapshot, sql)
            yield scan.snapshot
        return
    if needed := re.search(r"(?i)\b(?:from|join)\s+(findings|verdicts|sources|slots)\b", sql):
        raise MemauditError(f"The table {needed[1]} comes from a scan. Run `memaudit scan` first.")
    with opened(folder) as snapshot:
        if re.search(r"(?i)coverage|lineage_from", sql):
            find_boundary(snapshot)
        load_tables_named_in(snapshot, sql)
        yield snapshot


def checked_policy(path: Path | None) -> Policy:
    policy = load_policy(path)
    check_sql(rule for rule in policy.rules if rule not in load_policy().rules)
    return policy


def scan(
    snapshot: Snapshot,
    folder: CaseFolder,
    policy: Policy,
    lineage_from: datetime | None,
    as_of: datetime | None,
    progress: Progress,
    baseline: Baseline | None = None,
) -> Summary:
    doubts = baseline.check_against(snapshot) if baseline else []
    as_of = as_of or snapshot.manifest.started_at
    with folder.replacing_results() as draft:
        progress("rules", 0, len(policy.rules))
        boundary = find_boundary(snapshot, lineage_from)
        log = mark_log(snapshot)
        stalled = stalled_since(log, baseline.stamp.log if baseline else None)
        evaluation = evaluate(
            snapshot, policy, as_of, lambda *counts: progress("rules", *counts), stalled
        )
        findings, results = evaluation.findings, evaluation.results
        if baseline:
            earlier = snapshot.keep(baseline.findings, "earlier_findings")
            findings = mark_new(snapshot, findings, earlier, policy)
        expose_findings(snapshot, findings)
        is_silent = "log-silent" in results and results["log-silent"].matched > 0
        stamp = stamp_of(snapshot, mark_to_keep(log, stalled, is_silent=is_silent))
        write_findings(snapshot, findings, draft / FINDINGS, {STAMP_KEY: stamp.model_dump_json()})
        summary = summarise(
            snapshot, policy, as_of, boundary, evaluation, sha256_of(draft / FINDINGS)
        )
        if baseline:
            changes = trend(snapshot, findings, earlier, summary, baseline.summary, doubts)
            summary = summary.model_copy(update={"baseline": changes})
        (draft / POLICY).write_bytes(to_json(policy).encode())
        (draft / SUMMARY).write_bytes(to_json(summary).encode())
    return summary


def report(scan: Scan, case: Path, *, show_secrets: bool) -> AuditReport:
    materialise(scan.snapshot, "write_sources")
    return build.audit_report(
        scan.snapshot, case, scan.summary, scan.policy, show_secrets=show_secrets
    )
