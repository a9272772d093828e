"""The command that runs a sample incident."""

import itertools

import click

from memaudit.cli import options
from memaudit.cli.outcome import note_case


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="CASE",
    type=click.Path(),
    help="A new folder.  [default: memaudit-demo]",
)
@options.as_json
@options.uses_arrow
def demo(output: str | None, as_json: bool) -> None:
    """Audit, trace and plan on two sample incidents."""
    from pathlib import Path

    from memaudit.case.demo import run_demo
    from memaudit.cli import terminal
    from memaudit.cli.screens.demo import print_demo

    names = (f"memaudit-demo-{n}" if n > 1 else "memaudit-demo" for n in itertools.count(1))
    path = Path(output or next(name for name in names if not Path(name).exists()))
    result = run_demo(path)
    note_case(path)
    if as_json:
        pages = {name: str(page) for name, page in result.pages.items()}
        verdict = result.logged.report.verdict
        terminal.print_json({"case": str(path), "verdict": verdict, "pages": pages})
    else:
        print_demo(result)
