"""What `retrofit` prints for a person."""

from pathlib import Path

from rich.text import Text

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import heading, say, table, verbatim
from memaudit.reporting.retrofit import Measure, retrofit_report
from memaudit.retrofit.options_models import Retrofit


def print_retrofit(result: Retrofit, folder: Path) -> None:
    report = retrofit_report(result, folder)
    say(report.verdict, "bold")
    say(report.no_recovery)
    for warning in [*result.warnings, *result.boundary.warnings]:
        say(warning, "yellow")

    heading("Options for the old rows")
    _side_by_side([option.name for option in result.options], report.measures)
    say()
    table((option.name, option.selects) for option in result.options)
    for warning in report.cautions:
        say(warning, "yellow", indent=2)

    heading(f"Hit rate: {result.retrieval.status}")
    for note in result.retrieval.notes:
        say(note, indent=2)

    heading("Migration")
    say(result.migration.why_none or ", ".join(result.migration.files), indent=2)
    print_next_steps(report.next_steps)
    say()
    verbatim(f"Nothing has been run. For approval: {folder / 'report.html'}")


def _side_by_side(names: list[str], measures: list[Measure]) -> None:
    width = max(map(len, names))
    header = ["", *(Text(name.rjust(width), "dim") for name in names)]
    lines = [[line.label, *(Text(each.rjust(width)) for each in line.values)] for line in measures]
    table([header, *lines])
