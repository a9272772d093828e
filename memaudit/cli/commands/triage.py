"""The command that accepts a finding."""

from datetime import datetime

import click

from memaudit.cli import options


@click.command()
@options.case
@click.argument("finding_id", metavar="FINDING")
@click.option(
    "--policy",
    type=click.Path(),
    metavar="FILE",
    required=True,
    help="The policy whose `suppressions` file takes the entry.",
)
@click.option("--reason", metavar="TEXT", required=True, help="Why the finding is acceptable.")
@click.option("--owner", metavar="NAME", required=True, help="Who answers for that.")
@click.option(
    "--expires",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DAY",
    required=True,
    help="The last day (UTC) on which it holds, as in 2027-03-31.",
)
@options.as_json
@options.uses_arrow
def suppress(
    case: str,
    finding_id: str,
    policy: str,
    reason: str,
    owner: str,
    expires: datetime,
    as_json: bool,
) -> None:
    """Accept a finding for a time, or renew its suppression."""
    from memaudit.cli import terminal
    from memaudit.cli.screens.triage import print_suppressed

    entry = options.open_case(case).suppress(
        finding_id, policy=policy, reason=reason, owner=owner, expires=expires.date()
    )
    if as_json:
        terminal.print_json(entry)
    else:
        print_suppressed(entry, case, policy)
