"""The command that writes a revocation plan."""

from typing import Any

import click

from memaudit.cli import options


@click.command()
@options.case
@options.repeatable("--source", "sources", "SHA", "Rows from these bytes. A unique prefix will do.")
@options.repeatable("--uri", "uris", "URI", "Rows from any version of this page.")
@options.repeatable("--host", "hosts", "HOST", "Rows from any page fetched from this host.")
@options.repeatable("--session", "sessions", "ID", "Rows written in this session.")
@options.repeatable("--rule", "rules", "ID", "Rows that this rule's findings are about.")
@options.repeatable("--memory", "memories", "ID", "This row.")
@click.option(
    "--ids-from",
    type=click.Path(),
    metavar="FILE",
    help="Ids, one a line, in a table or in --json output.",
)
@options.repeatable("--match", "matches", "TEXT", "The live rows that `search` finds.")
@options.repeatable("--cluster", "clusters", "ID", "The rows of this cluster.")
@click.option("--all-free-text", is_flag=True, help="Every row in a free_text slot.")
@click.option("--before-lineage", is_flag=True, help="Every unlogged row from before the boundary.")
@options.repeatable("--user", "users", "ID", "Only this user's rows.")
@options.repeatable("--tenant", "tenants", "ID", "Only this tenant's rows.")
@options.instant("--since", "Only rows last written at or after this time.")
@options.instant("--until", "Only rows last written before this time.")
@options.repeatable("--exclude", "exclude", "ID", "Leave this row out.")
@click.option(
    "--delete", is_flag=True, help="Remove rows even where they could be marked as revoked."
)
@click.option("--model", metavar="NAME", help="The model that a cluster by meaning was made with.")
@click.option("--everything", is_flag=True, help="As given to `clusters --by meaning`.")
@click.option(
    "--include-inferred", is_flag=True, help="Also revoke rows whose source is only inferred."
)
@click.option(
    "-o",
    "--output",
    metavar="PLAN",
    type=click.Path(),
    required=True,
    help="A new folder for the plan.",
)
@options.resources
@options.as_json
def plan(case: str, output: str, as_json: bool, **selection: Any) -> None:
    """Write a revocation plan. Nothing is run.

    Selectors add up, and may be repeated. Filters, from --user to --exclude, narrow them.
    """
    from pathlib import Path

    from memaudit.cli import terminal
    from memaudit.cli.screens.plan import print_plan

    opened = options.open_case(case)
    written = opened.plan(output, **selection)
    if as_json:
        terminal.print_json(written)
    else:
        print_plan(written, opened.path, Path(output))
