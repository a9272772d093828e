"""What `audit` and `scan` print for a person."""

from pathlib import Path

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.screens.snapshot import print_acquisition
from memaudit.cli.screens.triage import print_new_findings, print_suppressions, print_trend
from memaudit.cli.terminal import SEVERITY_STYLES, heading, say, styled, table, verbatim
from memaudit.policy.schema.rule import SEVERITIES
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.summary import Summary
from memaudit.text.wording import counted, when

_RULES_SHOWN = _STORES_SHOWN = 15


def print_audit(report: AuditReport, case: Path) -> None:
    print_verdict_and_findings(report)
    if report.summary.baseline:
        print_new_findings(report.groups)
        print_trend(report.summary.baseline)
    _stores(report.summary)
    if conversations := report.summary.conversations:
        heading("Conversations")
        say(conversations.described(report.summary.counts.memories), indent=2)
    print_suppressions(report.summary.suppressions)
    _not_assessed(report.summary)
    print_acquisition(report.manifest, report.summary.problems, report.summary.unread)
    print_next_steps(report.next_steps[:3])
    say()
    verbatim(f"Report    {case / 'report.html'}")
    verbatim(f"Snapshot  sha256 {report.summary.snapshot_digest}")


def print_verdict_and_findings(report: AuditReport) -> None:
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
            styled(group.severity, SEVERITY_STYLES),
            group.new or group.distinct,
            group.rule.id,
            group.rule.title
            + (f", with {group.repeats}" if group.repeats and not group.new else ""),
        )
        for group in groups[:_RULES_SHOWN]
    )
    if more := len(groups[_RULES_SHOWN:]):
        say(f"and {counted(more, 'more rule')}, in the report", "dim", indent=2)


def _stores(summary: Summary) -> None:
    if stores := summary.memory_stores:
        heading("Store by store")
        worst_first = sorted(stores, key=lambda each: -(None, *SEVERITIES).index(each.worst))
        table(
            (
                (
                    each.name,
                    *(each.memories, each.logged, each.linked, each.unread, each.findings),
                    styled(each.worst, SEVERITY_STYLES) if each.worst else "",
                )
                for each in worst_first[:_STORES_SHOWN]
            ),
            ["store", "memories", "logged", "linked", "unread", "findings", "worst"],
        )
        if more := len(stores[_STORES_SHOWN:]):
            say(f"and {counted(more, 'more store')}, in the report", "dim", indent=2)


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
