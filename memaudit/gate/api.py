"""The gate: evaluates a candidate against the audit's policy, and logs the decision."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

from memaudit.errors import MemauditError
from memaudit.gate import quarantine
from memaudit.gate.candidate import Candidate, Outcome, Quarantined, sha256
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.catalog import sqlite_identity
from memaudit.gate.recorder.database import Database, decoded
from memaudit.gate.recorder.store import Store, open_store, zone_of
from memaudit.gate.recorder.write_log import EVIDENCE, Entry, evidence_entry, provenance_entry
from memaudit.gate.write import Verdict, Write
from memaudit.gate.write_checks import NO_PROVENANCE, refusal, why_unattributable
from memaudit.lineage.evidence import Adapter, load_registry
from memaudit.policy.load import load_policy
from memaudit.policy.row.python import Judge
from memaudit.resources import WRITE_LOG
from memaudit.store import write_log
from memaudit.store.mapping import load_mapping

_OWNERS = {"subject_user_id": "user_id", "tenant_id": "tenant_id", "slot": "kind"}


class Gate:
    """Make one and share it: threads may use it at once, each with a connection of its own.

    `policy` is the audit's policy file, and `mapping` the mapping.yaml that retrofit wrote.
    `registry` is a registry file, or an adapter of your own.
    """

    def __init__(
        self,
        policy: str | PathLike[str] | None = None,
        *,
        mapping: str | PathLike[str] | None = None,
        registry: str | PathLike[str] | Adapter | None = None,
    ) -> None:
        self._policy = load_policy(None if policy is None else Path(policy))
        self._judge = Judge(self._policy)
        self._mapping = load_mapping(Path(mapping or WRITE_LOG), built_in=not mapping)
        zone_of(self._mapping)
        self._adapter = (
            load_registry(registry) if isinstance(registry, str | PathLike) else registry
        )
        self._stamp: Entry = {
            "policy_version": self._policy.version,
            "policy_sha256": bytes.fromhex(self._policy.sha256),
        }
        self._stores: WeakKeyDictionary[object, Store] = WeakKeyDictionary()
        self._last_sqlite: tuple[object, Store] | None = None

    def submit(self, connection: object, candidate: Candidate) -> Outcome:
        """Evaluate, log and, if it is admitted, store the candidate. The caller commits."""
        if not isinstance(candidate, Candidate):
            raise MemauditError("candidate: give a memaudit.gate.Candidate.")
        quarantine.tagged(candidate.columns)  # Fail for every verdict, not just for the rare one.
        entry = self._stamp | evidence_entry(self._adapter, candidate.provenance)
        with self._writing(connection) as (db, store):
            write = Write(db, store, candidate, entry)
            if fault := why_unattributable(candidate.provenance):
                return write.refuse(Verdict([refusal(NO_PROVENANCE, fault)]), "reject")
            verdict = write.assess(self._policy, self._judge)
            if verdict.decision == "admit":
                return write.admit(verdict)
            return write.refuse(verdict, verdict.decision)

    def quarantined(self, connection: object) -> list[Quarantined]:
        """The candidates that await review, oldest first."""
        with Database(connection) as db:
            rows = self._store(db).log.held(db)
        held = [quarantine.deserialise(decoded(write_id), text)[0] for write_id, text in rows]
        return sorted(held, key=lambda each: each.submitted_at)

    def settle(
        self,
        connection: object,
        write_id: str,
        decision: Literal["admit", "reject"],
        *,
        by: str,
        reason: str,
    ) -> Outcome:
        """Decide a quarantined write, once. It keeps its provenance and its frozen evidence."""
        if decision not in ("admit", "reject"):
            raise MemauditError("decision: give admit or reject.")
        if not isinstance(write_id, str):
            raise MemauditError("write_id: give that of a quarantined write, as a string.")
        if not all(isinstance(each, str) and each.strip() for each in (by, reason)):
            raise MemauditError("Say who settles the write and why, in `by` and `reason`.")
        with self._writing(connection) as (db, store):
            document = store.log.release(db, write_id)
            if document is None:
                raise MemauditError(
                    f"No write {write_id!r} is in quarantine: it is settled already, or never "
                    "was there. List those that wait with quarantined()."
                )
            held, replaces = quarantine.deserialise(write_id, document)
            settlement = {"settles_write_id": write_id, "settled_by": by, "settled_reason": reason}
            entry = self._stamp | _frozen_evidence(db, store, held) | settlement
            write = Write(db, store, held.candidate, entry)
            if decision == "reject":
                return write.refuse(Verdict(held.hits), "reject")
            verdict = write.assess(self._policy, self._judge)
            faults = [
                f"{hit.rule_id}: {hit.detail}" for hit in verdict.hits if hit.action == "deny"
            ]
            if faults or write.replaces != replaces:
                fault = faults[0].rstrip(".") if faults else "the memory has changed since"
                raise MemauditError(
                    f"The write {write_id} can no longer be admitted ({fault}). Reject it."
                )
            return write.admit(verdict)

    @contextmanager
    def _writing(self, connection: object) -> Iterator[tuple[Database, Store]]:
        with Database(connection) as db:
            try:
                with db.atomic():
                    yield db, self._store(db)
            except Exception:
                if db.dialect != "sqlite":  # The remedy may be a change to the schema.
                    self._stores.pop(connection, None)
                raise

    def _store(self, db: Database) -> Store:
        if db.dialect == "sqlite":
            # Its connections take no weak reference, so a store is known by its file and schema.
            identity, known = sqlite_identity(db), self._last_sqlite
            if identity is None or known is None or known[0] != identity:
                known = self._last_sqlite = (identity, open_store(db, self._mapping))
            return known[1]
        if db.connection not in self._stores:
            self._stores[db.connection] = open_store(db, self._mapping)
        return self._stores[db.connection]


def _frozen_evidence(db: Database, store: Store, held: Quarantined) -> Entry:
    """From the log, which is append-only. The quarantine is not, so it must agree with it."""
    candidate = held.candidate
    claimed = provenance_entry(candidate.provenance) | {
        "candidate_sha256": sha256(candidate.text),
        "operation": candidate.operation,
        "decision": "quarantine",
    }
    checked = ("candidate_sha256", "source_sha256", "source_uri", "origin", "operation", "decision")
    wanted: Entry = {"write_id": held.write_id}
    wanted |= {name: claimed[name] for name in checked if claimed.get(name) is not None}
    for name, field in _OWNERS.items():
        if (given := store.memories.as_stored(db, field, getattr(candidate, field))) is not None:
            wanted[name] = given
    logged = store.log.select(db, write_log.LOG, list(EVIDENCE), wanted, lock=db.as_of_now)
    if not logged or why_unattributable(candidate.provenance):
        raise quarantine.damaged(held.write_id)
    return dict(zip(EVIDENCE, map(cells.as_text, logged[0]), strict=True))
