"""Takes a consistent read of a SQLite database without writing to its folder.

`mode=ro` leaves -wal and -shm files beside the evidence, and `immutable=1` misses the rows that
are still in the WAL. So only a quiescent file is read in place; any other is copied first.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import HashedFile, sha256_of

_SIDECARS = ("-wal", "-journal")
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_ATTEMPTS = 3
# A write in the same clock tick as the one before leaves the modification time as it was.
_SETTLED_SECONDS = 2.0

_Fingerprint = dict[str, tuple[int, int, int]]


class DisturbedError(Exception):
    """A concurrent write while the file was read in place. The read may be inconsistent."""


@contextmanager
def stable(
    original: Path, scratch: Path, *, in_place: bool
) -> Iterator[tuple[str, Future[list[HashedFile]] | None]]:
    """Yields a URI that is safe to open, and the hashes of the store's files if quiescent."""
    before = _fingerprint(original)
    if in_place and len(before) == 1 and _has_settled(before):
        try:
            yield f"{original.as_uri()}?immutable=1", _hashes(original, original, [""])
        finally:
            if _fingerprint(original) != before:
                raise DisturbedError
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copy = Path(folder, "copy.db").resolve()
        hashes = copy_database(original, copy)
        with closing(sqlite3.connect(copy)) as db:  # This folds the WAL or journal into the copy.
            db.execute("SELECT count(*) FROM sqlite_master")
        yield f"{copy.as_uri()}?immutable=1", hashes


def _has_settled(files: _Fingerprint) -> bool:
    newest = max(modified for _, _, modified in files.values()) / 1e9
    return abs(time.time() - newest) >= _SETTLED_SECONDS


def copy_database(original: Path, copy: Path) -> Future[list[HashedFile]] | None:
    """Returns the hashes of the store's files, or None if they were never quiescent."""
    for _ in range(_ATTEMPTS):
        before = _fingerprint(original)
        if _copy_quiescent(original, copy, before):
            hashes = _hashes(original, copy, list(before))
            if "-journal" in before:
                _strip_super_journal(_sidecar(copy, "-journal"))
            return hashes
        for suffix in ("", *_SIDECARS):
            _sidecar(copy, suffix).unlink(missing_ok=True)
        if _copy_under_lock(original, copy):
            return None
    raise MemauditError(
        f"{original} kept changing while it was copied. Pause its writer and retry."
    )


def _copy_quiescent(original: Path, copy: Path, before: _Fingerprint) -> bool:
    try:
        for suffix in before:
            shutil.copyfile(_sidecar(original, suffix), _sidecar(copy, suffix))
        if not _has_settled(before) and any(
            sha256_of(_sidecar(original, suffix)) != sha256_of(_sidecar(copy, suffix))
            for suffix in before
        ):
            return False
    except FileNotFoundError:
        return False
    return _fingerprint(original) == before


def _copy_under_lock(original: Path, copy: Path) -> bool:
    """Copy under a read lock. The live writer has made the sidecars, which stay read-only."""
    with original.open("rb") as file:
        uses_wal = file.read(19)[18:] == b"\x02"
    if uses_wal and not all(_sidecar(original, end).exists() for end in ("-wal", "-shm")):
        return False
    uri = f"{original.as_uri()}?mode=ro&readonly_shm=1"
    try:
        with (
            closing(sqlite3.connect(uri, uri=True, timeout=10)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            # `backup` would wait for the lock for ever; a read gives up after the timeout.
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            source.backup(target)
    except sqlite3.OperationalError:
        copy.unlink(missing_ok=True)
        return False
    return True


def _strip_super_journal(journal: Path) -> None:
    """A transaction over several databases ends its journal with the path of a super-journal.

    SQLite would delete that file after rolling our copy back, so it must never see the path.
    """
    size = journal.stat().st_size
    with journal.open("r+b") as file:
        file.seek(max(size - 16, 0))
        trailer = file.read()
        length = int.from_bytes(trailer[:4])
        if trailer[8:] != _JOURNAL_MAGIC or not 0 < length <= size - 16:
            return
        file.seek(size - 16 - length)
        name = file.read(min(length, 4096)).partition(b"\0")[0]
        # Without its super-journal the transaction was committed: there is nothing to undo.
        is_hot = os.path.exists(name)  # noqa: PTH110 (Path.exists can raise)
        if is_hot:
            file.seek(size - 16)
            file.write(bytes(16))
        else:
            file.truncate(0)


def _hashes(original: Path, copy: Path, suffixes: list[str]) -> Future[list[HashedFile]]:
    def hash_all() -> list[HashedFile]:
        paths = {original.name + suffix: _sidecar(copy, suffix) for suffix in suffixes}
        return [
            HashedFile(path=name, size=path.stat().st_size, sha256=sha256_of(path))
            for name, path in paths.items()
        ]

    pool = ThreadPoolExecutor(1)
    hashes = pool.submit(hash_all)
    # Opening the copy folds its sidecars into it. With none, hashing can overlap with reading.
    pool.shutdown(wait=len(suffixes) > 1)
    return hashes


def _fingerprint(database: Path) -> _Fingerprint:
    found = {}
    for suffix in ("", *_SIDECARS):
        try:
            status = _sidecar(database, suffix).stat()
        except FileNotFoundError:
            if not suffix:
                raise
            continue
        found[suffix] = (status.st_ino, status.st_size, status.st_mtime_ns)
    return found


def _sidecar(database: Path, suffix: str) -> Path:
    return database.with_name(database.name + suffix)
