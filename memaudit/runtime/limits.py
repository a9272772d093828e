"""What a run may use: memory, threads and other machines."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from memaudit.errors import MemauditError

_UNITS = {"M": 2, "G": 3, "T": 4}
_LEAST_BYTES = 200 * 10**6
# The rest is for Python, for the batches in Arrow and Polars, and for what DuckDB does not count.
_DUCKDB_SHARE = 0.55
_DUCKDB_SHARE_BESIDE_A_LARGE_PLAN = 0.4


class Budget(NamedTuple):
    memory_bytes: int = 2 * 10**9
    threads: int | None = None
    dask: str | None = None
    spill_bytes: int | None = None
    duckdb_share: float = _DUCKDB_SHARE

    @property
    def duckdb_bytes(self) -> int:
        return int(self.memory_bytes * self.duckdb_share)

    @property
    def cores(self) -> int:
        """`threads`, or else the cores that this process may run on."""
        if self.threads:
            return self.threads
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


_in_force = [Budget()]


def budget() -> Budget:
    return _in_force[-1]


@contextmanager
def limits(
    *, memory_limit: str | None = None, threads: int | None = None, dask: str | None = None
) -> Iterator[None]:
    """Apply `--memory-limit`, `--threads` and `--dask` to this process's calls within the block."""
    if threads is not None and threads < 1:
        raise MemauditError(f"--threads takes 1 or more, not {threads}.")
    before = budget()
    memory = before.memory_bytes if memory_limit is None else _bytes(memory_limit)
    with _applied(memory_bytes=memory, threads=threads or before.threads, dask=dask or before.dask):
        yield


def spilling_at_most(spill_bytes: int) -> AbstractContextManager[None]:
    """For SQL of unknown origin, which could otherwise fill the disk."""
    return _applied(spill_bytes=spill_bytes)


def room_for_a_large_plan() -> AbstractContextManager[None]:
    """A plan's ids, and a batch of its scripts, are held outside DuckDB."""
    return _applied(duckdb_share=_DUCKDB_SHARE_BESIDE_A_LARGE_PLAN)


@contextmanager
def _applied(**changes: Any) -> Iterator[None]:
    _in_force.append(budget()._replace(**changes))
    try:
        yield
    finally:
        _in_force.pop()


def _bytes(size: str) -> int:
    parts = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*([MGT])(I?)B?\s*", size.upper())
    if parts is None:
        raise MemauditError(f"--memory-limit takes a size such as 4GB or 800MiB, not {size!r}.")
    count = int(float(parts[1]) * (1024 if parts[3] else 1000) ** _UNITS[parts[2]])
    if count < _LEAST_BYTES:
        raise MemauditError(f"--memory-limit takes 200MB or more, not {size}.")
    return count
