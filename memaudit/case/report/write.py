"""Builds each kind of report, renders it in the format asked for, and writes it out."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import polars as pl

from memaudit.case import stages
from memaudit.case.folder import CaseFolder, write_file
from memaudit.case.plan import recheck_plan
from memaudit.case.report.pseudonyms import KEY, redaction_key
from memaudit.case.report.request import ReportRequest
from memaudit.documents import to_json
from memaudit.errors import MemauditError
from memaudit.plans.recheck.models import Recheck
from memaudit.reporting.compliance.build import DEFAULT_SAMPLE, build_compliance, control_rows
from memaudit.reporting.compliance.models import ComplianceReport
from memaudit.reporting.formats import html, markdown, rows, sarif, siem
from memaudit.reporting.formats.file_places import FilePlaces
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.person.build import build_person, person_rows
from memaudit.reporting.person.models import Item, PersonReport
from memaudit.reporting.person.search import find_person
from memaudit.reporting.redaction.snapshot import redacted
from memaudit.snapshot.failures import explained
from memaudit.snapshot.manifest import Manifest

Report: TypeAlias = AuditReport | ComplianceReport | PersonReport


def write_report(
    folder: CaseFolder, request: ReportRequest, target: Path | BinaryIO | None
) -> Report:
    with stages.scanned(folder) as scan:
        if isinstance(target, Path):
            folder.check_output(target)
            _spare(_inputs(folder, scan.snapshot.manifest, request.key), target)
        report, chunks = _build(scan, folder, request)
        if isinstance(target, Path):
            write_file(target, chunks)
        elif target is not None:
            for chunk in chunks:
                with explained("the report"):
                    target.write(chunk)
                    target.flush()
    return report


def portable(report: AuditReport, case: Path) -> AuditReport:
    """With CASE in its commands: a written report must not depend on where the case lay."""

    def anywhere(command: str) -> str:
        program, verb, arguments = command.split(" ", 2)
        rest = f"{arguments} ".removeprefix(f"{shlex.quote(str(case))} ")
        return command if rest == f"{arguments} " else f"{program} {verb} CASE {rest}"[:-1]

    steps = [
        step.model_copy(update={"command": step.command and anywhere(step.command)})
        for step in report.next_steps
    ]
    return report.model_copy(
        update={"next_steps": steps, "findings_command": anywhere(report.findings_command)}
    )


def _build(
    scan: stages.Scan, folder: CaseFolder, request: ReportRequest
) -> tuple[Report, Iterator[bytes]]:
    """What needs the store's text comes before redaction. Every builder comes after it."""
    rechecks = [recheck_plan(folder, plan, accept_removals=False) for plan in request.plans]
    if request.user is not None:
        find_person(scan.snapshot, request.user, request.tenant)
    if request.redact:
        key = redaction_key(folder, request.key)
        summary, policy = redacted(scan.snapshot, scan.summary, scan.policy, key)
        scan = scan._replace(summary=summary, policy=policy)
    match request.kind:
        case "incident":
            return _incident(scan, folder.path, request)
        case "compliance":
            return _compliance(scan, rechecks, request)
        case "person":
            return _person(scan, request)


def _incident(
    scan: stages.Scan, case: Path, request: ReportRequest
) -> tuple[AuditReport, Iterator[bytes]]:
    report = stages.report(scan, case, show_secrets=request.show_secrets)
    written = portable(report, case)
    findings = siem.findings(scan.snapshot, show_secrets=request.show_secrets)
    if request.format == "sarif":
        places = FilePlaces(scan.snapshot.manifest)
        return report, sarif.render(written, scan.policy, places, findings)
    if request.format == "json":
        document: dict[str, Any] = written.model_dump(mode="json") | {"findings": []}
        return report, rows.json_document(document, "findings", map(rows.json_objects, findings))
    return report, _rendered(written, siem.stamped(findings, "finding", scan.summary), request)


def _compliance(
    scan: stages.Scan, rechecks: list[Recheck], request: ReportRequest
) -> tuple[ComplianceReport, Iterator[bytes]]:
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
    controls = pl.DataFrame(list(control_rows(report)))
    return report, _rendered(report, siem.stamped([controls], "control", scan.summary), request)


def _person(scan: stages.Scan, request: ReportRequest) -> tuple[PersonReport, Iterator[bytes]]:
    report = build_person(scan.snapshot, scan.summary)
    flat = person_rows(scan.snapshot, report)
    if request.format == "json":
        document: dict[str, Any] = report.model_dump(mode="json", exclude={"items"}) | {"items": []}
        items = (batch.filter(record="item").select(list(Item.model_fields)) for batch in flat)
        return report, rows.json_document(document, "items", map(rows.json_objects, items))
    return report, _rendered(report, siem.stamped(flat, "person", scan.summary), request)


def _rendered(report: Report, flat: rows.Batches, request: ReportRequest) -> Iterator[bytes]:
    """Nothing is rendered until it is read."""
    match request.format:
        case "html":
            yield html.render(report).encode()
        case "md":
            yield markdown.render(report).encode()
        case "json":
            yield to_json(report).encode()
        case "jsonl":
            yield from rows.json_lines(flat)
        case "csv":
            yield from rows.csv(flat)


def _inputs(folder: CaseFolder, manifest: Manifest, key: Path | None) -> Iterator[tuple[Path, str]]:
    yield from ((path, "the key") for path in (key, folder.path / KEY) if path)
    for store in manifest.stores:
        for name in ("", *(file.path for file in store.files)):
            yield Path(store.location, name), "a file of the audited store"


def _spare(inputs: Iterable[tuple[Path, str]], target: Path) -> None:
    """A store may be a .json, .jsonl, .csv or .md file, as a report may."""
    for path, what in inputs if target.is_file() else ():
        with suppress(OSError, ValueError):
            if target.samefile(path):
                raise MemauditError(f"{target} is {what}. Choose another place for the report.")
