"""The command that renders every kind of report, in every format."""

import sys
import warnings
from typing import Any

import click

from memaudit.case.report.request import KINDS, Kind
from memaudit.cli import options
from memaudit.reporting.formats import FORMATS, Format, ReportWarning, ending_of


@click.command()
@options.case
@click.option(
    "--kind",
    type=click.Choice(KINDS),
    default="incident",
    show_default=True,
    help="The findings, controls for an auditor, one person's data, or the story of a plan.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(list(FORMATS)),
    help="What to write.  [default: by the extension of FILE, or else html]",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(allow_dash=True),
    help="Where to write it, or - for stdout.  "
    "[default: in CASE for html, pdf and xlsx, or else stdout]",
)
@click.option("--user", metavar="ID", help="Person: whose data.")
@click.option("--tenant", metavar="ID", help="Person: in this tenant only.")
@click.option(
    "--plan",
    "plans",
    metavar="PLAN",
    type=click.Path(),
    multiple=True,
    help="Response: the plan. Compliance: an applied plan, to recheck; may be repeated.",
)
@click.option(
    "--after", type=click.Path(), metavar="CASE", help="Response: a later case, to recheck it on."
)
@click.option("--accept-removals", is_flag=True, help="Response: as for `recheck`.")
@options.instant("--since", "Compliance: the start of the period.")
@options.instant("--until", "Compliance: the end of the period.")
@click.option("--seed", type=int, metavar="N", help="Compliance: the seed of the sample.")
@click.option("--sample", type=int, metavar="N", help="Compliance: how many rows to sample.")
@click.option("--redact", is_flag=True, help="Drop memory text, and pseudonymise ids and URLs.")
@click.option("--key", type=click.Path(), metavar="FILE", help="The key of the pseudonyms.")
@options.show_secrets
@options.resources
@options.as_json
def report(
    case: str, kind: Kind, form: Format | None, output: str | None, as_json: bool, **choices: Any
) -> None:
    """Render a report of the last scan.

    For an incident, json, jsonl, csv and sarif hold every finding, and github is SARIF for
    GitHub's code scanning. xlsx is the compliance report as a workbook. pdf needs the pdf extra.
    """
    from pathlib import Path

    from memaudit.cli import terminal
    from memaudit.reporting.incident.models import AuditReport

    target = None if output in (None, "-") else Path(str(output))
    if as_json and target is None:
        if form not in (None, "json"):
            raise click.UsageError(f"--json and --format {form} cannot both go to stdout")
        form = "json"
    is_binary = form is not None and FORMATS[form].is_binary
    if output == "-" and is_binary and sys.stdout.isatty():
        raise click.UsageError(f"--format {form} is not for a terminal. Give -o FILE")
    opened = options.open_case(case)
    if output is None and (is_binary or form in (None, "html")):
        name = "report" if kind == "incident" else kind
        # Under a name of its own, so that no later run puts a full report in its place.
        target = opened.path / f"{name}{'.redacted' if choices['redact'] else ''}.{form or 'html'}"

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ReportWarning)
        written = opened.report(target or sys.stdout.buffer, kind=kind, format=form, **choices)
    if as_json and target:
        opened.report(sys.stdout.buffer, kind=kind, format="json", **choices)
    if target:
        terminal.message(f"Wrote {target}")
    for each in caught:
        if each.category is ReportWarning:
            terminal.message(str(each.message))
    if target and form is None:
        form = ending_of(target)[1]
    # There may be no row to say what was not assessed, or of which scan this is.
    if form in ("jsonl", "csv") and isinstance(written, AuditReport):
        summary = written.summary
        terminal.message(written.verdict)
        terminal.message(f"Snapshot {summary.snapshot_digest}, policy {summary.policy_sha256}")
