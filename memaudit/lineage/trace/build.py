"""Attribution of one memory. It claims no more than the store recorded.

A new kind of record is read in `facts`, and judged and worded in `answers` and `limits`.
"""

from collections.abc import Callable
from datetime import datetime

from memaudit.errors import MemauditError
from memaudit.lineage.trace import answers
from memaudit.lineage.trace.conversation import effects_of
from memaudit.lineage.trace.declaration import declaration
from memaudit.lineage.trace.facts import gather
from memaudit.lineage.trace.limits import limits
from memaudit.lineage.trace.models import Memory, Today, Trace
from memaudit.lineage.trace.recalls import exposure
from memaudit.snapshot.reader import Snapshot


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
    facts = gather(snapshot, memory, mask)
    passages = iter(facts.link.passages if facts.link else ())
    return Trace(
        snapshot_digest=snapshot.digest,
        memory=memory,
        coverage=facts.coverage,
        lineage_from=lineage_from,
        conclusion=answers.conclusion(facts),
        session=answers.session(facts),
        origin=answers.origin(facts),
        source=answers.source(facts),
        declaration=declaration(facts),
        policy=answers.policy(facts, today),
        integrity=answers.integrity(facts),
        siblings=answers.siblings(facts),
        exposure=exposure(snapshot, memory, facts.writes),
        effects=effects_of(snapshot, memory, mask),
        passage=next(passages, None),
        runner_up=next(passages, None),
        payload=facts.payload,
        writes=facts.writes,
        derived_from=facts.parents,
        derived=facts.children,
        limits=limits(facts),
    )
