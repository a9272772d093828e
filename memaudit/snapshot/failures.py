"""Recognises a full disk, a lack of memory and Ctrl-C, which each library reports its own way."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from memaudit.errors import MemauditError
from memaudit.runtime.limits import budget

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# In the middle of a stream, DuckDB's errors arrive through Arrow, with only their text left.
_OUT_OF_MEMORY, _FAILED_IO = "Out of Memory Error", "IO Error"
_SPILL_IS_FULL = "max_temp_directory_size"


class ShortageError(MemauditError):
    """The run lacked disk space or memory. Nothing is wrong with its input."""


@contextmanager
def explained(writing: Path | str) -> Iterator[None]:
    """Raise such a failure as what it is. `writing` is where the block puts its files."""
    try:
        yield
    except ShortageError:
        raise
    except Exception as error:
        for link in _chain(error):
            if _is_interrupt(link):
                raise KeyboardInterrupt from error
            if cause := _why_no_room(link):
                raise ShortageError(
                    f"Cannot write {writing}: {cause}. Make room there, or work on another disk."
                ) from error
            if remedy := _for_more_memory(link):
                raise ShortageError(remedy) from error
        raise


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """Cleaning up after a failure often fails too, and that error hides the first."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _is_interrupt(error: BaseException) -> bool:
    from_duckdb = isinstance(error, RuntimeError) and str(error) == "Query interrupted"
    return from_duckdb or isinstance(error, KeyboardInterrupt)


def _why_no_room(error: BaseException) -> str | None:
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return os.strerror(error.errno)
    is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    if is_full or (_is_duckdb(error, _OUT_OF_MEMORY) and _SPILL_IS_FULL in str(error)):
        return os.strerror(errno.ENOSPC)
    for code in _NO_ROOM:
        from_polars = isinstance(error, OSError) and f"(os error {code})" in str(error)
        if from_polars or (_is_duckdb(error, _FAILED_IO) and os.strerror(code) in str(error)):
            return os.strerror(code)
    return None


def _for_more_memory(error: BaseException) -> str | None:
    if _is_duckdb(error, _OUT_OF_MEMORY):
        return (
            f"This needs more than the {budget().memory_bytes / 10**6:,.0f}MB of memory allowed. "
            "Raise --memory-limit, or lower --threads."
        )
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Lower --memory-limit or --threads."
    return None


def _is_duckdb(error: BaseException, kind: str) -> bool:
    """Only the start of a message counts: the rest may quote the store."""
    return isinstance(error, duckdb.Error | OSError) and str(error).startswith(kind)
