"""The command that starts from a complaint."""

from typing import Any

import click

from memaudit.cli import options


@click.command()
@options.case
@click.argument("text")
@click.option("--question", metavar="TEXT", help="What the agent had been asked.")
@click.option("--user", metavar="ID", help="Who got the answer.")
@options.instant("--at", "When (ISO 8601; UTC if no offset).")
@click.option("--similar", is_flag=True, help="Match by meaning too. Needs the semantic extra.")
@click.option("--model", metavar="NAME", help="With --similar: a sentence-transformers model.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="N",
    help="List at most this many.",
)
@options.show_secrets
@options.resources
@options.as_json
def explain(case: str, text: str, as_json: bool, **how: Any) -> None:
    """List the memories behind TEXT, which the agent said or did."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.explain import NOTHING, print_explanation

    if how["model"] and not how["similar"]:
        raise click.UsageError("--model goes with --similar")
    opened = options.open_case(case)
    with terminal.progress() as progress:
        found = opened.explain(text, progress=progress, **how)
    if not as_json:
        print_explanation(found, opened.path)
        return
    terminal.print_json(found)
    if found.is_empty():
        terminal.message(NOTHING)
