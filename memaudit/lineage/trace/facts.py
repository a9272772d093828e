"""Everything that a snapshot records about one memory, gathered before any of it is judged."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from memaudit.lineage.boundary.compute import Coverage
from memaudit.lineage.clusters import By, Cluster, clusters
from memaudit.lineage.current_write import load_histories
from memaudit.lineage.declarations import bindings_by_write
from memaudit.lineage.logged_owners import owners_of
from memaudit.lineage.trace.conversation import Link, link_of
from memaudit.lineage.trace.models import (
    Lead,
    Memory,
    OpenSession,
    Payload,
    Source,
    Write,
    are_rebuilt,
)
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import Grade
from memaudit.snapshot.sql import literal

PAYLOAD_CHARACTERS = 200_000
LEADS_LISTED = 50
SESSIONS_LISTED = 50
_EXCERPT_CHARACTERS = 160


@dataclass(frozen=True)
class Facts:
    """`write` is the one that accounts for the current text, and `source` its best source."""

    memory: Memory
    coverage: Coverage
    writes: list[Write]
    write: Write | None
    link: Link | None
    source: Source | None
    payload: Payload | None
    source_cluster: Cluster | None
    page_cluster: Cluster | None
    leads: list[Lead]  # Only for a source that is inferred.
    lead_count: int
    open_sessions: list[OpenSession]  # Only if no write accounts for the text.
    parents: list[str]
    children: list[str]
    logged_for: str | None  # Only if the row has another owner today.

    @property
    def admitted(self) -> list[Write]:
        return [write for write in self.writes if write.decision == "admit"]

    @property
    def is_rebuilt(self) -> bool:
        return are_rebuilt([self.write] if self.write else self.writes)

    @property
    def grade(self) -> Grade:
        """Of the link to `write`. An older row may have held the text before it was refused."""
        write = self.write
        if write is None:
            return "unknown"
        if write.decision != "admit" and write.is_update:
            return "inferred"
        return write.grade or "recorded"

    @property
    def source_grade(self) -> Grade:
        return self.source.grade if self.source and self.grade == "recorded" else self.grade


def gather(snapshot: Snapshot, memory: Memory, mask: Callable[[str], str]) -> Facts:
    writes = _writes(snapshot, memory)
    write = _accounting(writes, memory)
    sources = [each for each in write.sources if not each.weak] if write else []
    source = min(sources, key=lambda each: each.grade != "recorded", default=None)
    page = snapshot.value("SELECT page_of($uri::TEXT)", uri=source.uri) if source else None
    inferred = (page or source.sha256) if source and source.grade != "recorded" else None
    leads, lead_count = _leads(snapshot, memory, inferred, mask) if inferred else ([], 0)
    return Facts(
        memory=memory,
        coverage=_coverage(snapshot, memory),
        writes=writes,
        write=write,
        link=link_of(snapshot, memory, write, mask) if write else None,
        source=source,
        payload=_payload(snapshot, source, mask) if source else None,
        source_cluster=_cluster(snapshot, "source", source.sha256 if source else None),
        page_cluster=_cluster(snapshot, "uri", page),
        leads=leads,
        lead_count=lead_count,
        open_sessions=[] if write else _open_sessions(snapshot, memory),
        parents=_relatives(snapshot, memory, "parent_id", "child_id"),
        children=_relatives(snapshot, memory, "child_id", "parent_id"),
        logged_for=_former_owner(snapshot, memory),
    )


def _former_owner(snapshot: Snapshot, memory: Memory) -> str | None:
    query = f"SELECT logged_for FROM ({owners_of(literal(memory.memory_id))}) WHERE moved"
    return next((row["logged_for"] for row in snapshot.rows(query)), None)


def _relatives(snapshot: Snapshot, memory: Memory, theirs: str, ours: str) -> list[str]:
    query = f"SELECT DISTINCT {theirs} FROM derivations WHERE {ours} = $id AND {theirs} NOT NULL"
    return snapshot.frame(f"{query} ORDER BY 1", id=memory.memory_id).to_series().to_list()


def _writes(snapshot: Snapshot, memory: Memory) -> list[Write]:
    history = load_histories(snapshot, literal(memory.memory_id))
    bindings = bindings_by_write(snapshot, history)
    stored = ", ".join(name for name in Write.model_fields if name != "evidence")
    return [
        Write.model_validate(
            row | {"sources": row["sources"] or [], "evidence": bindings.get(nth, [])}
        )
        for nth, row in enumerate(snapshot.rows(f"SELECT {stored} FROM {history} ORDER BY nth"), 1)
    ]


def _accounting(writes: list[Write], memory: Memory) -> Write | None:
    """The current write or, failing a hash that proves it, one not admitted with this very text."""
    current = next((write for write in writes if write.is_current), None)
    if current and (current.stored_sha256 or _describes(current, memory)):
        return current
    later = writes[writes.index(current) + 1 :] if current else writes
    refused = [w for w in later if w.decision != "admit" and _describes(w, memory)]
    return refused[-1] if refused else current


def _describes(write: Write, memory: Memory) -> bool:
    hashes = (write.stored_sha256, write.candidate_sha256)
    return (memory.content_sha256 or "") in hashes


def _coverage(snapshot: Snapshot, memory: Memory) -> Coverage:
    query = f"SELECT class FROM coverage WHERE memory_id = {literal(memory.memory_id)}"
    coverage: Coverage = snapshot.value(query)
    return coverage


def _cluster(snapshot: Snapshot, by: By, key: str | None) -> Cluster | None:
    rows = clusters(snapshot, by, keys=[key]).to_dicts() if key else []
    return Cluster(**rows[0]) if rows else None


def _leads(
    snapshot: Snapshot, memory: Memory, key: str, mask: Callable[[str], str]
) -> tuple[list[Lead], int]:
    """The other memories whose current text may have come from this page or hash, and how many."""
    from_it = f"coalesce(page, source_sha256) = {literal(key)} AND NOT weak"
    histories = load_histories(snapshot, f"SELECT memory_id FROM write_sources WHERE {from_it}")
    rows = snapshot.rows(
        f"""
        SELECT memory_id, m.user_id, m.state, h.written_at, m.text, count(*) OVER () AS total,
               list_position([coalesce(page_of(s.uri), s.sha256) FOR s IN h.sources], $key) AS rank
        FROM {histories} h JOIN memories m USING (memory_id)
        WHERE is_current AND rank NOT NULL AND memory_id <> $id
        ORDER BY rank, written_at, memory_id LIMIT {LEADS_LISTED}
        """,
        key=key,
        id=memory.memory_id,
    )
    leads, total = [], 0
    for row in rows:
        text, total = mask(row.pop("text") or ""), row.pop("total")
        more = "…" if len(text) > _EXCERPT_CHARACTERS else ""
        leads.append(Lead(**row, excerpt=text[:_EXCERPT_CHARACTERS] + more))
    return leads, total


def _open_sessions(snapshot: Snapshot, memory: Memory) -> list[OpenSession]:
    """Those that ended come first: a session with no end may only have been abandoned."""
    rows = snapshot.rows(
        f"""
        SELECT DISTINCT session_id, started_at, ended_at FROM sessions
        WHERE user_id = $user AND session_id NOT NULL
          AND started_at <= $at AND coalesce(ended_at >= $at, true)
        ORDER BY ended_at IS NULL, started_at DESC, session_id LIMIT {SESSIONS_LISTED}
        """,
        user=memory.user_id,
        at=memory.created_at,
    )
    return [OpenSession(**row) for row in rows]


def _payload(snapshot: Snapshot, source: Source, mask: Callable[[str], str]) -> Payload | None:
    rows = snapshot.rows(
        """
        SELECT body FROM payloads WHERE source_sha256 = $sha256 AND body NOT NULL
        ORDER BY sha256(body) = source_sha256 DESC, body LIMIT 1
        """,
        sha256=source.sha256,
    )
    if not rows:
        return None
    body: bytes = rows[0]["body"]
    digest, text = hashlib.sha256(body).hexdigest(), mask(body.decode(errors="replace"))
    return Payload(
        sha256=digest,
        size=len(body),
        hash_matches=digest == source.sha256,
        size_matches=None if source.size is None else source.size == len(body),
        text=text[:PAYLOAD_CHARACTERS],
        truncated=len(text) > PAYLOAD_CHARACTERS,
    )
