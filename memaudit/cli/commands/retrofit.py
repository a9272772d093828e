"""The command that adds lineage to an existing store."""

from typing import Any

import click

from memaudit.cli import options


@click.command()
@options.case
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(),
    required=True,
    help="A new folder for the migration and the plans.",
)
@options.lineage_from
@click.option(
    "--ttl-days",
    type=float,
    metavar="DAYS",
    help="How long a memory lives, for retention.sql.  [default: the policy's longest ttl_days]",
)
@click.option(
    "--delete", is_flag=True, help="Have the plans remove rows that could be marked as revoked."
)
@options.resources
@options.as_json
def retrofit(case: str, output: str, as_json: bool, **choices: Any) -> None:
    """Write a write-log migration, and three plans for the old rows.

    Nothing is run. The plans use the policy of the last scan, or else the default one.
    """
    from pathlib import Path

    from memaudit.cli import terminal
    from memaudit.cli.screens.retrofit import print_retrofit

    opened = options.open_case(case)
    with terminal.progress() as progress:
        written = opened.retrofit(output, progress=progress, **choices)
    if as_json:
        terminal.print_json(written)
    else:
        print_retrofit(written, Path(output))
