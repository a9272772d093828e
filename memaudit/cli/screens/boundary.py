"""What `boundary` prints for a person."""

from memaudit.cli.terminal import heading, say, table
from memaudit.lineage.boundary.compute import Boundary
from memaudit.text.wording import counted, when

_CLASSES = {
    "attributed": "have an entry in the log",
    "legacy": "unlogged, from before the boundary",
    "gap": "unlogged, from after it",
    "undated": "unlogged, with no time",
}


def print_boundary(found: Boundary) -> None:
    instant = found.lineage_from
    say(f"lineage_from: {instant.isoformat(timespec='seconds') if instant else 'none'}", "bold")
    say(found.explanation)
    for warning in found.warnings:
        say(warning, "yellow")
    if found.first_logged_write:
        say(f"Logged from {when(found.first_logged_write)} to {when(found.last_logged_write)}.")
    say()
    table((name, getattr(found.classes, name), meaning) for name, meaning in _CLASSES.items())
    if found.outages:
        heading(counted(found.outage_count, "outage"))
        table(
            (
                (each.start, "still silent" if each.ongoing else each.end, each.rows)
                for each in found.outages
            ),
            ["from (UTC)", "to", "unlogged"],
        )
