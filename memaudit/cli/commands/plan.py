"""Commands that write something to hand on: a plan or a retrofit."""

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
    "--ids-from", type=click.Path(), metavar="FILE", help="Ids, one a line, or --json output."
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
    from memaudit.cli.screens import audit as screens

    opened = options.open_case(case)
    written = opened.plan(output, **selection)
    if as_json:
        terminal.print_json(written)
    else:
        screens.plan(written, opened.path, Path(output))


@click.command()
@options.case
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(),
    required=True,
    help="A new folder for the migration and the plans.",
)
@options.lineage_from
@click.option(
    "--ttl-days",
    type=float,
    metavar="DAYS",
    help="How long a memory lives, for retention.sql.  [default: the policy's longest ttl_days]",
)
@click.option(
    "--delete", is_flag=True, help="Have the plans remove rows that could be marked as revoked."
)
@options.resources
@options.as_json
def retrofit(case: str, output: str, as_json: bool, **choices: Any) -> None:
    """Write a write-log migration, and three plans for the old rows.

    Nothing is run. The plans use the policy of the last scan, or else the default one.
    """
    from pathlib import Path

    from memaudit.cli import terminal
    from memaudit.cli.screens import retrofit as retrofit_screen

    opened = options.open_case(case)
    with terminal.progress() as progress:
        written = opened.retrofit(output, progress=progress, **choices)
    if as_json:
        terminal.print_json(written)
    else:
        retrofit_screen.retrofit(written, Path(output))
