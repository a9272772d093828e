"""Logs a write that the application makes itself. The memory table is never written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from threading import Lock
from typing import cast
from uuid import UUID, uuid4, uuid5

from memaudit.errors import MemauditError
from memaudit.gate import quarantine
from memaudit.gate.candidate import Candidate, Outcome, Quarantined
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.database import Database, decoded
from memaudit.gate.recorder.store import Store
from memaudit.gate.recorder.write_log import Entry
from memaudit.gate.verdict import Fields, Verdict, log_entry
from memaudit.policy.row.python import Decision
from memaudit.store.write_log import LOG, OUTAGE_MARK, READ_ON_RETRY

# A key always gives the same write id, which the log's unique index then admits once.
_IDEMPOTENCY = UUID("6f1f6b0e-8f0c-4d53-9a0b-3c1d5e7a9b24")


def write_id_for(idempotency_key: str | None) -> str:
    if idempotency_key is None:
        return str(uuid4())
    if not (isinstance(idempotency_key, str) and idempotency_key):
        raise MemauditError("idempotency_key: give a string that is not empty.")
    return str(uuid5(_IDEMPOTENCY, ascii(idempotency_key)))


@dataclass(frozen=True)
class Recording:
    """`candidates` are one write, once for each source, and `stamps` what the gate adds to each."""

    candidates: Sequence[Candidate]
    stamps: Sequence[Entry]
    fields: Fields
    verdict: Verdict
    write_id: str

    @property
    def unlogged(self) -> Outcome:
        verdict = self.verdict
        return Outcome(
            decision=verdict.decision,
            write_id="",
            hits=tuple(verdict.hits),
            waived=verdict.waived,
            key=self.candidates[0].key if verdict.decision == "admit" else None,
        )

    def append(self, db: Database, store: Store, *, once: bool) -> Outcome:
        first, decision, now = self.candidates[0], self.verdict.decision, datetime.now(UTC)
        named = None if first.key is None else store.memory_id(db, first)
        if named is None and decision == "admit":
            raise MemauditError("key: give the memory's. If the database makes it, flush first.")
        entries = self._entries(db, store, named, now)
        if once and (earlier := self._earlier(db, store, entries[0], named)):
            return earlier
        for entry in entries:
            store.log.append(db, entry)
        if decision == "quarantine":
            hits = tuple(self.verdict.hits)
            held = Quarantined(write_id=self.write_id, submitted_at=now, candidate=first, hits=hits)
            replaces = store.stored_hash(db, first) if first.operation == "update" else None
            store.log.hold(db, self.write_id, quarantine.serialise(held, replaces))
        if decision != "admit" or named is None:
            return replace(self.unlogged, write_id=self.write_id)
        for candidate, entry in zip(self.candidates, entries, strict=True):
            if entry["decision"] == "admit" and candidate.operation != "delete":
                store.log.keep_ancestry(db, candidate.provenance, named, str(entry["write_id"]))
        return replace(self.unlogged, write_id=self.write_id, memory_id=named)

    def _entries(self, db: Database, store: Store, named: str | None, now: datetime) -> list[Entry]:
        first, verdict = self.candidates[0], self.verdict
        owners = {
            name: store.spelled(db, name, getattr(first, name)) or self.fields[name]
            for name in ("user_id", "tenant_id")
        }
        return [
            log_entry(candidate, {**self.fields, **owners}, verdict, verdict.decision, named)
            | {
                "write_id": f"{self.write_id}+{nth}" if nth else self.write_id,
                "actor_user_id": store.actor(db, candidate),
                "admitted_at": now,
            }
            | stamp
            for nth, (candidate, stamp) in enumerate(zip(self.candidates, self.stamps, strict=True))
        ]

    def _earlier(
        self, db: Database, store: Store, entry: Entry, named: str | None
    ) -> Outcome | None:
        wanted: Entry = {"write_id": self.write_id}
        rows = store.log.select(db, LOG, list(READ_ON_RETRY), wanted)
        if not rows:
            return None
        logged = dict(zip(READ_ON_RETRY, rows[0], strict=True))
        decision = cast(Decision, decoded(logged.pop("decision")))
        if any(cells.as_text(was) != cells.as_text(entry[name]) for name, was in logged.items()):
            raise MemauditError(
                "idempotency_key: another write was logged under it. "
                "A retry must have the same text, owner, key and operation."
            )
        if decision == entry["decision"]:
            decision = self.verdict.decision
        is_admitted = decision == "admit"
        return replace(
            self.unlogged,
            decision=decision,
            write_id=self.write_id,
            key=self.candidates[0].key if is_admitted else None,
            memory_id=named if is_admitted else None,
            repeated=True,
        )


class Outage:
    """Counts the writes that could not be logged, until the log is back to be told of them."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._since, self._writes = datetime.max.replace(tzinfo=UTC), 0

    def add(self, since: datetime, writes: int = 1) -> None:
        with self._lock:
            self._since = min(self._since, since) if self._writes else since
            self._writes += writes

    def report(self, db: Database, store: Store, response: str) -> None:
        with self._lock:
            since, writes, self._writes = self._since, self._writes, 0
        if not writes:
            return
        entry: Entry = {
            "write_id": str(uuid4()),
            "decision": "reject",
            "admitted_at": datetime.now(UTC),
            "rule_hits": [f"{OUTAGE_MARK}:{response}"],
            "classifier": {"since": since.isoformat(timespec="seconds"), "writes": writes},
        }
        try:
            store.log.append(db, entry)
        except BaseException:
            self.add(since, writes)
            raise
