"""What each command prints for a person."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from memaudit.cli.screens import triage as triage_screens
from memaudit.cli.screens.trace import attribution, next_steps
from memaudit.cli.terminal import (
    GRADE_STYLES,
    SEVERITY_STYLES,
    heading,
    say,
    styled,
    table,
    verbatim,
)
from memaudit.lineage.boundary.compute import Boundary
from memaudit.plans.models import Plan
from memaudit.policy.schema.rule import SEVERITIES, Rule
from memaudit.reporting.incident import advice
from memaudit.reporting.incident.models import AuditReport, Step
from memaudit.reporting.summary import Problems, Summary
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.verify import Verification
from memaudit.text.wording import counted, when

if TYPE_CHECKING:
    from memaudit.case.demo import Demo
    from memaudit.case.rule_examples import RuleTest

_RULES_SHOWN = 15
_CLASSES = {
    "attributed": "have an entry in the log",
    "legacy": "unlogged, from before the boundary",
    "gap": "unlogged, from after it",
    "undated": "unlogged, with no time",
}


def audit(report: AuditReport, case: Path) -> None:
    _verdict_and_findings(report)
    if report.summary.baseline:
        triage_screens.new_findings(report.groups)
        triage_screens.trend(report.summary.baseline)
    triage_screens.suppressions(report.summary.suppressions)
    _not_assessed(report.summary)
    _acquisition(report.manifest, report.summary.problems)
    next_steps(report.next_steps[:3])
    say()
    verbatim(f"Report    {case / 'report.html'}")
    verbatim(f"Snapshot  sha256 {report.summary.snapshot_digest}")


def snapshot(manifest: Manifest, digest: str, problems: Problems, case: Path) -> None:
    say(f"Took a snapshot of {counted(manifest.rows('memories'), 'memory')}.", "bold")
    table((name, record.rows) for name, record in manifest.tables.items() if record.rows)
    _acquisition(manifest, problems)
    next_steps(
        [Step(advice="Score it against today's policy.", command=advice.command("scan", case))]
    )
    say()
    verbatim(f"Snapshot  sha256 {digest}")


def verification(result: Verification) -> None:
    if result.ok:
        say(f"The snapshot is intact: {counted(result.checked, 'file')} checked.", "bold green")
    else:
        say("The snapshot is not as it was taken.", "bold red")
    table(
        (kind, name) for kind in ("changed", "missing", "added") for name in getattr(result, kind)
    )
    verbatim(f"Snapshot  sha256 {result.digest}")


def boundary(found: Boundary) -> None:
    instant = found.lineage_from
    say(f"lineage_from: {instant.isoformat(timespec='seconds') if instant else 'none'}", "bold")
    say(found.explanation)
    for warning in found.warnings:
        say(warning, "yellow")
    if found.first_logged_write:
        say(f"Logged from {when(found.first_logged_write)} to {when(found.last_logged_write)}.")
    say()
    table((name, getattr(found.classes, name), meaning) for name, meaning in _CLASSES.items())
    if found.outages:
        heading(counted(found.outage_count, "outage"))
        table(
            (
                (each.start, "still silent" if each.ongoing else each.end, each.rows)
                for each in found.outages
            ),
            ["from (UTC)", "to", "unlogged"],
        )


def plan(written: Plan, case: Path, folder: Path) -> None:
    _plan_groups(written)
    for warning in written.warnings:
        say()
        say(warning, "yellow")
    next_steps(advice.plan_steps(case, folder, written))
    say()
    verbatim(f"Nothing has been run. For approval: {folder / 'report.html'}")


def demo(result: Demo) -> None:
    say("1. Audit the memory store of a made-up travel assistant", "bold cyan")
    _verdict_and_findings(result.report)
    say()
    say("2. Trace one suspicious memory", "bold cyan")
    attribution(result.trace)
    say()
    say("3. Plan the revocation", "bold cyan")
    _plan_groups(result.plan)
    heading("Open these in a browser")
    for name, page in result.pages.items():
        verbatim(f"{name:<6} {page}", indent=2)


def rules(listed: list[Rule]) -> None:
    ranked = sorted(listed, key=lambda rule: (-SEVERITIES.index(rule.severity), rule.id))
    table(
        (
            (rule.id, styled(rule.severity, SEVERITY_STYLES), rule.action, rule.title)
            for rule in ranked
        ),
        ["rule", "severity", "action", "finds"],
        indent=0,
    )


def rule_tests(results: list[RuleTest]) -> None:
    for result in results:
        for failure in result.failures:
            say(f"{result.rule_id}: {failure}", "red")
    examples = sum(result.examples for result in results)
    held = examples - sum(len(result.failures) for result in results)
    say(
        f"{held:,} of {counted(examples, 'example')} hold, in {counted(len(results), 'rule')}.",
        "bold",
    )


def _verdict_and_findings(report: AuditReport) -> None:
    say(report.verdict, "bold")
    groups = report.groups
    if report.summary.baseline:
        groups = [group for group in groups if group.new]
    else:
        for view in [view for view in report.clusters if view.status == "flagged"][:1]:
            say(view.cluster.uri or view.cluster.key)
    if groups:
        say()
    table(
        (
            styled(group.rule.severity, SEVERITY_STYLES),
            group.new or group.result.open,
            group.rule.id,
            group.rule.title,
        )
        for group in groups[:_RULES_SHOWN]
    )
    if more := len(groups[_RULES_SHOWN:]):
        say(f"and {counted(more, 'more rule')}, in the report", "dim", indent=2)


def _not_assessed(summary: Summary) -> None:
    by_reason: dict[str | None, list[str]] = {}
    for rule_id, result in summary.rules.items():
        if result.status == "not_assessed":
            by_reason.setdefault(result.reason, []).append(rule_id)
    classes = summary.boundary.classes
    unlogged = classes.legacy + classes.gap + classes.undated
    if by_reason or unlogged:
        heading("Not assessed")
    if unlogged and classes.attributed:
        since = f" (lineage_from is {when(summary.lineage_from)})" if summary.lineage_from else ""
        say(f"The origin of {counted(unlogged, 'unlogged memory')}{since}", indent=2)
    for reason, rule_ids in by_reason.items():
        say(f"{', '.join(rule_ids)}: {reason}", indent=2)
    for warning in summary.boundary.warnings:
        say(warning, "yellow", indent=2)


def _acquisition(manifest: Manifest, problems: Problems) -> None:
    heading("Read")
    for store in manifest.stores:
        verbatim(f"{store.location} ({store.system}, {store.driver})", indent=2)
    if manifest.not_supplied:
        say(f"Not supplied: {', '.join(manifest.not_supplied)}.", indent=2)
    for notice in manifest.notices:
        say(notice, indent=2)
    for number, what, style in (
        (problems.lost, "could not be read", "red"),
        (problems.partial, "had a value that could not be read", "red"),
        (problems.notice, "had a remark, such as a repeated id or a file passed over", "yellow"),
    ):
        if number:
            say(f"{counted(number, 'record')} {what}. See the problems table.", style, indent=2)


def _plan_groups(written: Plan) -> None:
    say(advice.plan_verdict(written), "bold")
    say()
    table(
        (group.disposition, group.rows, styled(group.grade, GRADE_STYLES), group.reason)
        for group in written.groups
    )
