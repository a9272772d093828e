"""What `plan` prints for a person."""

from collections.abc import Sequence
from pathlib import Path

from memaudit.cli.screens.compare import print_listed
from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import GRADE_STYLES, say, styled, table, verbatim
from memaudit.plans.models import Erasure, Plan
from memaudit.reporting.erasure import erasure_report
from memaudit.reporting.incident import advice

_ON_SCREEN = 12


def print_plan(written: Plan, case: Path, folder: Path) -> None:
    if written.erasure:
        report = erasure_report(folder, written)
        _print_erasure(report.verdict, written.erasure, written.out_of_reach)
        steps = report.next_steps
    else:
        print_plan_groups(written)
        steps = advice.plan_steps(case, folder, written)
    for warning in written.warnings:
        say()
        say(warning, "yellow")
    print_next_steps(steps)
    say()
    verbatim(f"Nothing has been run. For approval: {folder / 'report.html'}")


def _print_erasure(verdict: str, erasure: Erasure, out_of_reach: list[str]) -> None:
    say(verdict, "bold")
    lists: dict[str, Sequence[Sequence[object]]] = {
        "Where they are": [(each.records, each.place) for each in erasure.found],
        "Left to you": [(step.place, step.does) for step in erasure.by_hand],
        "Records of others, which stay": [(e.place, e.id, e.reason) for e in erasure.spared],
        "Copies that no snapshot shows": [(each,) for each in out_of_reach],
    }
    for title, rows in lists.items():
        print_listed(title, rows, _ON_SCREEN)


def print_plan_groups(written: Plan) -> None:
    say(advice.plan_verdict(written), "bold")
    say()
    table(
        (group.disposition, group.rows, styled(group.grade, GRADE_STYLES), group.reason)
        for group in written.groups
    )
