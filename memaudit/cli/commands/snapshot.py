"""The command that takes a snapshot."""

from typing import Any

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, INCOMPLETE, note_case


@click.command()
@options.acquisition
@options.resources
@options.as_json
def snapshot(stores: tuple[str, ...], output: str, as_json: bool, **settings: Any) -> int:
    """Copy a store into a new case, changing nothing in it."""
    from memaudit.case.api import Case
    from memaudit.cli import terminal
    from memaudit.cli.screens.snapshot import print_snapshot
    from memaudit.reporting.incident.samples import masked
    from memaudit.reporting.summary import Problems

    with terminal.progress() as progress:
        case = Case.create(stores, output, progress=progress, **settings)
    note_case(output)
    counts = case.query("SELECT effect, count(*) FROM problems GROUP BY 1")
    problems, manifest = Problems(**dict(counts.rows())), masked(case.manifest)
    if as_json:
        more = {"digest": case.digest, "problems": problems.model_dump()}
        terminal.print_json(manifest.model_dump(mode="json") | more)
    else:
        print_snapshot(manifest, case.digest, problems, case.path)
    is_incomplete = problems.unreadable or any(each.loadable for each in manifest.unread)
    return INCOMPLETE if is_incomplete else DONE
