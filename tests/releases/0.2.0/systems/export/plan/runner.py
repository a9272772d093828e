"""The part of revoke.py and rollback.py that is the same for every store.

Each record is saved before it is touched, so a run that was cut short can be repeated or undone.
An erasure saves nothing.
"""

from __future__ import annotations

import argparse
import hashlib
import itertools
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

PLAN = Path(__file__).resolve().parent
BATCH = 200

Json = dict[str, Any]


class Store(Protocol):
    def inspect(self, target: Json) -> Json | str:
        """All that is needed to restore the record, or the reason to leave it alone."""

    def revoke(self, target: Json, saved: Json) -> None: ...

    def obstacle(self, target: Json, saved: Json) -> str | None:
        """Why the record should not be restored: it is back already, say, or was changed since."""

    def restore(self, target: Json, saved: Json) -> None: ...


def main(open_store: Callable[[Json], Store], *, undo: bool = False) -> int:
    parser = command_line("where the store is, if not where the snapshot was taken")
    arguments = parser.parse_args()
    settings = settings_with(arguments)
    saved = arguments.saved or default_saved(settings)
    if saved.resolve().is_relative_to(PLAN):
        parser.error("--saved must lie outside the plan: it may hold secrets")
    try:
        store, apply = open_store(settings), arguments.apply
        kept = None if settings.get("erase") else saved
        outcomes = roll_back(store, saved, apply) if undo else revoke(store, kept, apply)
        counts = Counter(report(outcomes))
    except Exception as error:
        return stopped(error)
    summarise(counts, apply=arguments.apply)
    if arguments.apply and not undo and saved.exists():
        print(f"What was removed is in {saved}. A rollback needs it.")
    return 0


def command_line(store_help: str, epilog: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Without --apply, this only says what it would do.", epilog=epilog
    )
    parser.add_argument("--apply", action="store_true", help="make the changes")
    parser.add_argument("--store", help=store_help)
    parser.add_argument(
        "--saved", type=Path, metavar="FILE", help="where a rollback's data is kept"
    )
    return parser


def settings_with(arguments: argparse.Namespace) -> Json:
    settings: Json = json.loads((PLAN / "store.json").read_text(encoding="utf-8"))
    return settings | {"apply": arguments.apply, "store": arguments.store}


def stopped(error: Exception) -> int:
    print(f"Stopped: {type(error).__name__}: {error}. It is safe to run again.", file=sys.stderr)
    return 2


def summarise(counts: Counter[str], *, apply: bool) -> None:
    print(", ".join(f"{number} {outcome}" for outcome, number in counts.items()) or "Nothing to do")
    if not apply:
        print("This was a dry run. Add --apply to make the changes.")


def default_saved(settings: Json) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    name = f"{settings['plan_id']}-{settings['system']}"
    if store := settings["store"]:
        place = store.rstrip("/") if "://" in store else str(Path(store).resolve())
        if place != settings.get("location"):  # A rehearsal on a copy keeps its own file.
            name += "-" + hashlib.sha256(os.fsencode(place)).hexdigest()[:8]
    return Path(state, "memaudit", f"{name}.jsonl")


def revoke(store: Store, saved: Path | None, apply: bool) -> Iterator[tuple[Json, str]]:
    copies = PLAN / "copies.jsonl"  # Other records that would hand the targets' text back.
    targets = itertools.chain(
        lines(PLAN / "targets.jsonl"), lines(copies) if copies.exists() else ()
    )
    while batch := list(itertools.islice(targets, BATCH)):
        found = [(target, store.inspect(target)) for target in batch]
        ready = [(target, record) for target, record in found if not isinstance(record, str)]
        yield from ((target, f"skipped: {why}") for target, why in found if isinstance(why, str))
        if apply and ready and saved:
            append(saved, ({"target": target, "saved": record} for target, record in ready))
        for target, record in ready:
            if apply:
                store.revoke(target, record)
            yield target, "revoked" if apply else "to revoke"


def roll_back(store: Store, saved: Path, apply: bool) -> Iterator[tuple[Json, str]]:
    if not saved.exists():
        print(
            f"{saved} does not exist, so there is nothing to restore. "
            "If revoke.py was given --store or --saved, give the same here.",
            file=sys.stderr,
        )
        return
    # Offsets, since the records may not fit in memory. Of two copies of one, the later counts.
    pending = {entry["target"]["memory_id"]: offset for offset, entry in saved_entries(saved)}
    try:
        with saved.open("rb") as file:
            for memory_id, offset in reversed(list(pending.items())):
                file.seek(offset)
                entry = json.loads(file.readline())
                if why := store.obstacle(entry["target"], entry["saved"]):
                    yield entry["target"], f"skipped: {why}"
                    continue
                if apply:
                    store.restore(entry["target"], entry["saved"])
                    del pending[memory_id]
                yield entry["target"], "restored" if apply else "to restore"
    finally:
        if apply:  # A second rollback must not bring back what someone else removes later.
            keep_only(saved, set(pending.values()))


def keep_only(saved: Path, offsets: set[int]) -> None:
    if not offsets:
        saved.unlink()
        return
    rest = saved.with_name(saved.name + ".rest")
    rest.unlink(missing_ok=True)
    append(rest, (entry for offset, entry in saved_entries(saved) if offset in offsets))
    rest.replace(saved)


def report(outcomes: Iterable[tuple[Json, str]]) -> Iterator[str]:
    for target, outcome in outcomes:
        if outcome.startswith("skipped"):
            print(f"{target['memory_id']!a} {outcome}")
        # Records of another kind are counted apart from the memories.
        yield f"{outcome} ({target['what']})" if "what" in target else outcome


def lines(path: Path) -> Iterator[Json]:
    with path.open(encoding="utf-8") as file:
        yield from (json.loads(line) for line in file if line.strip())


def saved_entries(path: Path) -> Iterator[tuple[int, Json]]:
    offset = 0
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError):  # Torn by a kill, so that record was never touched.
                yield offset, json.loads(line)
            offset += len(line)


def append(path: Path, entries: Iterable[Json]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as file:
        path.chmod(0o600)  # It may have been there already.
        file.writelines("\n" + json.dumps(entry, default=str) for entry in entries)
        file.flush()
        os.fsync(file.fileno())
