"""The gate: evaluates a candidate against the audit's policy, and logs the decision."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

from memaudit.errors import MemauditError
from memaudit.gate import quarantine, turns
from memaudit.gate.candidate import Candidate, Outcome, Quarantined, sha256
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.bridge import bridged
from memaudit.gate.recorder.catalog import sqlite_identity
from memaudit.gate.recorder.database import ConflictError, Database, UnavailableError, decoded
from memaudit.gate.recorder.store import Store, open_store, zone_of
from memaudit.gate.recorder.write_log import Entry, evidence_entry, provenance_entry
from memaudit.gate.recording import Outage, Recording, write_id_for
from memaudit.gate.verdict import Assessor, Verdict
from memaudit.gate.write import Write
from memaudit.gate.write_checks import NO_PROVENANCE, refusal, why_unattributable
from memaudit.lineage.evidence import Adapter, load_registry
from memaudit.policy.load import load_policy
from memaudit.resources import WRITE_LOG
from memaudit.store import write_log
from memaudit.store.mapping import DECLARATION_FIELDS, load_mapping

_OWNERS = {"subject_user_id": "user_id", "tenant_id": "tenant_id", "slot": "kind"}
_FIELDS = ("user_id", "tenant_id", "kind", "tier", "scope")
_logger = logging.getLogger("memaudit")

Connect = Callable[[], AbstractContextManager[object]]


class Gate:
    """Make one and share it: threads may use it at once, each with a connection of its own.

    `policy` is the audit's policy file, and `mapping` the mapping.yaml that retrofit wrote.
    `registry` is a registry file, or an adapter of your own. In `shadow` mode, refusals are logged
    and not applied. `on_log_failure` says whether `record` raises when the log is down.
    """

    def __init__(
        self,
        policy: str | PathLike[str] | None = None,
        *,
        mapping: str | PathLike[str] | None = None,
        registry: str | PathLike[str] | Adapter | None = None,
        mode: Literal["enforce", "shadow"] = "enforce",
        on_log_failure: Literal["fail", "continue"] = "fail",
    ) -> None:
        if mode not in ("enforce", "shadow"):
            raise MemauditError("mode: give enforce or shadow.")
        if on_log_failure not in ("fail", "continue"):
            raise MemauditError("on_log_failure: give fail or continue.")
        self._policy = load_policy(None if policy is None else Path(policy))
        self._assessor = Assessor(self._policy, in_shadow=mode == "shadow")
        self._on_log_failure, self._outage = on_log_failure, Outage()
        self._mapping = load_mapping(Path(mapping or WRITE_LOG), built_in=not mapping)
        zone_of(self._mapping)
        self._constants = {
            field: next((each.value for each in origins if each.value), None)
            for field, origins in self._mapping.memories.columns.items()
        }
        self._adapter = (
            load_registry(registry) if isinstance(registry, str | PathLike) else registry
        )
        self._stamp: Entry = {
            "policy_version": self._policy.version,
            "policy_sha256": bytes.fromhex(self._policy.sha256),
        }
        self._stores: WeakKeyDictionary[object, Store] = WeakKeyDictionary()
        self._last_sqlite: tuple[object, Store] | None = None

    def check(self, candidate: Candidate) -> Outcome:
        """What `record` would decide. It needs no database, and logs nothing."""
        return self._recording(candidate, "").unlogged

    def record(
        self, connection: object, candidate: Candidate, *, idempotency_key: str | None = None
    ) -> Outcome:
        """Evaluate and log a write that the caller makes, if it is admitted, and commits."""
        return self._record(lambda: nullcontext(connection), candidate, idempotency_key)

    def submit(self, connection: object, candidate: Candidate) -> Outcome:
        """Evaluate, log and, if it is admitted, store the candidate. The caller commits."""
        _require_candidate(candidate)
        if candidate.operation == "delete":
            raise MemauditError("operation: submit deletes nothing. Delete the row, and record it.")
        entry = self._stamp | evidence_entry(self._adapter, candidate.provenance)
        with self._writing(connection) as (db, store):
            write = Write(db, store, candidate, entry)
            fault = why_unattributable(candidate.provenance)
            if fault and not self._assessor.in_shadow:
                return write.refuse(Verdict([refusal(NO_PROVENANCE, fault)]), "reject")
            verdict = write.assess(self._assessor)
            if verdict.decision == "admit":
                return write.admit(verdict)
            return write.refuse(verdict, verdict.decision)

    def quarantined(self, connection: object) -> list[Quarantined]:
        """The candidates that await review, oldest first."""
        # A pooler may give each step of a statement to another server, unless in a transaction.
        with Database(connection) as db, db.atomic() if db.dialect == "postgres" else nullcontext():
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
            if decision == "reject" and store.memories is None:
                rejection = Verdict([*held.hits, refusal("settled", reason)])
                fields = self._fields(held.candidate)
                return Recording(
                    [held.candidate], [entry], fields, rejection, write_id_for(None)
                ).append(db, store, once=False)
            write = Write(db, store, held.candidate, entry)
            if decision == "reject":
                return write.refuse(Verdict(held.hits), "reject")
            verdict = write.assess(self._assessor)
            faults = [
                f"{hit.rule_id}: {hit.detail}" for hit in verdict.hits if hit.action == "deny"
            ]
            if faults or write.replaces != replaces:
                fault = faults[0].rstrip(".") if faults else "the memory has changed since"
                raise MemauditError(
                    f"The write {write_id} can no longer be admitted ({fault}). Reject it."
                )
            return write.admit(verdict)

    async def arecord(
        self, connection: object, candidate: Candidate, *, idempotency_key: str | None = None
    ) -> Outcome:
        return await bridged(
            partial(self.record, connection, candidate, idempotency_key=idempotency_key)
        )

    async def asubmit(self, connection: object, candidate: Candidate) -> Outcome:
        return await bridged(partial(self.submit, connection, candidate))

    async def aquarantined(self, connection: object) -> list[Quarantined]:
        return await bridged(partial(self.quarantined, connection))

    async def asettle(
        self,
        connection: object,
        write_id: str,
        decision: Literal["admit", "reject"],
        *,
        by: str,
        reason: str,
    ) -> Outcome:
        return await bridged(
            partial(self.settle, connection, write_id, decision, by=by, reason=reason)
        )

    def _fields(self, candidate: Candidate) -> dict[str, str | None]:
        given = {field: cells.as_text(getattr(candidate, field)) for field in _FIELDS}
        if "session_id" in self._constants and candidate.provenance:
            given["session_id"] = cells.as_text(candidate.provenance.session_id)
        return {field: value or self._constants.get(field) for field, value in given.items()}

    def _recording(self, candidate: Candidate, write_id: str) -> Recording:
        _require_candidate(candidate)
        candidates = turns.per_source(candidate)
        fields, provenance = self._fields(candidates[0]), candidates[0].provenance
        actor = cells.as_text(provenance.actor_user_id) if provenance else None
        verdict = self._assessor.verdict(candidates, fields, actor)
        logged = candidates if write_id else []
        stamps = [self._stamp | evidence_entry(self._adapter, each.provenance) for each in logged]
        return Recording(candidates, stamps, fields, verdict, write_id)

    def _record(self, connect: Connect, candidate: Candidate, key: str | None = None) -> Outcome:
        recording = self._recording(candidate, write_id_for(key))

        def append() -> Outcome:
            with connect() as connection, self._writing(connection) as (db, store):
                outcome = recording.append(db, store, once=key is not None)
                self._outage.report(db, store, self._on_log_failure)
                return outcome

        try:
            try:
                outcome = append()
            except ConflictError:
                if key is None:
                    raise
                outcome = append()  # A concurrent retry got there first, and can now be read.
        except UnavailableError as error:
            self._outage.add(datetime.now(UTC))
            if self._on_log_failure == "fail":
                raise
            _logger.warning("A write to memory was not logged. %s", error)
            outcome = recording.unlogged
        if now := turns.current():
            now.outcomes.append(outcome)
        return outcome

    @contextmanager
    def _writing(self, connection: object) -> Iterator[tuple[Database, Store]]:
        with Database(connection) as db:
            try:
                with db.atomic():
                    yield db, self._store(db)
            except Exception:
                if db.dialect != "sqlite":  # The remedy may be a change to the schema.
                    self._stores.pop(db.driver.identity, None)
                raise

    def _store(self, db: Database) -> Store:
        if db.dialect == "sqlite":
            # Its connections take no weak reference, so a store is known by its file and schema.
            identity, known = sqlite_identity(db), self._last_sqlite
            if identity is None or known is None or known[0] != identity:
                known = self._last_sqlite = (identity, open_store(db, self._mapping))
            return known[1]
        if (connection := db.driver.identity) not in self._stores:
            self._stores[connection] = open_store(db, self._mapping)
        return self._stores[connection]


def _require_candidate(candidate: Candidate) -> None:
    if not isinstance(candidate, Candidate):
        raise MemauditError("candidate: give a memaudit.gate.Candidate.")
    quarantine.tagged(candidate.columns)  # Fail for every verdict, not just for the rare one.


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
        if (given := store.spelled(db, field, getattr(candidate, field))) is not None:
            wanted[name] = given
    logged = store.log.select(
        db, write_log.LOG, list(DECLARATION_FIELDS), wanted, lock=db.as_of_now
    )
    if not logged or why_unattributable(candidate.provenance):
        raise quarantine.damaged(held.write_id)
    return dict(zip(DECLARATION_FIELDS, map(cells.as_text, logged[0]), strict=True))
