"""What `timeline` prints for a person."""

from typing import Any

import polars as pl

from memaudit.case.explore.timeline import SAYINGS
from memaudit.cli.terminal import GRADE_STYLES, say, styled, table
from memaudit.plans.models import codes_for
from memaudit.snapshot.manifest import Manifest
from memaudit.text.display import show

_CHARACTERS = 140
_GAPS = {
    "writes": "This case has no record of writes, so it shows only the times that rows carry.",
    "recalls": "It has no record of loads. That none is listed does not mean that none happened.",
    "events": "It has no conversations, so effects are unknown.",
}


def print_timeline(events: pl.DataFrame, limit: int, manifest: Manifest, *, is_all: bool) -> None:
    """Where not all fit, each kind gets its share, so that loads do not crowd out an effect."""
    turn = pl.int_range(pl.len()).over("kind").rank("ordinal")
    shown = events.filter(turn <= limit)
    if events.is_empty():
        say("This case has no event to show.")
    table(
        map(_line, shown.to_dicts()),
        ["time (UTC)", "event", "grade", "user", "what"],
        indent=0,
    )
    notes = [gap for name, gap in _GAPS.items() if not manifest.rows(name)]
    if len(shown) < len(events) or not is_all:
        among = f"{'' if is_all else 'the first '}{len(events):,} events"
        cut = f"These are {len(shown):,} of {among}, the earliest of each kind."
        notes.insert(0, f"{cut} Use a selector, --limit or -o FILE.csv.")
    if notes:
        say()
        say(" ".join(notes), "dim")


def _line(event: dict[str, Any]) -> tuple[object, ...]:
    memory, session, text = event["memory_id"], event["session_id"], event["excerpt"]
    source = event["uri"] or (event["source_sha256"] or "")[:12]
    what = [
        SAYINGS.get(event["kind"], event["kind"]),
        *([source, memory and f"for {memory}"] if event["event"] == "fetch" else []),
        memory and {"fetch": "", "effect": f"of {memory}"}.get(event["event"], memory),
        "(for review)" if event["in_plan_as"] in codes_for("review") else "",
        session and f"in {session}",
    ]
    if text:
        what += ["│", event["tool_name"], show(text, _CHARACTERS, one_line=True)]
    return (
        f"{event['at']:%Y-%m-%d %H:%M:%S}" if event["at"] else "no time",
        event["event"],
        styled(event["grade"], GRADE_STYLES),
        event["user_id"],
        " ".join(filter(None, what)),
    )
