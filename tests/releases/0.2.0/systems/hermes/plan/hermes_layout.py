"""Takes entries out of a Hermes memory file, while holding the lock that Hermes takes."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import spans, whole_files
else:
    import spans
    import whole_files

Cut = dict[str, Any]

LOCK_WAIT_SECONDS = 30

_NEWLINE = r"(?:\r\n|\r(?!\n)|\n)"
_SEPARATOR = re.compile(f"{_NEWLINE}§{_NEWLINE}")


def without(text: str, cuts: list[Cut]) -> str:
    """Hermes loads a repeated entry once, so its repeats go with it."""
    end = len(text.rstrip("\r\n"))
    edges = [edge for found in _SEPARATOR.finditer(text) for edge in found.span()]
    edges = [0, *edges, max([end, *edges])]
    pieces = list(zip(edges[::2], edges[1::2], strict=True))
    entries, by_line, line = [], {}, 1
    for start, stop in pieces:
        piece = re.sub(_NEWLINE, "\n", text[start:stop])
        entries.append(piece.strip())
        if piece.strip():
            by_line[line + piece.count("\n", 0, len(piece) - len(piece.lstrip()))] = piece.strip()
        line += piece.count("\n") + 2
    if missing := {each["line"] for each in cuts} - by_line.keys():
        raise spans.RefusalError(f"no entry begins on line {min(missing)}")
    unwanted = {by_line[each["line"]] for each in cuts}
    dropped = {number for number, entry in enumerate(entries) if entry in unwanted}
    return spans.cut(text, spans.with_separators(pieces, dropped))


@contextmanager
def locked(run: whole_files.Run, name: str) -> Iterator[None]:
    """Hermes holds <file>.lock from reading a memory file until it has written it."""
    file = run.files[name]
    if not (run.apply and run.path(name).exists()):
        yield
        return
    lock = run.folder / f"{file['path']}.lock"
    inside = (run.folder / file["inside"]).resolve()
    if lock.is_symlink() or not lock.resolve().is_relative_to(inside):
        raise spans.RefusalError("its lock file is a link")
    is_new = not lock.exists()
    descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o644)
    try:
        if is_new:
            whole_files.hand_over(descriptor, whole_files.access_of(run.path(name)))
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise spans.RefusalError("Hermes holds its lock")
            time.sleep(0.05)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
