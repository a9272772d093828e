"""Builds each kind of report, renders it in the format asked for, and writes it out."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

import polars as pl

from memaudit.case import stages
from memaudit.case.folder import KEY, CaseFolder, write_file
from memaudit.case.integrity import require_intact
from memaudit.case.plan import recheck_plan
from memaudit.case.report.pseudonyms import redaction_key
from memaudit.case.report.request import ReportRequest
from memaudit.errors import MemauditError
from memaudit.plans.recheck.checks import read_plan
from memaudit.plans.recheck.models import Recheck
from memaudit.reporting.compliance.build import DEFAULT_SAMPLE, build_compliance, control_rows
from memaudit.reporting.compliance.models import ComplianceReport
from memaudit.reporting.formats import FORMATS, siem
from memaudit.reporting.formats.content import Content, Listing
from memaudit.reporting.formats.rows import Batches
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.incident.portable import portable
from memaudit.reporting.person.build import build_person, item_batches, person_rows
from memaudit.reporting.person.models import PersonReport
from memaudit.reporting.person.search import PersonRecords, find_person
from memaudit.reporting.redaction.snapshot import redacted
from memaudit.reporting.response.build import build_response, event_batches
from memaudit.reporting.response.facts import Incident, find_incident, require_own_plan
from memaudit.reporting.response.models import ResponseReport
from memaudit.snapshot.failures import explained
from memaudit.snapshot.manifest import Manifest
from memaudit.systems import built_in

Report: TypeAlias = AuditReport | ComplianceReport | PersonReport | ResponseReport


def write_report(
    folder: CaseFolder, request: ReportRequest, target: Path | BinaryIO | None
) -> Report:
    # A plan needs no scan, so neither does its story.
    or_default = request.kind == "response" and not request.redact
    later = [CaseFolder(request.after)] if request.after else []
    with ExitStack() as stack:
        stack.enter_context(stages.masking(*later))
        scan = stack.enter_context(stages.scanned(folder, or_default=or_default))
        if isinstance(target, Path):
            for case in (folder, *later):
                case.check_output(target)
            _refuse_to_replace(_inputs(folder, scan.snapshot.manifest, request), target)
        report, content = _build(scan, folder, request)
        chunks = FORMATS[request.format].write(content)
        if isinstance(target, Path):
            write_file(target, chunks)
        elif target is not None:
            for chunk in chunks:
                with explained("the report"):
                    target.write(chunk)
                    target.flush()
    return report


def _build(scan: stages.Scan, folder: CaseFolder, request: ReportRequest) -> tuple[Report, Content]:
    """What needs the store's text comes before redaction. Every builder comes after it."""
    rechecks, person, incident, also = [], None, None, {}
    if request.kind == "compliance":
        rechecks = [recheck_plan(folder, plan, accept_removals=False) for plan in request.plans]
    elif request.kind == "response":
        incident = _find_incident(scan, request)
        also = {incident.memories: "incident_memories", incident.events: "incident_events"}
    elif request.user is not None:
        person = find_person(scan.snapshot, request.user, request.tenant)
        also = {person.items: "person_items", person.totals: "person_totals"}
    if request.redact:
        key = redaction_key(folder, request.key)
        summary, policy = redacted(scan.snapshot, scan.summary, scan.policy, key, also, built_in())
        scan = scan._replace(summary=summary, policy=policy)
    if incident:
        return _response(scan, incident)
    if person:
        return _person(scan, person)
    if request.kind == "compliance":
        return _compliance(scan, rechecks, request)
    return _incident(scan, folder.path, show_secrets=request.show_secrets)


def _incident(scan: stages.Scan, case: Path, *, show_secrets: bool) -> tuple[Report, Content]:
    report = stages.report(scan, case, show_secrets=show_secrets)
    findings = siem.findings(scan.snapshot, show_secrets=show_secrets)
    listing = Listing("findings", findings)
    return report, _content(scan, portable(report, case), "finding", findings, listing)


def _compliance(
    scan: stages.Scan, rechecks: list[Recheck], request: ReportRequest
) -> tuple[Report, Content]:
    report = build_compliance(
        scan.snapshot,
        scan.summary,
        scan.policy,
        rechecks=rechecks,
        since=request.since,
        until=request.until,
        seed=request.seed or 0,
        sample=DEFAULT_SAMPLE if request.sample is None else request.sample,
    )
    return report, _content(scan, report, "control", [pl.DataFrame(list(control_rows(report)))])


def _person(scan: stages.Scan, person: PersonRecords) -> tuple[Report, Content]:
    report = build_person(scan.snapshot, scan.summary, person)
    listing = Listing("items", item_batches(scan.snapshot, person))
    rows = person_rows(scan.snapshot, person, report)
    return report, _content(scan, report, "person", rows, listing)


def _find_incident(scan: stages.Scan, request: ReportRequest) -> Incident:
    [folder] = request.plans
    plan, _ = read_plan(folder)
    require_own_plan(scan.snapshot, plan)
    recheck = None
    if request.after:
        later = CaseFolder(request.after)
        require_intact(later)
        recheck = recheck_plan(later, folder, accept_removals=request.accept_removals)
    return find_incident(scan.snapshot, plan, recheck)


def _response(scan: stages.Scan, incident: Incident) -> tuple[Report, Content]:
    report = build_response(scan.snapshot, scan.summary, incident)
    events = event_batches(scan.snapshot, incident)
    return report, _content(scan, report, "response", events, Listing("events", events))


def _content(
    scan: stages.Scan, report: Report, event: str, rows: Batches, listing: Listing | None = None
) -> Content:
    events = siem.stamped(rows, event, scan.summary)
    return Content(
        report, report.verdict, events, listing, scan.policy, scan.summary, scan.snapshot
    )


def _inputs(
    folder: CaseFolder, manifest: Manifest, request: ReportRequest
) -> Iterator[tuple[Path, str]]:
    yield from ((path, "the key") for path in (request.key, folder.path / KEY) if path)
    for plan in request.plans:
        for name in ("plan.json", "report.html", *read_plan(plan)[0].files):
            yield plan / name, "a file of the plan"
    for store in manifest.stores:
        for name in ("", *(file.path for file in store.files)):
            yield Path(store.location, name), "a file of the audited store"


def _refuse_to_replace(inputs: Iterable[tuple[Path, str]], target: Path) -> None:
    """A store may be a .json, .jsonl, .csv or .md file, as a report may."""
    for path, what in inputs if target.is_file() else ():
        with suppress(OSError, ValueError):
            if target.samefile(path):
                raise MemauditError(f"{target} is {what}. Choose another place for the report.")
