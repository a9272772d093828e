"""Runs one function on many inputs: on threads here, or on the Dask workers of `--dask`."""

import hashlib
import importlib
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from memaudit import version
from memaudit.errors import MemauditError, first_line
from memaudit.runtime.limits import budget

Task = TypeVar("Task")
Result = TypeVar("Result")
Pending = TypeVar("Pending")

_CONNECT_SECONDS = 10.0
# Long enough for a dead worker to be restarted.
_NO_WORKERS_SECONDS = 30.0


def spread(
    function: Callable[[Task], Result], tasks: Iterable[Task], case: Path, *, threads: int
) -> Generator[Result, None, None]:
    """The results in order. `function` may run twice on a task, so it must change nothing."""
    if address := budget().dask:
        with closing(_Cluster(address, case)) as cluster:
            started = (cluster.submit(function, task) for task in tasks)
            yield from map(cluster.result, _ahead(started, 2 * cluster.threads))
    else:
        yield from on_threads(function, tasks, threads)


def on_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Generator[Result, None, None]:
    """As `spread`, for tasks that hold their data and so are not worth sending anywhere."""
    if threads == 1:
        yield from map(function, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        for future in _ahead((pool.submit(function, task) for task in tasks), threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def meanwhile(prepare: Callable[[], object]) -> Iterator[None]:
    """Fill a cache on a spare core, if there is one, while the block runs.

    A failure is dropped: whoever needs the result does the work again, and meets it then.
    """
    with ThreadPoolExecutor(1) as pool:
        if budget().cores > 1:
            pool.submit(prepare)
        yield


def _ahead(started: Iterator[Pending], count: int) -> Iterator[Pending]:
    """Keeps `count` tasks ahead of the reader and no more, so that results cannot pile up."""
    queue: deque[Pending] = deque()
    for each in started:
        queue.append(each)
        if len(queue) > count:
            yield queue.popleft()
    while queue:
        yield queue.popleft()


class _Setup(NamedTuple):
    """What a worker must share with this process."""

    version: str
    manifest: Path
    digest: str | None

    def check(self) -> None:
        if version.__version__ != self.version:
            raise MemauditError(
                f"A Dask worker has memaudit {version.__version__}, and this is {self.version}. "
                "Install the same version on every worker."
            )
        if _digest_of(self.manifest) != self.digest:
            raise MemauditError(
                f"A Dask worker does not see this case at {self.manifest.parents[1]}. Mount the "
                "folder at that path on every worker, and run them as its owner."
            )

    def run(self, function: Callable[[Task], Result], task: Task) -> Result:
        self.check()  # This worker may have joined since the run began.
        return function(task)


def _digest_of(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


class _Cluster:
    def __init__(self, address: str, case: Path) -> None:
        try:
            self._dask = importlib.import_module("distributed")
        except ImportError:
            raise MemauditError(
                "--dask needs the dask extra. In memaudit's checkout, run: pip install '.[dask]'"
            ) from None
        manifest = case.resolve() / "snapshot" / "manifest.json"
        self._setup = _Setup(version.__version__, manifest, _digest_of(manifest))
        self._address = address
        try:
            self._client = self._dask.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise MemauditError(
                f"Cannot reach a Dask scheduler at {address} ({first_line(error)}). "
                "Give --dask the address that `dask scheduler` prints."
            ) from None
        try:
            self.threads = self._await_workers()
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def submit(self, function: Callable[[Task], Result], task: Task) -> Any:
        # Bound here, or Dask would look inside the arguments for tasks of its own.
        call = partial(self._setup.run, function, task)
        return self._while_connected(partial(self._client.submit, call, pure=False))

    def result(self, future: Any) -> Any:
        """Dask gives a lost worker's tasks to another, and would wait for ever if none is left."""
        while True:
            try:
                return self._while_connected(partial(future.result, timeout=1))
            except TimeoutError:
                self._await_workers()
            except self._dask.KilledWorker:
                raise MemauditError(
                    "Several Dask workers died on the same task. See their logs, and give them "
                    "more memory."
                ) from None

    def close(self) -> None:
        self._client.close()

    def _await_workers(self) -> int:
        """The number of their threads."""
        deadline = time.monotonic() + _NO_WORKERS_SECONDS
        while not (threads := sum(self._while_connected(self._client.nthreads).values())):
            if time.monotonic() > deadline:
                raise MemauditError(
                    f"The Dask scheduler at {self._address} has no workers. "
                    f"Start some: dask worker {self._address}"
                )
            time.sleep(0.2)
        return int(threads)

    def _check_workers(self) -> None:
        ask = partial(self._client.run, self._setup.check, on_error="return")
        for worker, error in self._while_connected(ask).items():
            if isinstance(error, MemauditError):
                raise MemauditError(str(error).replace("A Dask worker", f"Dask worker {worker}"))
            # A worker that has just gone is no fault.
            if error is not None and not isinstance(error, OSError):
                raise MemauditError(
                    f"Dask worker {worker} cannot run memaudit ({first_line(error)}). "
                    f"Install memaudit {self._setup.version} on every worker."
                )

    def _while_connected(self, call: Callable[[], Result]) -> Result:
        try:
            return call()
        except Exception as error:
            is_cut = isinstance(error, CancelledError | self._dask.comm.CommClosedError)
            if is_cut or self._client.status != "running":
                raise MemauditError(
                    f"Lost the Dask scheduler at {self._address}. See its log, and run this again."
                ) from None
            raise
