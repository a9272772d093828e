"""The command that puts an incident in order."""

import sys
from typing import Any

import click

from memaudit.cli import options

_ON_SCREEN = 60
_CHOSEN_FROM = 20_000


@click.command()
@options.case
@options.selection
@click.option(
    "--after", type=click.Path(), metavar="CASE", help="A later case, to show what was revoked."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"]),
    help="Write every event for Timesketch.  [default: by the extension of FILE]",
)
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(), help="Where to.  [default: stdout]"
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many to list.  [default: {_ON_SCREEN}; all with --json]",
)
@options.show_secrets
@options.resources
@options.as_json
def timeline(
    case: str, form: str | None, output: str | None, limit: int | None, as_json: bool, **how: Any
) -> None:
    """List fetches, writes, loads, effects and revocation, in order.

    It covers the rows that `plan` would with the same selectors, or else the whole case.
    """
    from memaudit.cli import terminal
    from memaudit.cli.screens.timeline import print_timeline

    if (form or output) and (as_json or limit):
        raise click.UsageError("--format and -o write every event, so take no --json or --limit")
    opened = options.open_case(case)
    if output and output != "-":
        opened.timeline(output, format=form, limit=0, **how)
        terminal.message(f"Wrote {output}")
    elif form or output or (as_json and not limit):
        opened.timeline(sys.stdout.buffer, format="json" if as_json else form, limit=0, **how)
    elif as_json:
        terminal.print_json(opened.timeline(limit=limit, **how))
    else:
        limit = limit or _ON_SCREEN
        most = max(limit, _CHOSEN_FROM)
        events = opened.timeline(limit=most + 1, **how)
        print_timeline(events.head(most), limit, opened.manifest, is_all=len(events) <= most)
