"""One write through the gate: its target row, its verdict and its log entry."""

from datetime import UTC, datetime
from uuid import uuid4

from memaudit.errors import MemauditError
from memaudit.gate import quarantine
from memaudit.gate.candidate import Candidate, Outcome, Quarantined, sha256
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.database import Database
from memaudit.gate.recorder.memories import JUDGED, Cells, Stored, memory_id, public_key
from memaudit.gate.recorder.store import Store
from memaudit.gate.recorder.write_log import Entry
from memaudit.gate.verdict import Assessor, Verdict, log_entry
from memaudit.gate.write_checks import WRONG_TARGET, refusal
from memaudit.policy.row.python import Decision


class Write:
    """Used inside one transaction. `entry` holds the log fields that the gate itself sets."""

    def __init__(self, db: Database, store: Store, candidate: Candidate, entry: Entry) -> None:
        if store.memories is None:
            raise MemauditError(
                "This log lies beside its store, so the gate cannot write a memory from here. "
                "Write it through the store's own library."
            )
        self._db, self._store, self._memories, self._log = db, store, store.memories, store.log
        self._candidate, self._entry = candidate, entry
        self._id, self._now = str(uuid4()), datetime.now(UTC)
        self._old: Stored | None = None

    @property
    def replaces(self) -> str | None:
        """The hash of the text that an update would overwrite."""
        return sha256(self._old.content or b"").hex() if self._old else None

    def assess(self, assessor: Assessor) -> Verdict:
        db, candidate = self._db, self._candidate
        self._key = self._memories.key(db, candidate)
        is_update = candidate.operation == "update"
        if None not in self._key.values():
            self._old = self._memories.find(db, self._key, lock=is_update)
        if self._old and not is_update:
            raise MemauditError("key: a memory has this key already. Use another, or update it.")
        self._now = datetime.now(UTC)  # Only now: the lock may have waited for an earlier write.
        self._row = self._memories.row(db, candidate, self._now, self._old)
        self._assessor = assessor
        if is_update and (fault := self._why_wrong_target()):
            return Verdict([refusal(WRONG_TARGET, fault)])
        return self._verdict_on(self._fields())

    def refuse(self, verdict: Verdict, decision: Decision) -> Outcome:
        # A refused write that names a row with its very text reads as one that got in anyway.
        old = self._old
        is_overwrite = old is not None and old.fields["text"] != self._candidate.text
        self._append(verdict, decision, old.memory_id if old and is_overwrite else None)
        hits = tuple(verdict.hits)
        if decision == "quarantine":
            held = Quarantined(
                write_id=self._id, submitted_at=self._now, candidate=self._candidate, hits=hits
            )
            self._log.hold(self._db, self._id, quarantine.serialise(held, self.replaces))
        return Outcome(decision=decision, write_id=self._id, hits=hits)

    def admit(self, verdict: Verdict) -> Outcome:
        db, memories, key = self._db, self._memories, self._key
        if None in key.values():
            key = memories.insert(db, key, self._row)
            written = memory_id(key)
            self._append(verdict, "admit", written)
        else:
            written = self._old.memory_id if self._old else memory_id(key)
            self._append(verdict, "admit", written)
            (memories.update if self._old else memories.insert)(db, key, self._row)
        self._confirm(key, written, verdict)
        self._log.keep_ancestry(db, self._candidate.provenance, written, self._id)
        return Outcome(
            decision="admit",
            write_id=self._id,
            hits=tuple(verdict.hits),
            key=public_key(key),
            memory_id=written,
            waived=verdict.waived,
        )

    def _given(self, field: str) -> str | None:
        return self._memories.as_stored(self._db, field, getattr(self._candidate, field))

    def _fields(self) -> dict[str, str | None]:
        """The row as it will be: the candidate's values over those that it keeps."""
        implied = {field: self._memories.constant(field) for field in JUDGED}
        if self._memories.maps("session_id") and (provenance := self._candidate.provenance):
            implied["session_id"] = cells.as_text(provenance.session_id)
        given = {field: value for field in JUDGED if (value := self._given(field)) is not None}
        return implied | (self._old.fields if self._old else {}) | given

    def _why_wrong_target(self) -> str | None:
        if self._old is None:
            return "No memory has this key."
        for field in ("user_id", "tenant_id"):
            owner = self._old.fields.get(field) or None
            claimed = self._given(field) or self._memories.constant(field)
            if field in self._old.fields and owner != claimed:
                return f"The memory's {field} is not the candidate's."
        return "The memory is revoked." if self._old.is_revoked else None

    def _verdict_on(self, fields: dict[str, str | None]) -> Verdict:
        actor = self._store.actor(self._db, self._candidate)
        return self._assessor.verdict([self._candidate], fields, actor)

    def _append(self, verdict: Verdict, decision: Decision, named: str | None) -> None:
        entry = log_entry(self._candidate, self._fields(), verdict, decision, named) | {
            "write_id": self._id,
            "actor_user_id": self._store.actor(self._db, self._candidate),
            "admitted_at": self._now,
        }
        self._log.append(self._db, entry | self._entry)

    def _confirm(self, key: Cells, written: str, verdict: Verdict) -> None:
        """The log must be true of the row as stored, after casts, defaults and triggers."""
        table, expected = self._memories.table.name, self._fields()
        stored = self._memories.find(self._db, key, lock=self._old is not None)
        if stored is None or stored.memory_id != written:
            raise _not_kept(table, "key")
        if stored.content != self._candidate.text.encode():
            raise _not_kept(table, "text")
        actual = expected | stored.fields
        changed = [field for field in JUDGED if actual[field] != expected[field]]
        for field in changed:
            if expected[field] is not None:
                raise _not_kept(table, field)
        if changed:
            known = {hit.rule_id for hit in verdict.hits}
            more = [hit for hit in self._verdict_on(actual).hits if hit.rule_id not in known]
            if Verdict(more, in_shadow=verdict.in_shadow).decision != "admit":
                raise MemauditError(
                    f"With the default that {table} has for {changed[0]}, the row breaks "
                    f"{more[0].rule_id}. Give the candidate its {changed[0]}."
                )


def _not_kept(table: str, field: str) -> MemauditError:
    return MemauditError(
        f"{table} would not keep the {field} as it was given, so the write was undone. "
        "Fit it to the column's type and length, and check the table's triggers."
    )
