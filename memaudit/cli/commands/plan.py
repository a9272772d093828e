"""The command that writes a revocation plan."""

from typing import Any

import click

from memaudit.cli import options


@click.command()
@options.case
@options.selection
@click.option(
    "--delete", is_flag=True, help="Remove rows even where they could be marked as revoked."
)
@click.option(
    "--erase", is_flag=True, help="Remove one --user from every place. There is no rollback."
)
@click.option(
    "-o",
    "--output",
    metavar="PLAN",
    type=click.Path(),
    required=True,
    help="A new folder for the plan.",
)
@options.resources
@options.as_json
def plan(case: str, output: str, as_json: bool, **selection: Any) -> None:
    """Write a revocation plan. Nothing is run.

    Selectors add up, and may be repeated. Filters, from --user to --exclude, narrow them.
    """
    from pathlib import Path

    from memaudit.cli import terminal
    from memaudit.cli.screens.plan import print_plan

    opened = options.open_case(case)
    written = opened.plan(output, **selection)
    if as_json:
        terminal.print_json(written)
    else:
        print_plan(written, opened.path, Path(output))
