"""Commands that compare a store with its earlier self."""

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, FAILED, INCOMPLETE


@click.command()
@click.argument("plan", type=click.Path())
@options.case
@click.option(
    "--accept-removals",
    is_flag=True,
    help="List other rows that were removed, without failing. For a busy store.",
)
@click.option(
    "--accept-review",
    is_flag=True,
    help="After an erasure, list others' records that point to the person, without failing.",
)
@options.resources
@options.as_json
def recheck(plan: str, case: str, accept_removals: bool, accept_review: bool, as_json: bool) -> int:
    """Check that a plan held in a later snapshot."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.compare import print_recheck

    found = options.open_case(case).recheck(
        plan, accept_removals=accept_removals, accept_review=accept_review
    )
    (terminal.print_json if as_json else print_recheck)(found)
    if found.unreadable:
        return INCOMPLETE
    return DONE if found.held else FAILED


@click.command()
@click.argument("earlier", metavar="CASE", type=click.Path())
@click.argument("later", metavar="LATER_CASE", type=click.Path())
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many of each change to list.  [default: 5; all with --json]",
)
@options.show_secrets
@options.resources
@options.as_json
def diff(earlier: str, later: str, limit: int | None, show_secrets: bool, as_json: bool) -> None:
    """List what was added, changed, removed and returned."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.compare import print_diff, print_diff_caveats

    first, second = options.open_case(earlier), options.open_case(later)
    found = first.diff(second, show_secrets=show_secrets)
    if as_json:
        terminal.print_json(
            found.group_by("change", maintain_order=True).head(limit) if limit else found
        )
    else:
        print_diff(found, limit)
    print_diff_caveats(first, second)
