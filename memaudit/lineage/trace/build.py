"""Attribution of one memory. It claims no more than the store recorded."""

import hashlib
from collections.abc import Callable
from datetime import datetime

from memaudit.errors import MemauditError
from memaudit.lineage.boundary.compute import Coverage
from memaudit.lineage.clusters import Cluster, clusters
from memaudit.lineage.current_write import load_histories
from memaudit.lineage.declarations import bindings_in_histories
from memaudit.lineage.trace import answers
from memaudit.lineage.trace.declaration import declaration
from memaudit.lineage.trace.limits import limits
from memaudit.lineage.trace.models import (
    Lead,
    Memory,
    OpenSession,
    Payload,
    Source,
    Today,
    Trace,
    Write,
)
from memaudit.lineage.trace.recalls import exposure
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal

PAYLOAD_CHARACTERS = 200_000
LEADS_LISTED = 50
_EXCERPT_CHARACTERS = 160


def find_memory(snapshot: Snapshot, memory_id: str) -> Memory:
    """By `memory_id`, or by the store's own id where that names a single row."""
    select = f"SELECT {', '.join(Memory.model_fields)} FROM memories"
    rows = snapshot.rows(f"{select} WHERE memory_id = $id", id=memory_id) or snapshot.rows(
        f"{select} WHERE native_id = $id ORDER BY memory_id LIMIT 5", id=memory_id
    )
    if len(rows) == 1:
        return Memory(**rows[0])
    if rows:
        choices = ", ".join(row["memory_id"] for row in rows)
        raise MemauditError(f"Several memories have the id {memory_id}. Choose one of: {choices}.")
    in_log = snapshot.value("SELECT count(*) FROM writes WHERE memory_id = $id", id=memory_id)
    remark = ", though writes name it: it was refused or deleted" if in_log else ""
    raise MemauditError(
        f"No memory has the id {memory_id}{remark}. Look it up with `memaudit query`."
    )


def trace(
    snapshot: Snapshot,
    memory: Memory,
    lineage_from: datetime | None,
    today: Today,
    mask: Callable[[str], str],
) -> Trace:
    writes = _writes(snapshot, memory)
    accounting = _accounting(writes, memory)
    sources = accounting.sources if accounting else []
    source = min(sources, key=lambda each: each.grade != "recorded", default=None)
    payload = _payload(snapshot, source, mask) if source else None
    coverage = _coverage(snapshot, memory)
    by_source, by_page = _populations(snapshot, source)
    evidence = answers.Evidence(memory, coverage, writes, accounting, source)
    siblings = answers.siblings(evidence, by_source, by_page)
    if source and source.sha256 and source.grade != "recorded":
        leads, count = _leads(snapshot, memory, source.sha256, mask)
        siblings = siblings.model_copy(update={"leads": leads, "lead_count": count})
    relatives = "SELECT DISTINCT {} FROM derivations WHERE {} = $id AND {} NOT NULL ORDER BY 1"
    parents, children = (
        snapshot.frame(relatives.format(theirs, ours, theirs), id=memory.memory_id).to_series()
        for theirs, ours in (("parent_id", "child_id"), ("child_id", "parent_id"))
    )
    return Trace(
        snapshot_digest=snapshot.digest,
        memory=memory,
        coverage=coverage,
        lineage_from=lineage_from,
        conclusion=answers.conclusion(evidence, by_source),
        session=answers.session(evidence, [] if accounting else _open_sessions(snapshot, memory)),
        origin=answers.origin(evidence),
        source=answers.source(evidence),
        declaration=declaration(evidence),
        policy=answers.policy(evidence, today),
        integrity=answers.integrity(evidence),
        siblings=siblings,
        exposure=exposure(snapshot, memory, writes),
        payload=payload,
        writes=writes,
        derived_from=parents.to_list(),
        derived=children.to_list(),
        limits=limits(evidence, payload),
    )


def _writes(snapshot: Snapshot, memory: Memory) -> list[Write]:
    load_histories(snapshot, literal(memory.memory_id))
    bindings = bindings_in_histories(snapshot)
    stored = ", ".join(name for name in Write.model_fields if name != "evidence")
    return [
        Write.model_validate(
            row | {"sources": row["sources"] or [], "evidence": bindings.get(nth, [])}
        )
        for nth, row in enumerate(snapshot.rows(f"SELECT {stored} FROM histories ORDER BY nth"), 1)
    ]


def _accounting(writes: list[Write], memory: Memory) -> Write | None:
    """The current write or, failing a hash that proves it, one not admitted with this very text."""
    current = next((write for write in writes if write.is_current), None)
    if current and (current.stored_sha256 or answers.describes(current, memory)):
        return current
    later = writes[writes.index(current) + 1 :] if current else writes
    refused = [w for w in later if w.decision != "admit" and answers.describes(w, memory)]
    return refused[-1] if refused else current


def _coverage(snapshot: Snapshot, memory: Memory) -> Coverage:
    query = f"SELECT class FROM coverage WHERE memory_id = {literal(memory.memory_id)}"
    coverage: Coverage = snapshot.value(query)
    return coverage


def _populations(
    snapshot: Snapshot, source: Source | None
) -> tuple[Cluster | None, Cluster | None]:
    if source is None:
        return None, None
    page = snapshot.value("SELECT page_of($uri::TEXT)", uri=source.uri)
    by_source = (
        clusters(snapshot, "source", keys=[source.sha256]).to_dicts() if source.sha256 else []
    )
    by_page = clusters(snapshot, "uri", keys=[page]).to_dicts() if page else []
    return (
        Cluster(**by_source[0]) if by_source else None,
        Cluster(**by_page[0]) if by_page else None,
    )


def _leads(
    snapshot: Snapshot, memory: Memory, sha256: str, mask: Callable[[str], str]
) -> tuple[list[Lead], int]:
    """The other memories whose current text may have come from these bytes, and their number."""
    load_histories(
        snapshot, f"SELECT memory_id FROM write_sources WHERE source_sha256 = {literal(sha256)}"
    )
    rows = snapshot.rows(
        f"""
        SELECT memory_id, m.user_id, m.state, h.written_at, m.text, count(*) OVER () AS total,
               list_position([each.sha256 FOR each IN h.sources], $sha256) AS rank
        FROM histories h JOIN memories m USING (memory_id)
        WHERE is_current AND rank NOT NULL AND memory_id <> $id
        ORDER BY rank, written_at, memory_id LIMIT {LEADS_LISTED}
        """,
        sha256=sha256,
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
        ORDER BY ended_at IS NULL, started_at DESC, session_id LIMIT {answers.SESSIONS_LISTED}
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
