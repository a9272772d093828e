"""Reads the objects of a repository that may be hostile.

Git never opens that repository. It runs `cat-file` in an empty one of our own, which borrows the
object folder, so no configuration, hook, attribute or remote of the original is ever seen.
"""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.homes import is_folder, opening

MAX_SECONDS = 30
MAX_BYTES = 512 * 2**20

OBJECT_ID = rb"[0-9a-f]{64}|[0-9a-f]{40}"
_SHA256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


class UnreadableError(Exception):
    """No more of the history can be read. The message says why."""


def work_tree(folder: Path) -> Path | None:
    """The nearest repository whose root is `folder` or above it."""
    return next((each for each in (folder, *folder.parents) if has_repository(each)), None)


def has_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


class Repository:
    def __init__(self, git: str, objects: Path, head: str, private: Path) -> None:
        self.head = head
        self.is_shallow = os.path.lexists(objects.parent / "shallow")
        self._algorithm = "sha256" if len(head) == 64 else "sha1"
        (private / "refs").mkdir()
        (private / "HEAD").write_text("ref: refs/heads/main\n")
        (private / "config").write_text(_SHA256 if self._algorithm == "sha256" else "")
        self._git, self._private = git, private
        self._environment = {
            "GIT_DIR": str(private),
            "GIT_OBJECT_DIRECTORY": str(objects),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_ALLOC_LIMIT": "256m",
        } | {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        self._bytes_left = MAX_BYTES
        self._deadline = time.monotonic() + MAX_SECONDS
        self._start()

    def read(self, object_id: str, kind: str) -> bytes | None:
        """None if it is missing, damaged, too large or of another kind."""
        self.check_time()
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        header = []
        with suppress(OSError):
            requests.write(f"{object_id}\n".encode())
            requests.flush()
            header = replies.readline(200).split()
        if header[1:] == [b"missing"]:
            return None
        if len(header) != 3 or (size := int(header[2])) > MAX_RECORD_BYTES:
            self.close()
            self.check_time()
            self._start()
            return None
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise UnreadableError(f"it is larger than {MAX_BYTES // 2**20:,} MiB")
        body = replies.read(size + 1)[:size]
        # cat-file does not check that an object is what its name says.
        digest = hashlib.new(self._algorithm, f"{kind} {size}\0".encode() + body).hexdigest()
        return body if digest == object_id else None

    def check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise UnreadableError(f"it took more than {MAX_SECONDS} seconds")

    def close(self) -> None:
        self._watchdog.cancel()
        with suppress(OSError), self._process:
            self._process.kill()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [self._git, "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._private,
            env=self._environment,
        )
        # An object may be a pipe, on which git would wait for ever.
        self._watchdog = threading.Timer(self._deadline - time.monotonic(), self._process.kill)
        self._watchdog.daemon = True
        self._watchdog.start()


@contextmanager
def opened(root: Path) -> Iterator[Repository]:
    git = shutil.which("git")
    if git is None or not Path(git).is_absolute():
        raise UnreadableError("git is not installed")
    own, common = _folders(root)
    objects = common / "objects"
    if objects.is_symlink() or os.path.lexists(objects / "info" / "alternates"):
        raise UnreadableError("it borrows objects from another folder")
    head = _head(own, common)
    with tempfile.TemporaryDirectory() as private:
        repository = Repository(git, objects, head, Path(private))
        try:
            yield repository
        finally:
            repository.close()


def _folders(root: Path) -> tuple[Path, Path]:
    """Where HEAD is, and where the objects and branches are."""
    marker = root / ".git"
    if is_folder(marker) and not marker.is_symlink():
        return marker, marker
    # A link could name any repository on this machine, so it must be one that owns this tree.
    own = _named_in(marker, b"gitdir: ")
    if own and own.parent.name == "worktrees" and _named_in(own / "gitdir") == marker:
        return own, own.parent.parent
    if own and any(own.is_relative_to(above / ".git" / "modules") for above in root.parents):
        return own, own
    raise UnreadableError(".git leads to a folder that does not belong to this work tree")


def _named_in(file: Path, prefix: bytes = b"") -> Path | None:
    name = opening(file, 4096).removeprefix(prefix).strip()
    if not name or b"\0" in name:
        return None
    return Path(os.path.realpath(file.parent / os.fsdecode(name)))


def _head(own: Path, common: Path) -> str:
    value = opening(own / "HEAD", 4096).strip()
    if (ref := re.fullmatch(rb"ref: *(refs/[^\0\s]+)", value)) and b".." not in ref[1]:
        packed = opening(common / "packed-refs", 4 * MAX_RECORD_BYTES)
        line = re.search(rb"(?m)^(\w+) " + re.escape(ref[1]) + rb"$", packed)
        value = opening(common / os.fsdecode(ref[1]), 100).strip() or (line[1] if line else b"")
    if re.fullmatch(OBJECT_ID, value):
        return value.decode()
    if is_folder(common / "reftable"):
        raise UnreadableError("its branches are in the reftable format")
    raise UnreadableError("HEAD names no commit")
