"""Removes entries from memory files, and puts them back. A file is saved before it is touched."""

from __future__ import annotations

import base64
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from memaudit.plans.scripts import entry_cuts, runner, spans, whole_files
else:
    import entry_cuts
    import runner
    import spans
    import whole_files

Json = dict[str, Any]


class State(NamedTuple):
    """`done` lists the records that an earlier run of this plan took out of `original`."""

    path: Path
    original: bytes
    current: bytes | None
    done: frozenset[str]


def main(*, undo: bool = False) -> int:
    return whole_files.main(roll_back if undo else revoke)


def revoke(run: whole_files.Run) -> Iterator[whole_files.Outcome]:
    targets, saved = run.targets(), run.saved_entries()
    cuts: dict[str, dict[str, list[Json]]] = {name: defaultdict(list) for name in run.files}
    for target in targets:
        for cut in target["cuts"]:
            cuts[cut["file"]][target["memory_id"]].append(cut)

    def without(name: str, original: bytes, ids: frozenset[str]) -> bytes | None:
        chosen = [cut for memory_id in ids for cut in cuts[name][memory_id]]
        file = run.files[name]
        return entry_cuts.without(
            original, file["encoding"], file["layout"], chosen, cr_ends_lines=file["cr_ends_lines"]
        )

    with ExitStack() as locks:
        states: dict[str, State] = {}
        refused: dict[str, str] = {}
        for name in run.files:
            try:
                locks.enter_context(_locked(run, name))
                state = _state(run, name, saved)
                if not run.erases or not state.done:
                    without(name, state.original, frozenset(cuts[name]))
                elif cuts[name].keys() - state.done:
                    raise spans.RefusalError("it was erased in part. Plan again")
                states[name] = state
            except spans.RefusalError as why:
                # A topic and its index line go together, or not at all.
                refused |= dict.fromkeys(cuts[name], f"refused: {name!a}: {why}")
        pending = set()
        for name, state in states.items():
            if not (ids := cuts[name].keys() - refused.keys() - state.done):
                continue
            pending |= ids
            if run.apply:
                done = state.done | ids
                _replace(run, name, state._replace(done=done), without(name, state.original, done))
            else:
                print(f"Would edit or delete {str(state.path)!a}")
    for memory_id in (target["memory_id"] for target in targets):
        outcome = "revoked" if run.apply else "to revoke"
        yield (
            memory_id,
            refused.get(memory_id, outcome if memory_id in pending else "already revoked"),
        )


def roll_back(run: whole_files.Run) -> Iterator[whole_files.Outcome]:
    saved = run.saved_entries()
    if not saved:
        print(
            f"{run.saved} does not exist: there is nothing to restore. "
            "Give the --store and --saved that revoke.py was given.",
            file=sys.stderr,
        )
    restored = set()
    for name in dict.fromkeys(entry["file"] for entry in reversed(saved)):
        try:
            with _locked(run, name):
                path = run.path(name)
                outcome = _restore(run, name, path, saved)
                restored.add(str(path))
        except spans.RefusalError as why:
            outcome = f"refused: {why}"
        yield name, outcome
    if run.apply and saved and restored >= {entry["path"] for entry in saved}:
        run.saved.unlink()  # A second rollback must not bring back what someone else removes later.


def _state(run: whole_files.Run, name: str, saved: list[Json]) -> State:
    path = run.path(name)
    current = whole_files.read(path)
    if current is not None and whole_files.digest(current) == run.files[name]["sha256"]:
        return State(path, current, current, frozenset())
    if entry := _own_edit(name, current, saved):
        return State(path, base64.b64decode(entry["original"]), current, frozenset(entry["done"]))
    raise spans.RefusalError("the file is gone" if current is None else whole_files.CHANGED)


def _own_edit(name: str, current: bytes | None, saved: list[Json]) -> Json | None:
    wanted = name, whole_files.digest(current)
    return next((each for each in reversed(saved) if (each["file"], each["after"]) == wanted), None)


def _replace(run: whole_files.Run, name: str, state: State, content: bytes | None) -> None:
    if content == state.current:
        return
    access = whole_files.access_of(state.path)
    entry = {
        "file": name,
        "path": str(state.path),
        # An erasure notes only that the file is done, so that it can be run twice.
        "original": "" if run.erases else base64.b64encode(state.original).decode(),
        "after": whole_files.digest(content),
        "done": sorted(state.done),
        "modified_ns": state.path.stat().st_mtime_ns,
    }
    runner.append(run.saved, [entry | access])
    # Most agents take no lock, so look again at the last moment.
    if run.path(name) != state.path or whole_files.read(state.path) != state.current:
        raise spans.RefusalError(f"{name!a} was written to just now. Stop the agent")
    if content is None:
        state.path.unlink()
    else:
        whole_files.write(state.path, content, access)


def _restore(run: whole_files.Run, name: str, path: Path, saved: list[Json]) -> str:
    current = whole_files.read(path)
    if whole_files.digest(current) == run.files[name]["sha256"]:
        return "already restored"
    if not (entry := _own_edit(name, current, saved)):
        raise spans.RefusalError("the file has changed since the plan was applied")
    if not run.apply:
        return "to restore"
    path.parent.mkdir(parents=True, exist_ok=True)
    whole_files.write(path, base64.b64decode(entry["original"]), entry)
    os.utime(path, ns=(time.time_ns(), entry["modified_ns"]))
    return "restored"


def _locked(run: whole_files.Run, name: str) -> AbstractContextManager[None]:
    """The agent's own lock on the file, if its layout has one."""
    locked = getattr(entry_cuts.own_layout(run.files[name]["layout"]), "locked", None)
    return locked(run, name) if locked else nullcontext()
