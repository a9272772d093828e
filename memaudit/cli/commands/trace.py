"""The command that attributes one memory."""

import click

from memaudit.cli import options


@click.command()
@options.case
@click.argument("memory_id")
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(), help="Also write the trace as HTML."
)
@options.show_secrets
@options.resources
@options.as_json
def trace(case: str, memory_id: str, output: str | None, show_secrets: bool, as_json: bool) -> None:
    """Say where one memory came from, and how sure that is."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.trace import print_trace

    opened = options.open_case(case)
    found = opened.trace(memory_id, report=output, show_secrets=show_secrets)
    if as_json:
        terminal.print_json(found)
    else:
        print_trace(found, opened.path)
    if output:
        terminal.message(f"Wrote {output}")
