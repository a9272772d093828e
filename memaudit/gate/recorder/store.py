"""Finds the memory table and the migration's tables behind a connection."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from memaudit.errors import MemauditError
from memaudit.gate.candidate import Candidate, sha256
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.catalog import Table, find_table
from memaudit.gate.recorder.database import Database, UnavailableError, decoded
from memaudit.gate.recorder.memories import Memories, memory_id
from memaudit.gate.recorder.write_log import WriteLog
from memaudit.store import write_log
from memaudit.store.mapping import Mapping

_REMEDY = "Run the migrate.sql that `memaudit retrofit` writes for this store."


@dataclass(frozen=True)
class Store:
    """A log that lies beside a store has no `memories`."""

    memories: Memories | None
    log: WriteLog

    def spelled(self, db: Database, field: str, value: object) -> str | None:
        return self.memories.as_stored(db, field, value) if self.memories else cells.as_text(value)

    def actor(self, db: Database, candidate: Candidate) -> str | None:
        actor = candidate.provenance.actor_user_id if candidate.provenance else None
        try:
            return self.spelled(db, "user_id", actor)
        except MemauditError:  # A service account's name need not be of a user id's type.
            return cells.as_text(actor)

    def memory_id(self, db: Database, candidate: Candidate) -> str:
        """Of a candidate that has a key."""
        if self.memories:
            return memory_id(self.memories.key(db, candidate))
        parts = candidate.key if isinstance(candidate.key, tuple) else (candidate.key,)
        return memory_id({str(nth): part for nth, part in enumerate(parts)})

    def stored_hash(self, db: Database, candidate: Candidate) -> str | None:
        """Of the text that the candidate would overwrite."""
        if self.memories is None or candidate.key is None:
            return None
        old = self.memories.find(db, self.memories.key(db, candidate))
        return sha256(old.content or b"").hex() if old else None


def zone_of(mapping: Mapping) -> ZoneInfo:
    try:
        return ZoneInfo(mapping.timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise MemauditError(
            f"Unknown time zone {mapping.timezone!r}. Use a name such as UTC or Europe/Berlin."
        ) from None


def open_store(db: Database, mapping: Mapping) -> Store:
    name, zone = mapping.memories.table, zone_of(mapping)
    table = find_table(db, name) if name else None
    if table is None and not _is_log_alone(db):
        raise UnavailableError(
            f"The database has no table {name or 'that the mapping names'}. "
            "Give the gate the mapping.yaml that `memaudit retrofit` wrote."
        )
    sections = {
        write_log.LOG: mapping.writes,
        write_log.DERIVATIONS: mapping.derivations,
        write_log.PAYLOADS: mapping.payloads,
        write_log.QUARANTINE: None,
    }
    tables = {
        role: _migrated(db, role, (section and section.table) or role, table)
        for role, section in sections.items()
    }
    is_strict = mapping.required is None
    memories = Memories(db, table, mapping.memories, zone, is_strict=is_strict) if table else None
    return Store(memories, WriteLog(tables, zone))


def _is_log_alone(db: Database) -> bool:
    lineage = find_table(db, write_log.LINEAGE)
    if lineage is None or not lineage.column("memory_key"):
        return False
    keys = db.rows(f"SELECT memory_key FROM {lineage.sql}")
    return [decoded(key) for (key,) in keys] == [write_log.NO_KEY]


def _migrated(db: Database, role: str, name: str, beside: Table | None) -> Table:
    """The table, with its columns keyed by their names in `store.write_log`."""
    table = find_table(db, name, beside)
    if table is None:
        raise UnavailableError(f"The store is not migrated: it has no table {name}. {_REMEDY}")
    wanted = [field for field, kind in write_log.COLUMNS[role].items() if kind != "serial"]
    columns = {field: column for field in wanted if (column := table.column(field))}
    if missing := [field for field in wanted if field not in columns]:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise MemauditError(
            f"{table.name} lacks columns that the gate fills: {', '.join(missing[:3])}{more}. "
            + _REMEDY
        )
    return replace(table, columns=columns)
