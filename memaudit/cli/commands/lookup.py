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
    import polars as pl

    from memaudit.case.arguments import as_path
    from memaudit.case.folder import CaseFolder
    from memaudit.case.report.pseudonyms import look_up_pseudonyms
    from memaudit.cli import terminal
    from memaudit.text.display import show

    folder = CaseFolder(options.open_case(case).path)
    found = look_up_pseudonyms(folder, " ".join(pseudonyms), as_path(key))
    if as_json:
        terminal.print_json(pl.DataFrame({"pseudonym": list(found), "value": list(found.values())}))
        return
    for name, value in found.items():
        click.echo(f"{name}  {show(value, one_line=True)}")
