"""Runs the command in a process of its own, which a test can signal, starve or hold up.

Each process is forked from one that has done the imports, so that a fault lands in the real work.
"""

import ctypes
import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from memaudit import case, cli

# Only a hang takes this long.
PATIENCE = 240
_STEPS = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        *(each.name for each in pkgutil.walk_packages(case.__path__, "memaudit.case.")),
        *(each.name for each in pkgutil.walk_packages(cli.__path__, "memaudit.cli.")),
        *("pytest", "pymysql", __name__),
    ]
)


class Ended(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def error(self):
        """The one line of a run that could not finish."""
        assert (self.status, self.stdout) == (2, ""), self
        [line] = self.stderr.splitlines()
        assert "Unexpected" not in line
        return line


class Run:
    """A context manager. Each of `faults` is called in the new process, before `main` or `call`."""

    def __init__(self, *arguments, faults=(), call=None):
        self._output = tempfile.TemporaryDirectory()
        settings = ([str(each) for each in arguments], faults, call, self._output.name)
        self._process = _context.Process(target=_child, args=settings)
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        self._output.cleanup()

    def send(self, number):
        os.kill(self.pid, number)

    def await_(self, happened):
        wait_for(lambda: happened() or not self._process.is_alive())
        assert happened(), self.wait()

    def await_stop(self):
        self.await_(lambda: self._status()[0] == "T")

    def await_work(self, cpu_seconds):
        def used():
            return sum(map(int, self._status()[11:13])) / os.sysconf("SC_CLK_TCK")

        before = used()
        self.await_(lambda: used() >= before + cpu_seconds)

    def wait(self):
        self._process.join(PATIENCE)
        assert self._process.exitcode is not None, "The command hangs."
        streams = (Path(self._output.name, name).read_text() for name in "12")
        return Ended(self._process.exitcode, *streams)

    def _status(self):
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()


def run(*arguments, **options):
    with Run(*arguments, **options) as running:
        return running.wait()


def wait_for(happened):
    deadline = time.monotonic() + PATIENCE
    while not happened():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)


def _child(arguments, faults, call, output):
    for descriptor in (1, 2):
        os.dup2(os.open(f"{output}/{descriptor}", os.O_WRONLY | os.O_CREAT), descriptor)
    # The suite itself may have been started under nohup, or as a background job.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    for fault in faults:
        fault()
    (call or cli.main)(arguments)


def _on_each_step(folder, act):
    """A step is whatever Python opens, makes, renames or removes under `folder`."""

    def hook(event, arguments):
        if event in _STEPS and str(arguments[0]).startswith(str(folder)):
            act(f"{event} {arguments[0]}")

    sys.addaudithook(hook)


def list_steps(folder, into):
    log = os.open(into, os.O_WRONLY | os.O_CREAT)
    _on_each_step(folder, lambda step: os.write(log, f"{step}\n".encode()))


def signal_at(folder, number, step, delay=0, only=""):
    """Signal this process just before a step, or `delay` seconds into what follows it.

    With `only`, steps count only if they have all of its words.
    """
    steps = iter(range(sys.maxsize))

    def act(name):
        if all(word in name for word in only.split()) and next(steps) == step:
            if delay:
                threading.Timer(delay, os.kill, (os.getpid(), number)).start()
            else:
                signal.raise_signal(number)

    _on_each_step(folder, act)


def limit_file_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def use_temporary_folder(folder):
    tempfile.tempdir = str(folder)


def join_mounts(pid):
    """See the mounts of a process that was started by `unshare --mount`."""
    libc, own_file_system_state = ctypes.CDLL(None, use_errno=True), 0x200
    with Path(f"/proc/{pid}/ns/mnt").open("rb") as namespace:
        if libc.unshare(own_file_system_state) or libc.setns(namespace.fileno(), 0):
            raise OSError(ctypes.get_errno(), "Cannot join the namespace")
