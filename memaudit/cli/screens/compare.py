"""What `recheck` and `diff` print for a person."""

from collections.abc import Sequence

import polars as pl

from memaudit.analysis.diff import CHANGES
from memaudit.case.api import Case
from memaudit.cli.terminal import heading, message, say, styled, table
from memaudit.plans.recheck.models import Erased, Recheck, Residue
from memaudit.text.display import show
from memaudit.text.wording import counted, when

_ON_SCREEN = 5
_PLACES_ON_SCREEN = 8
_RESULT_STYLES = {"passed": "green", "failed": "bold red", "accepted": "yellow"}


def print_recheck(found: Recheck) -> None:
    say(found.verdict, "bold green" if found.held else "bold red")
    say(f"Plan {found.plan_id} of {when(found.planned_at)}, as of {when(found.snapshot_at)}", "dim")
    say()
    table((styled(check.result, _RESULT_STYLES), check.says) for check in found.checks)
    if found.erasure:
        _print_erased(found.erasure)
    print_listed("Still live", [(each,) for each in found.targets.still_live])
    print_listed("Edited since the plan, and live", [(each,) for each in found.targets.edited])
    print_listed(
        "Other rows removed (on a busy store, --accept-removals accepts them)",
        [(row.memory_id, row.state, _owner(row.user_id)) for row in found.removed],
    )
    print_listed(
        "New writes from the plan's sources",
        [
            (row.memory_id, row.written_at, row.source_uri or row.source_sha256, row.grade)
            for row in found.new_writes
        ],
    )
    for title, copies in (
        ("Returned", found.returned),
        ("Live copies that the plan left alone", found.copies_left),
    ):
        print_listed(
            title, [(r.memory_id, _owner(r.user_id), f"text of {r.text_of}") for r in copies]
        )
    print_listed(
        "Left live, though of the same inferred origin", [(each,) for each in found.left_live]
    )
    print_listed(
        "Copies that the agent can still retrieve",
        [
            (each.place, counted(each.records, "record"), _owners(each), each.retrieved_by)
            for each in found.retrievable
        ],
        _PLACES_ON_SCREEN,
    )
    print_listed(
        "Residue of the targets",
        [(each.place, counted(each.records, "record"), _owners(each)) for each in found.residue],
        _PLACES_ON_SCREEN,
    )
    print_listed(
        f"Still in {counted(len(found.threads), 'conversation')}: resuming one brings it back",
        [(t.session_id, _owner(t.user_id), counted(t.events, "event")) for t in found.threads],
    )
    print_listed(
        "The targets were not found in these places",
        [(place,) for place in found.not_found_in],
        _PLACES_ON_SCREEN,
    )
    print_listed(
        "Not searched, though an agent may load them",
        [(place,) for place in found.not_read],
        _PLACES_ON_SCREEN,
    )
    say()
    say(f"Not supplied, so not searched: {'; '.join(found.not_supplied)}.", "dim")
    for notice in found.notices:
        say(notice, "yellow")


def _print_erased(found: Erased) -> None:
    lists: dict[str, Sequence[Sequence[object]]] = {
        "Left of theirs": [(each.records, each.place) for each in found.left],
        "Records of others that point to them": [(e.place, e.id, e.reason) for e in found.spared],
        "Records with no owner": [(each.records, each.place) for each in found.ownerless],
        "Searched": [(place,) for place in found.searched],
        "Not searched": [(place,) for place in found.not_searched],
    }
    for title, rows in lists.items():
        print_listed(title, rows, _PLACES_ON_SCREEN)


def print_diff(found: pl.DataFrame, limit: int | None) -> None:
    groups = {change: found.filter(change=change) for change in CHANGES}
    say(", ".join(f"{len(rows):,} {change}" for change, rows in groups.items()) + ".", "bold")
    for change, rows in groups.items():
        if rows.is_empty():
            continue
        heading(change.capitalize() + (" (revoked and expired count)" * (change == "removed")))
        shown = rows.head(limit or _ON_SCREEN)
        for row in shown.iter_rows(named=True):
            earlier = row["earlier_id"] not in (None, row["memory_id"]) and row["earlier_id"]
            facts = (row["memory_id"], row["user_id"], row["detail"], earlier and f"({earlier})")
            say("  ".join(show(fact, one_line=True) for fact in facts if fact), indent=2)
            if row["earlier_excerpt"] is not None:
                say(f"│ was: {show(row['earlier_excerpt'], one_line=True)}", "dim", indent=4)
            say(f"│ {show(row['excerpt'] or '(no text)', one_line=True)}", indent=4)
        if more := len(rows) - len(shown):
            say(f"and {more:,} more; see --limit and --json", "dim", indent=2)


def print_diff_caveats(earlier: Case, later: Case) -> None:
    if later.manifest.started_at < earlier.manifest.started_at:
        message(f"{later.path} is the older case, so this reads backwards in time.")
    for case in (earlier, later):
        if lost := sum(each.seen - each.rows for each in case.manifest.tables.values()):
            message(
                f"{counted(lost, 'record')} of {case.path} could not be read, "
                "and may show as added or removed."
            )


def print_listed(title: str, rows: Sequence[Sequence[object]], most: int = _ON_SCREEN) -> None:
    if rows:
        heading(title)
        table(rows[:most])
    if len(rows) > most:
        say(f"and {len(rows) - most:,} more; --json lists all", "dim", indent=2)


def _owner(user_id: str | None) -> str:
    return user_id or "owner unknown"


def _owners(residue: Residue) -> str:
    if not residue.users:
        return _owner(None)
    unknown = f", {residue.owner_unknown:,} with owner unknown" if residue.owner_unknown else ""
    return counted(len(residue.users), "user") + unknown
