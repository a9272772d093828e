"""How far a case's conversations reach into its memories."""

from datetime import datetime

from memaudit.documents import Document
from memaudit.snapshot.reader import Snapshot
from memaudit.text.wording import counted, when

_UNDATED = "They have no times, so older memories cannot be counted"
_COUNTS = """
WITH span AS (
    SELECT count(DISTINCT session_id) AS sessions, count(*) AS events,
           min("at") AS first_at, max("at") AS last_at
    FROM events
), found AS (
    SELECT count(*) AS linked, count(*) FILTER (is_explained) AS accounted_for FROM (
        SELECT bool_or(support <> 'weak') AS is_explained
        FROM links SEMI JOIN memories USING (memory_id) GROUP BY memory_id
    )
)
SELECT *, (
    SELECT count(*) FROM memories ANTI JOIN links USING (memory_id)
    WHERE coalesce(updated_at, created_at) < first_at
) AS older
FROM span, found
"""


class Conversations(Document):
    """Of the memories, the `linked` were written in a known conversation, and the words of those
    `accounted_for` were found there. The `older` were last written before the first event."""

    sessions: int
    events: int
    first_at: datetime | None
    last_at: datetime | None
    linked: int
    accounted_for: int
    older: int

    def described(self, memories: int) -> str:
        read = f"{counted(self.sessions, 'conversation')} with {counted(self.events, 'event')}"
        if self.first_at and self.last_at:
            read += f", from {when(self.first_at)[:10]} to {when(self.last_at)[:10]}"
        if not memories:
            return f"{read}."
        linked = f"They wrote {self.linked:,} of {counted(memories, 'memory')}"
        origins = f"show where the words of {self.accounted_for:,} came from"
        verb = "are" if self.older > 1 else "is"
        which = counted(self.older, "memory") if self.older else "None"
        older = f"{which} {verb} older than the oldest conversation"
        return f"{read}. {linked}, and {origins}. {older if self.first_at else _UNDATED}."


def count_conversations(snapshot: Snapshot) -> Conversations | None:
    return Conversations(**snapshot.row(_COUNTS)) if snapshot.manifest.rows("events") else None
