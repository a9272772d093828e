"""What `plan` prints for a person."""

from pathlib import Path

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import GRADE_STYLES, say, styled, table, verbatim
from memaudit.plans.models import Plan
from memaudit.reporting.incident import advice


def print_plan(written: Plan, case: Path, folder: Path) -> None:
    print_plan_groups(written)
    for warning in written.warnings:
        say()
        say(warning, "yellow")
    print_next_steps(advice.plan_steps(case, folder, written))
    say()
    verbatim(f"Nothing has been run. For approval: {folder / 'report.html'}")


def print_plan_groups(written: Plan) -> None:
    say(advice.plan_verdict(written), "bold")
    say()
    table(
        (group.disposition, group.rows, styled(group.grade, GRADE_STYLES), group.reason)
        for group in written.groups
    )
