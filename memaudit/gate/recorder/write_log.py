"""Appends to the log, the payloads and the derivations."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo

from memaudit.gate.candidate import Provenance, sha256
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.catalog import Table, as_read
from memaudit.gate.recorder.database import Database
from memaudit.gate.write_checks import why_unattributable
from memaudit.lineage.evidence import Adapter, declaration_for
from memaudit.store import write_log
from memaudit.store.mapping import DECLARATION_FIELDS

_COPIED = (
    *("session_id", "turn_index", "actor_user_id", "tool_name", "tool_call_id", "source_uri"),
    *("extractor_model", "prompt_version", "classifier", "definition_scope"),
)
_ISO = "2000-01-01T00:00:00.000000Z"

Entry = dict[str, object]


def provenance_entry(provenance: Provenance | None) -> Entry:
    if provenance is None:
        return {}
    entry: Entry = {name: getattr(provenance, name) for name in _COPIED}
    # The log takes no origin that the write cannot back up.
    entry["origin"] = None if why_unattributable(provenance) else provenance.origin
    if provenance.source is not None:
        entry["source_sha256"] = sha256(provenance.source)
        entry["source_bytes"] = len(provenance.source)
    if definition := provenance.definition:
        entry["definition_name"] = definition.name
        entry["definition_version"] = definition.version
        entry["definition_fingerprint"] = definition.fingerprint
    return entry


def evidence_entry(adapter: Adapter | None, provenance: Provenance | None) -> Entry:
    """Even the neutral declaration is frozen, so that a later registry cannot replace it."""
    if provenance is None or provenance.definition is None:
        return {}
    declared = declaration_for(adapter, provenance.definition_scope, provenance.definition)
    values = (declared.authority, declared.verification, declared.version)
    return dict(zip(DECLARATION_FIELDS, values, strict=True))


@dataclass(frozen=True)
class WriteLog:
    """`tables` are keyed by their names in `store.write_log`."""

    tables: Mapping[str, Table]
    zone: tzinfo

    def append(self, db: Database, entry: Entry) -> None:
        db.insert(self.tables[write_log.LOG].sql, self._row(db, write_log.LOG, entry))

    def keep_ancestry(
        self, db: Database, provenance: Provenance | None, memory_id: str, write_id: str
    ) -> None:
        """The source and the parents of an admitted write."""
        if provenance and provenance.source is not None:
            self._keep_source(db, provenance.source)
        for parent in dict.fromkeys(provenance.parents if provenance else ()):
            if parent != memory_id:
                self._derive(db, parent, memory_id, write_id)

    def _keep_source(self, db: Database, source: bytes) -> None:
        digest: Entry = {"source_sha256": sha256(source)}
        if not self.select(db, write_log.PAYLOADS, ["source_sha256"], digest):
            row = self._row(db, write_log.PAYLOADS, digest | {"body": source})
            db.insert_shared(self.tables[write_log.PAYLOADS].sql, row)

    def _derive(self, db: Database, parent_id: str, child_id: str, write_id: str) -> None:
        edge: Entry = {"parent_id": parent_id, "child_id": child_id, "write_id": write_id}
        row = self._row(db, write_log.DERIVATIONS, edge)
        db.insert_once(self.tables[write_log.DERIVATIONS].sql, row)

    def hold(self, db: Database, write_id: str, document: str) -> None:
        row = self._row(db, write_log.QUARANTINE, {"write_id": write_id, "candidate": document})
        db.insert(self.tables[write_log.QUARANTINE].sql, row)

    def held(self, db: Database) -> list[tuple[bytes | None, ...]]:
        return self.select(db, write_log.QUARANTINE, ["write_id", "candidate"], {})

    def release(self, db: Database, write_id: str) -> bytes | None:
        """Takes a candidate out of quarantine. Of several callers at once, one gets it."""
        wanted: Entry = {"write_id": write_id}
        found = self.select(db, write_log.QUARANTINE, ["candidate"], wanted, lock=db.for_update)
        if not found:
            return None
        where, parameters = db.equalities(self._row(db, write_log.QUARANTINE, wanted), "")
        db.run(f"DELETE FROM {self.tables[write_log.QUARANTINE].sql} WHERE {where}", parameters)
        return found[0][0]

    def select(
        self, db: Database, name: str, columns: list[str], wanted: Entry, *, lock: str = ""
    ) -> list[tuple[bytes | None, ...]]:
        table = self.tables[name]
        selected = ", ".join(as_read(db, table.columns[column]) for column in columns)
        where, parameters = db.equalities(self._row(db, name, wanted), " AND ")
        query = f"SELECT {selected} FROM {table.sql}" + (f" WHERE {where}" if where else "")
        return db.rows(query + lock, parameters)

    def _row(self, db: Database, name: str, entry: Entry) -> Entry:
        row: Entry = {}
        for field, value in entry.items():
            kind, column = write_log.COLUMNS[name][field], self.tables[name].columns[field]
            if value is None:
                continue
            if isinstance(value, datetime):
                value = cells.instant(
                    db, column, value, self.zone, "" if column.is_number else _ISO
                )
            elif kind == "sha256" and isinstance(value, bytes) and column.is_text:
                value = value.hex()
            elif kind in ("name", "text"):
                value = cells.as_text(value)
            row[column.name] = cells.parameter(db, column, value)
        return row
