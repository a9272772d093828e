"""The command that starts from an advisory."""

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, FAILED, INCOMPLETE, note_case


@click.command()
@click.argument(
    "cases", metavar="CASE...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option(
    "--indicators",
    "file",
    metavar="FILE",
    type=click.Path(),
    required=True,
    help="A STIX 2.1 bundle, a CSV, or a list as pasted from an advisory.",
)
@options.show_secrets
@options.resources
@options.as_json
def sweep(cases: tuple[str, ...], file: str, show_secrets: bool, as_json: bool) -> int:
    """List where each indicator occurs: in memories, metadata, residue, sources and conversations.

    Exits with 1 on a hit, and with 3 if there is none but something could not be searched.
    """
    from pathlib import Path

    from memaudit.case.explore.sweep import sweep_cases
    from memaudit.cli import terminal
    from memaudit.cli.screens.sweep import print_sweep

    with terminal.progress() as progress:
        found = sweep_cases([*map(Path, cases)], Path(file), progress, show_secrets=show_secrets)
    for case in found.swept:
        note_case(case)
    if as_json:
        terminal.print_json(found.hits)
    else:
        print_sweep(found)
    for line in (*found.notes, *found.gaps):
        terminal.message(line)
    return FAILED if len(found.hits) else INCOMPLETE if found.gaps else DONE
