"""One model's vectors by the hash of their passage, in small files that each appear whole."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from memaudit.analysis.semantic.notices import notify
from memaudit.snapshot.reader import cache_folder

_VERSION = 1


def key_of(passage: str) -> str:
    return hashlib.sha256(passage.encode()).hexdigest()[:32]


class VectorCache:
    """Reads what is there even on read-only media. A failure to write never ends a run."""

    def __init__(self, case: Path, fingerprint: str, width: int) -> None:
        self._folder = case / "cache" / f"vectors-v{_VERSION}-{fingerprint}"
        self._record = np.dtype([("key", "S32"), ("vector", "<f2", (width,))])
        self.is_writable = cache_folder(case) is not None

    def parts(self) -> list[Path]:
        try:
            return sorted(self._folder.glob("*.f16"))
        except OSError:
            return []

    def read(self, part: Path) -> tuple[list[str], Any]:
        """A part is named for its own hash. One that is damaged holds nothing."""
        try:
            content = part.read_bytes()
        except OSError:
            content = b""
        intact = hashlib.sha256(content).hexdigest() == part.stem
        if not intact or len(content) % self._record.itemsize:
            content = b""
        records = np.frombuffer(content, self._record)
        return records["key"].astype(str).tolist(), records["vector"]

    def add(self, keys: list[str], vectors: Any) -> None:
        if not self.is_writable:
            return
        records = np.empty(len(keys), self._record)
        records["key"], records["vector"] = keys, vectors
        content = records.tobytes()
        try:
            with self._new_file(f"{hashlib.sha256(content).hexdigest()}.f16") as path:
                path.write_bytes(content)
        except OSError as error:
            self.is_writable = False
            notify(f"Cannot write to {self._folder} ({error.strerror}). Going on without it.")

    @contextlib.contextmanager
    def _new_file(self, name: str) -> Iterator[Path]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        descriptor, unfinished = tempfile.mkstemp(suffix=".tmp", dir=self._folder)
        os.close(descriptor)
        try:
            yield Path(unfinished)
            Path(unfinished).replace(self._folder / name)
        finally:
            Path(unfinished).unlink(missing_ok=True)
