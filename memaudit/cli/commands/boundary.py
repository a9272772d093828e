"""The command that finds the lineage boundary."""

from datetime import datetime

import click

from memaudit.cli import options


@click.command()
@options.case
@options.lineage_from
@options.resources
@options.as_json
def boundary(case: str, lineage_from: datetime | None, as_json: bool) -> None:
    """Show since when writes are logged, and what the log misses."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.boundary import print_boundary

    found = options.open_case(case).boundary(lineage_from)
    (terminal.print_json if as_json else print_boundary)(found)
