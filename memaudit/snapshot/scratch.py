"""Folders for unfinished work, which may hold a store's text and so must not outlive their run.

A run holds a lock on each of its folders. The system frees the lock however the run ends, so the
next run can tell what a killed one left behind from what another is still using.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _SUFFIX = ".memaudit-", ".unfinished"
_LOCK, _WORK = "lock", "work"

_undoings: list[Callable[[], None]] = []


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield an empty, owner-only folder under `parent`, or else in the system's place for them.

    To keep it, rename it.
    """
    parent = parent or Path(tempfile.gettempdir())
    _sweep(parent)
    holder = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX, parent))
    with undone_on_failure(lambda: _remove(holder)):
        with FileLock(holder / _LOCK):
            (holder / _WORK).mkdir(mode=0o700)
            yield holder / _WORK
        _remove(holder)


@contextmanager
def undone_on_failure(undo: Callable[[], None]) -> Iterator[None]:
    """Call `undo` if the block fails, or if `abandon` is called while it runs."""
    _undoings.append(undo)
    try:
        yield
    except BaseException:
        undo()
        raise
    finally:
        _undoings.remove(undo)


def abandon() -> None:
    """Remove this process's unfinished work, because it is about to exit without unwinding."""
    for undo in _undoings[::-1]:
        undo()


def is_scratch(path: Path) -> bool:
    return path.name.startswith(_PREFIX) and path.name.endswith(_SUFFIX)


def _sweep(parent: Path) -> None:
    # The work folder is made after the lock is taken, so a holder that has one had its lock.
    for work in parent.glob(f"{_PREFIX}*{_SUFFIX}/{_WORK}"):
        with suppress(OSError):  # It is in use, or another user's.
            if not work.parent.is_symlink():
                with FileLock(work.parent / _LOCK, timeout=0):
                    _remove(work.parent)


def _remove(holder: Path) -> None:
    for folder in (holder / _WORK, holder):
        shutil.rmtree(folder, ignore_errors=True)
