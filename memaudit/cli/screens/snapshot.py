"""What `snapshot` prints for a person."""

from pathlib import Path

from memaudit.cli.screens.next_steps import print_next_steps
from memaudit.cli.terminal import heading, say, table, verbatim
from memaudit.reporting.incident import advice
from memaudit.reporting.incident.models import Step
from memaudit.reporting.summary import Problems
from memaudit.reporting.unread import UnreadPlace, judged
from memaudit.snapshot.manifest import Manifest
from memaudit.text.wording import counted


def print_snapshot(manifest: Manifest, digest: str, problems: Problems, case: Path) -> None:
    say(f"Took a snapshot of {counted(manifest.rows('memories'), 'memory')}.", "bold")
    table((name, record.rows) for name, record in manifest.tables.items() if record.rows)
    print_acquisition(manifest, problems, judged(manifest.unread))
    print_next_steps(
        [Step(advice="Score it against today's policy.", command=advice.command("scan", case))]
    )
    say()
    verbatim(f"Snapshot  sha256 {digest}")


def print_acquisition(manifest: Manifest, problems: Problems, unread: list[UnreadPlace]) -> None:
    heading("Read")
    for store in manifest.stores:
        verbatim(f"{store.location} ({store.system}, {store.driver})", indent=2)
    if manifest.not_supplied:
        say(f"Not supplied: {', '.join(manifest.not_supplied)}.", indent=2)
    for notice in manifest.notices:
        say(notice, indent=2)
    for number, what, style in (
        (problems.lost, "could not be read", "red"),
        (problems.partial, "had a value that could not be read", "red"),
        (problems.notice, "had a remark, such as a repeated id or a file passed over", "yellow"),
    ):
        if number:
            say(f"{counted(number, 'record')} {what}. See the problems table.", style, indent=2)
    if unread:
        _print_unread(unread)


def _print_unread(unread: list[UnreadPlace]) -> None:
    heading("Not read")
    for each in unread:
        if each.is_open:
            verbatim(each.place + (f" ({each.count:,})" if each.count > 1 else ""), indent=2)
            say(f"{each.reason[:1].upper()}{each.reason[1:]}.", "red", indent=4)
    if accepted := sum(each.count for each in unread if each.accepted):
        say(f"{counted(accepted, 'place')} that the policy accepts.", "yellow", indent=2)
    if others := sum(each.count for each in unread if not each.loadable):
        what = "file, folder or table" if others == 1 else "files, folders or tables"
        say(f"{others:,} {what} with no sign of memories. The report has the list.", indent=2)
