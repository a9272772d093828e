"""Where the write log stood at one scan, so that a later scan can tell whether it has moved."""

from datetime import datetime

import pyarrow as pa

from memaudit.documents import Document
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import INSTANT, INTEGER

_STALLED_LOG = pa.schema(
    {
        **dict.fromkeys(("entries", "memories", "unlogged"), INTEGER),
        **dict.fromkeys(("last_entry", "newest_memory"), INSTANT),
        "was_silent": pa.bool_(),
    }
)


class LogMark(Document):
    entries: int
    last_entry: datetime | None
    memories: int
    unlogged: int
    newest_memory: datetime | None
    was_silent: bool = False

    def has_entries_since(self, earlier: "LogMark") -> bool:
        if self.last_entry and earlier.last_entry:
            return self.last_entry > earlier.last_entry or self.entries > earlier.entries
        # Without times, a shorter log may have been started afresh.
        return self.entries not in (0, earlier.entries)


def mark_log(snapshot: Snapshot) -> LogMark:
    """A time in the future is left out, or nothing would ever be later than it."""
    return LogMark(
        **snapshot.row(
            """
            FROM (SELECT count(*) AS entries,
                         max(written_at) FILTER (written_at <= $taken) AS last_entry
                  FROM writes WHERE basis = 'log'),
                 (SELECT count(*) AS memories, count(*) FILTER (NOT logged) AS unlogged,
                         max(created_at) FILTER (created_at <= $taken) AS newest_memory
                  FROM provenance)
            """,
            taken=snapshot.manifest.finished_at,
        )
    )


def stalled_since(now: LogMark, earlier: LogMark | None) -> LogMark | None:
    """`earlier`, if there was a log then and it has gained no entry."""
    return earlier if earlier and earlier.entries and not now.has_entries_since(earlier) else None


def expose_stall(snapshot: Snapshot, stalled: LogMark | None) -> None:
    """Create `stalled_log`, which has one row or none."""
    rows = [stalled.model_dump()] if stalled else []
    snapshot.load("stalled_log", pa.Table.from_pylist(rows, _STALLED_LOG))


def mark_to_keep(now: LogMark, stalled: LogMark | None, *, is_silent: bool) -> LogMark:
    """During a silence the mark stays where it was, so that the silence never becomes the norm."""
    kept = stalled if stalled and (is_silent or not now.entries) else now
    return kept.model_copy(update={"was_silent": is_silent})
