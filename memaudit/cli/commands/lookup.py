"""The command that turns a pseudonym back into what it stands for."""

import click

from memaudit.cli import options


@click.command()
@options.case
@click.argument("pseudonyms", metavar="PSEUDONYM...", nargs=-1, required=True)
@click.option(
    "--key",
    type=click.Path(),
    metavar="FILE",
    help="The key that the report was made with.  [default: CASE/redaction.key]",
)
@options.as_json
@options.uses_arrow
def lookup(case: str, pseudonyms: tuple[str, ...], key: str | None, as_json: bool) -> None:
    """Say what the pseudonyms of a redacted report stand for."""
    from memaudit.cli import terminal
    from memaudit.text.display import show

    found = options.open_case(case).lookup(pseudonyms, key=key)
    if as_json:
        terminal.print_json(found)
        return
    for name, value in found.rows():
        click.echo(f"{name}  {show(value, one_line=True)}")
