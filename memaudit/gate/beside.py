"""What the adapters share: a log beside the store, which is told of each write before the store."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import import_module
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any

from memaudit.errors import MemauditError
from memaudit.gate import turns
from memaudit.gate.api import Gate
from memaudit.gate.candidate import Candidate
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.database import refused

_POSTGRES = ("postgresql://", "postgres://")
_PATIENCE_SECONDS = 10


class Ledger:
    """It has one connection, made when first needed and again after a failure."""

    def __init__(
        self, gate: Gate, log: str | PathLike[str], recalls: str | PathLike[str] | None
    ) -> None:
        self._gate, self._log = gate, str(log)
        if "://" not in self._log:
            self._log = Path(log).resolve().as_uri() + "?mode=rw"
        elif not self._log.startswith(_POSTGRES):
            raise MemauditError("log: give the path of a SQLite file, or a postgresql:// URL.")
        try:
            self._driver = import_module("psycopg") if self._log.startswith(_POSTGRES) else sqlite3
        except ImportError:
            raise MemauditError("A log in PostgreSQL needs psycopg 3. Install it.") from None
        self._recalls = None if recalls is None else Path(recalls).resolve()
        self._lock = Lock()
        self._connection: Any = None

    def admits(self, candidate: Candidate) -> bool:
        """The entry is committed when this returns, so a crash cannot leave a memory unlogged."""
        if candidate.operation == "delete" and turns.current() is None:
            return True  # An erasure must not fail for want of a turn.
        return self._gate._record(self._connected, candidate).admitted

    def recalled(self, memory_ids: Iterable[str]) -> None:
        """A line of the file that `--recalls` reads."""
        if self._recalls is None or (now := turns.current()) is None:
            return
        line = {
            "at": datetime.now(UTC).isoformat(),
            "session_id": cells.as_text(now.provenance.session_id),
            "memory_ids": list(memory_ids),
        }
        with self._recalls.open("ab", buffering=0) as file:  # One write, so lines never mix.
            file.write(json.dumps(line).encode() + b"\n")

    @contextmanager
    def _connected(self) -> Iterator[object]:
        with self._lock:
            self._connection = self._connection or self._connect()
            try:
                yield self._connection
            except BaseException:
                broken, self._connection = self._connection, None
                broken.close()
                raise

    def _connect(self) -> object:
        try:
            if self._driver is not sqlite3:
                return self._driver.connect(
                    self._log, autocommit=True, connect_timeout=_PATIENCE_SECONDS
                )
            return sqlite3.connect(
                self._log,
                uri=True,
                timeout=_PATIENCE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        except self._driver.Error as error:
            raise refused(error) from error
