"""Gathers the compliance report from a scan."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from memaudit.errors import MemauditError
from memaudit.lineage.views import materialise
from memaudit.plans.recheck.models import Recheck
from memaudit.policy.schema.policy import Policy
from memaudit.reporting.compliance import models, queries
from memaudit.reporting.compliance.assess import Assessor
from memaudit.reporting.compliance.controls import CONTROLS, Catalogue, load_controls
from memaudit.reporting.compliance.register import register_of
from memaudit.reporting.compliance.warnings import warnings
from memaudit.reporting.incident.samples import masked
from memaudit.reporting.redaction.snapshot import is_redacted
from memaudit.reporting.summary import Summary
from memaudit.snapshot.manifest import sha256_of
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.verify import verify_or_refuse
from memaudit.text.wording import counted

DEFAULT_SAMPLE = 25
LARGEST_SAMPLE = 500
EXCEPTIONS_LISTED = 500
_LISTED = 20
_TESTED_COLUMNS = """
memory_id, container, user_id, tenant_id, state, content_sha256, created_at, updated_at
"""


def build_compliance(
    snapshot: Snapshot,
    summary: Summary,
    policy: Policy,
    *,
    rechecks: Sequence[Recheck] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    seed: int = 0,
    sample: int = DEFAULT_SAMPLE,
) -> models.ComplianceReport:
    """`rechecks` are those of the given plans on this case: see `case.planning.recheck_plan`."""
    if not 0 <= sample <= LARGEST_SAMPLE:
        raise MemauditError(f"--sample takes 0 to {LARGEST_SAMPLE} rows, not {sample:,}.")
    period = queries.Period(since, until)
    custody = _custody(snapshot, summary)
    materialise(snapshot, "provenance")
    if is_redacted(summary):  # Or each control would make every pseudonym anew.
        materialise(snapshot, "memories", _TESTED_COLUMNS)
        materialise(snapshot, "coverage")
    catalogue = load_controls()
    register = register_of(summary, policy)
    plans = [each for _, each in sorted({each.plan_id: each for each in rechecks}.items())]
    assessor = Assessor(snapshot, summary, policy, period, register, plans)
    controls = [assessor.assess(control) for control in catalogue.controls]
    results = list(zip(catalogue.controls, controls, strict=True))
    population_query = queries.population_query(period)
    sample_query = queries.sample_query(period, seed, sample)
    drawn = [models.SampledRow(**row) for row in snapshot.rows(sample_query)]
    report = models.ComplianceReport(
        verdict=_verdict(controls),
        warnings=list(warnings(snapshot, summary, policy, results)),
        redacted=is_redacted(summary),
        snapshot_digest=summary.snapshot_digest,
        policy_version=summary.policy_version,
        policy_sha256=summary.policy_sha256,
        controls_version=catalogue.version,
        controls_sha256=sha256_of(CONTROLS),
        since=since,
        until=until,
        as_of=summary.as_of,
        lineage_from=summary.lineage_from,
        custody=custody,
        population=[_reconciled(snapshot, row) for row in snapshot.rows(population_query)],
        population_query=population_query,
        unreadable=summary.problems.unreadable,
        controls=controls,
        verdicts=summary.verdicts[:_LISTED],
        exceptions=register[:EXCEPTIONS_LISTED],
        exception_count=len(register),
        sample=models.Sample(seed=seed, rows=drawn, query=sample_query),
        clauses=_clauses(catalogue),
        cannot_show=catalogue.cannot_show,
        not_supplied=summary.not_supplied,
        unread=summary.unread,
        notices=summary.boundary.warnings + summary.notices,
    )
    return masked(report)


def control_rows(report: models.ComplianceReport) -> Iterator[dict[str, Any]]:
    """One flat row for each control, for JSON Lines and CSV."""
    origin = report.model_dump(
        mode="json",
        include={"snapshot_digest", "policy_sha256", "controls_version", "since", "until"},
    )
    for control in report.controls:
        row = control.model_dump(exclude={"evidence", "notes", "relevant_to"})
        lists = {"relevant_to": "; ".join(control.relevant_to), "notes": " ".join(control.notes)}
        yield row | lists | origin


def _verdict(controls: list[models.ControlResult]) -> str:
    tally = Counter(control.status for control in controls)
    return (
        f"Of {counted(len(controls), 'control')}, {tally['fail']} failed, {tally['pass']} passed "
        f"and {tally['not assessed']} could not be assessed."
    )


def _custody(snapshot: Snapshot, summary: Summary) -> models.Custody:
    checked = verify_or_refuse(snapshot.folder, summary.snapshot_digest)
    manifest = snapshot.manifest
    return models.Custody(
        stores=[
            store.model_copy(update={"files": store.files[:_LISTED]})
            for store in manifest.stores[:_LISTED]
        ],
        store_count=len(manifest.stores),
        file_count=sum(len(store.files) for store in manifest.stores),
        operator=manifest.operator,
        ticket=manifest.ticket,
        started_at=manifest.started_at,
        finished_at=manifest.finished_at,
        assumed_timezone=manifest.assumed_timezone,
        acquired_with=manifest.tool_version,
        scanned_with=summary.tool_version,
        files_verified=checked.checked,
        findings_sha256=summary.findings_sha256,
    )


def _reconciled(snapshot: Snapshot, counts: dict[str, Any]) -> models.Reconciliation:
    in_store = snapshot.manifest.tables[counts["name"]].seen
    accounted = counts["read"] + counts["unreadable"] + counts["excluded"]
    return models.Reconciliation(**counts, in_store=in_store, adds_up=in_store == accounted)


def _clauses(catalogue: Catalogue) -> list[models.Clause]:
    return [
        models.Clause(
            name=name,
            about=about,
            controls=[each.id for each in catalogue.controls if name in each.relevant_to],
        )
        for name, about in catalogue.clauses.items()
    ]
