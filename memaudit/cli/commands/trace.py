"""The command that attributes memories."""

import click

from memaudit.cli import options


@click.command()
@options.case
@click.argument("memory_ids", metavar="MEMORY_ID...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(), help="Also write the trace as HTML."
)
@options.show_secrets
@options.resources
@options.as_json
def trace(
    case: str, memory_ids: tuple[str, ...], output: str | None, show_secrets: bool, as_json: bool
) -> None:
    """Say where a memory came from, and how sure that is.

    With several ids, rank the sources that their conversations share beyond chance.
    """
    from memaudit.cli import terminal
    from memaudit.cli.screens.trace import print_shared_trace, print_trace
    from memaudit.lineage.trace.models import SharedTrace

    opened = options.open_case(case)
    wanted = memory_ids if len(memory_ids) > 1 else memory_ids[0]
    found = opened.trace(wanted, report=output, show_secrets=show_secrets)
    if as_json:
        terminal.print_json(found)
    elif isinstance(found, SharedTrace):
        print_shared_trace(found, opened.path)
    else:
        print_trace(found, opened.path)
    if output:
        terminal.message(f"Wrote {output}")
