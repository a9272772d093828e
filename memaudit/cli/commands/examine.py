"""Commands that ask questions of a case."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from memaudit.cli import options

_ON_SCREEN = 20

_limit = click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"How many to list.  [default: {_ON_SCREEN}; all with --json]",
)
_everything = click.option(
    "--everything", is_flag=True, help="Compare the meanings of typed values too."
)
_model = click.option(
    "--model",
    metavar="NAME_OR_FOLDER",
    help="The sentence-transformers model that compares meanings.  [default: all-MiniLM-L6-v2]",
)


@click.command()
@options.case
@click.option(
    "--by",
    type=click.Choice(["auto", "source", "uri", "host", "text", "meaning"]),
    default="auto",
    show_default=True,
    help="What the rows share. auto is source, or uri if only conversations name the sources "
    "and a page changes between reads.",
)
@click.option("--members", metavar="ID", help="List the rows of this cluster or grouped finding.")
@_model
@_everything
@_limit
@options.show_secrets
@options.resources
@options.dask
@options.as_json
def clusters(
    case: str, by: str, members: str | None, limit: int | None, as_json: bool, **how: Any
) -> None:
    """Group memories by their origin or their text, widest first."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.examine import print_clusters

    if (how["model"] or how["everything"]) and not (members or by).startswith("meaning"):
        raise click.UsageError("--model and --everything go with --by meaning")
    opened = options.open_case(case)
    if members is not None:
        nothing = "No write of this cluster was admitted."
        _list_rows(partial(opened.members, members, **how), limit, as_json, nothing)
        return
    limit = limit or (None if as_json else _ON_SCREEN)
    with terminal.progress() as progress:
        found = opened.clusters(by, limit=limit, progress=progress, **how)
    if as_json:
        terminal.print_json(found)
    else:
        print_clusters(found, found["by"][0] if by == "auto" and len(found) else by, limit)


@click.command()
@options.case
@click.argument("text")
@click.option("--similar", is_flag=True, help="Match by meaning. Needs the semantic extra.")
@click.option("--user", metavar="ID", help="Only this user's rows, conversations and sources.")
@options.instant("--since", "Only what is from this time or later, or has no time.")
@options.instant("--until", "Only what is from before this time, or has no time.")
@_model
@_everything
@_limit
@options.show_secrets
@options.resources
@options.dask
@options.as_json
def search(case: str, text: str, limit: int | None, as_json: bool, **how: Any) -> None:
    """List the live memories, residue, sources and conversation steps that contain TEXT.

    Case, hidden characters and encodings such as base64 are seen through. Links may be defanged.
    """
    if (how["model"] or how["everything"]) and not how["similar"]:
        raise click.UsageError("--model and --everything go with --similar")
    nothing = "Not found in the live memories, residue, sources or conversations of this snapshot"
    if how["similar"]:
        nothing = "Nothing similar was found in the live memories or the residue of this snapshot"
    is_narrowed = how["user"] or how["since"] or how["until"]
    nothing += ", for that user or period." if is_narrowed else "."
    _list_rows(partial(options.open_case(case).search, text, **how), limit, as_json, nothing)


def _list_rows(fetch: Callable[..., Any], limit: int | None, as_json: bool, nothing: str) -> None:
    from memaudit.cli import terminal
    from memaudit.cli.screens.examine import print_rows

    on_screen = limit or _ON_SCREEN
    with terminal.progress() as progress:
        found = fetch(limit=limit if as_json else on_screen + 1, progress=progress)
    if as_json:
        terminal.print_json(found)
    else:
        print_rows(found, on_screen, nothing)


@click.command()
@options.case
@click.argument("sql")
@options.show_secrets
@options.resources
@options.as_json
def query(case: str, sql: str, show_secrets: bool, as_json: bool) -> None:
    """Run one DuckDB SELECT on the case.

    "SHOW TABLES" lists the tables, and "DESCRIBE memories" the columns of one.
    """
    from memaudit.cli import terminal

    rows = options.open_case(case).query(sql, show_secrets=show_secrets)
    (terminal.print_json if as_json else terminal.print_frame)(rows)
