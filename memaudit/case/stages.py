"""Opens a case at the stage that a command needs: as acquired, or with the findings of a scan."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from memaudit.analysis.on_demand import build_tables_for
from memaudit.case.folder import CaseFolder
from memaudit.case.known_secrets import known_secrets
from memaudit.errors import MemauditError
from memaudit.lineage.boundary.compute import define_coverage, find_boundary
from memaudit.lineage.views import create_views, materialise
from memaudit.policy.engine import evaluate
from memaudit.policy.findings.remask import remask_findings
from memaudit.policy.findings.table import VERDICTS, expose_findings
from memaudit.policy.load import load_policy
from memaudit.policy.row.leads import Leads, find_leads
from memaudit.policy.row.run import patterns_to_find
from memaudit.policy.schema.policy import Policy
from memaudit.policy.tables import expose_policy
from memaudit.reporting.incident import build
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.summary import Summary, summarise
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import tables_in
from memaudit.text.secrets import SECRET_PATTERNS, known

_FROM_A_SCAN = {"findings", "verdicts", "sources", "slots"}


class Scan(NamedTuple):
    """A snapshot that has its `findings`, `coverage` and `sources`."""

    snapshot: Snapshot
    policy: Policy
    summary: Summary


@contextmanager
def opened(folder: CaseFolder, also: dict[str, Path] | None = None) -> Iterator[Snapshot]:
    """From here on, `mask` knows every value that is recognised as a secret in this case."""
    with Snapshot(folder.snapshot, also) as snapshot, known.masking(known_secrets(snapshot)):
        create_views(snapshot)
        yield snapshot


@contextmanager
def opened_to_scan(folder: CaseFolder, policy: Policy) -> Iterator[tuple[Snapshot, Leads]]:
    """As `opened`, with one pass over the texts for both the secrets and the policy's rules."""
    with Snapshot(folder.snapshot) as snapshot:
        leads = find_leads(snapshot, [*patterns_to_find(policy), *SECRET_PATTERNS])
        with known.masking(known_secrets(snapshot, leads)):
            create_views(snapshot)
            yield snapshot, leads


@contextmanager
def masking(*folders: CaseFolder) -> Iterator[None]:
    """For a command on several cases: what is a secret in one is masked in all."""
    with ExitStack() as stack:
        for folder in folders:
            with Snapshot(folder.snapshot) as snapshot:
                stack.enter_context(known.masking(known_secrets(snapshot)))
        yield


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
            remask_findings(snapshot, folder.findings)
            define_coverage(snapshot, summary.lineage_from)
            expose_policy(snapshot, policy)
            snapshot.define("verdicts", VERDICTS)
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
            build_tables_for(scan.snapshot, sql)
            yield scan.snapshot
        return
    if needed := sorted(tables_in(sql) & _FROM_A_SCAN):
        raise MemauditError(f"The table {needed[0]} comes from a scan. Run `memaudit scan` first.")
    with opened(folder) as snapshot:
        # By the text, since lineage_from() is a macro. A needless boundary costs only time.
        if "coverage" in sql.lower() or "lineage_from" in sql.lower():
            find_boundary(snapshot)
        build_tables_for(snapshot, sql)
        yield snapshot


def report(scan: Scan, case: Path, *, show_secrets: bool) -> AuditReport:
    materialise(scan.snapshot, "write_sources")
    return build.audit_report(
        scan.snapshot, case, scan.summary, scan.policy, show_secrets=show_secrets
    )
