"""What is printed of suppressions, and of the changes since a baseline."""

from collections import Counter

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import SEVERITY_STYLES, heading, say, styled, table
from memaudit.policy.schema.suppression import Suppression, SuppressionUse
from memaudit.reporting.incident import advice
from memaudit.reporting.incident.models import FindingGroup, Step
from memaudit.reporting.trend_models import Trend
from memaudit.text.display import defang_host, show

_SHOWN = 10
_STATUS_STYLES = {"in force": "green", "expired": "red", "outgrown": "red", "unused": "yellow"}


def print_suppressed(entry: Suppression, case: str, policy: str) -> None:
    say(f"Suppressed {entry.finding} through {entry.expires}.", "bold")
    grows = "" if entry.rows is None else ", or the group grows by more than half"
    say(f"It lapses sooner if the content changes{grows}.")
    scan = advice.command("scan", case, "--policy", policy)
    print_next_steps([Step(advice="It takes effect at the next scan.", command=scan)])


def print_new_findings(groups: list[FindingGroup]) -> None:
    """The first of each rule, so that an alert says where to look."""
    firsts = [(group, group.examples[0]) for group in groups if group.new]
    if firsts:
        heading("New, one for each rule")
    table(
        (
            each.finding_id,
            group.rule.id,
            show(
                defang_host(each.subject) if each.subject_kind == "host" else each.subject,
                64,
                one_line=True,
            ),
        )
        for group, each in firsts[:_SHOWN]
    )


def print_trend(found: Trend) -> None:
    heading("Since the baseline")
    table(
        (
            (
                styled(severity, SEVERITY_STYLES),
                each.new,
                each.known,
                each.resolved,
                each.unassessed,
            )
            for severity, each in found.severities.items()
            if each.new or each.known or each.resolved or each.unassessed
        ),
        ["", "new", "known", "resolved", "not assessed"],
    )
    for warning in found.warnings:
        say(warning, "yellow", indent=2)
    heading("Trend")
    table(
        (
            (
                run.as_of,
                run.memories,
                run.logged,
                run.rules_assessed,
                run.findings,
                run.new,
                run.resolved,
            )
            for run in found.history[-7:]
        ),
        ["as of (UTC)", "memories", "logged", "rules assessed", "findings", "new", "resolved"],
    )


def print_suppressions(uses: list[SuppressionUse]) -> None:
    if not uses:
        return
    statuses = Counter(use.status for use in uses)
    heading("Suppressions: " + ", ".join(f"{n:,} {status}" for status, n in statuses.items()))
    table(
        (
            styled(use.status, _STATUS_STYLES),
            use.finding,
            use.rule_id,
            use.expires,
            show(use.owner, 30, one_line=True),
            show(use.reason, 60, one_line=True),
        )
        for use in uses[:_SHOWN]
    )
    if more := len(uses[_SHOWN:]):
        say(f"and {more:,} more, in summary.json", "dim", indent=2)
