"""activity.jsonl: a line for each command, and for each call from Python, that used a case."""

import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime
from functools import wraps
from itertools import pairwise
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from memaudit.version import __version__

ACTIVITY = "activity.jsonl"

P = ParamSpec("P")
R = TypeVar("R")
C = TypeVar("C", bound=type)

# The parameters that name a case which a call reads, and those that hold a search term.
_CASES = ("self", "later", "after", "others")
_TERMS = ("text", "question", "matches")

_is_covered = ContextVar("is_covered", default=False)


@contextmanager
def one_entry() -> Iterator[None]:
    """The caller logs what it does, so the calls within the block are not logged again."""
    token = _is_covered.set(True)
    try:
        yield
    finally:
        _is_covered.reset(token)


def log_command(case: Path, arguments: Sequence[str], status: int) -> None:
    words = [
        _safe(word, arguments[0] == "search" or "--match" in (before, word.partition("=")[0]))
        for before, word in pairwise(["", *arguments])
    ]
    _append(case, words, status, "command line")


def logs_calls(kind: C) -> C:
    """Apply `logged` to each public method, so that a new one cannot be forgotten."""
    for name, member in list(vars(kind).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(kind, name, logged(member))
    return kind


def logged(function: Callable[P, R]) -> Callable[P, R]:
    """Log each call in the cases that it is given. Without a `self`, its case is its `path`."""

    @wraps(function)
    def call(*positional: P.args, **named: P.kwargs) -> R:
        if _is_covered.get():
            return function(*positional, **named)
        given = inspect.signature(function).bind(*positional, **named).arguments
        status = 2
        try:
            with one_entry():
                result = function(*positional, **named)
            status = int(getattr(result, "ok", True) is False)
            return result
        finally:
            words = [function.__name__, *_spelled(given)]
            for case in _cases_in(given, has_failed=status == 2):
                _append(case, words, status, "python")

    return call


def _cases_in(given: dict[str, Any], *, has_failed: bool) -> set[Path]:
    """A call that failed to make a case must leave nothing, least of all in somebody else's."""
    names = _CASES if "self" in given else () if has_failed else ("path",)
    found = (_path_of(each) for name in names for each in _each(given.get(name)))
    return {path.resolve() for path in found if path and os.path.isdir(path / "snapshot")}  # noqa: PTH112


def _spelled(given: dict[str, Any]) -> Iterator[str]:
    for name, values in given.items():
        if name in ("self", "cls", "progress"):
            continue
        if isinstance(values, dict):
            yield from _spelled(values)
            continue
        for value in _each(values):
            if isinstance(value, str | int | float | date):
                yield f"{name}={_safe(str(value), name in _TERMS)}"
            elif path := _path_of(value):
                yield f"{name}={_safe(str(path), name in _TERMS)}"
            elif value is not None:  # A table's repr would show its rows.
                yield f"{name}=<{type(value).__name__}>"


def _each(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | tuple | set) else [value]


def _path_of(value: Any) -> Path | None:
    """Of a path, or of a `Case`."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    path = getattr(value, "__dict__", {}).get("path")
    return path if isinstance(path, Path) else None


def _safe(word: str, is_term: bool) -> str:
    from memaudit.text.mask import mask, mask_search_term
    from memaudit.text.urls import without_credentials

    return (mask_search_term if is_term else mask)(without_credentials(word))


def _append(case: Path, command: list[str], status: int, via: str) -> None:
    entry = {
        "format": 1,
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "tool_version": __version__,
        "via": via,
        "command": command,
        "exit_status": status,
    }
    line = (json.dumps(entry) + "\n").encode()
    # A case on read-only media is examined without a log.
    with suppress(OSError), open(case / ACTIVITY, "ab", buffering=0, opener=_owner_only) as log:
        written = log.write(line)
        if written < len(line):  # The disk is full, and half a line would spoil the next.
            log.truncate(log.tell() - written)


def _owner_only(path: str, flags: int) -> int:
    """In a case that was received from somebody else, the log may be a link to any file."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)
