"""Finds the memory table and the migration's tables behind a connection."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from memaudit.errors import MemauditError
from memaudit.gate.recorder.catalog import Table, find_table
from memaudit.gate.recorder.database import Database
from memaudit.gate.recorder.memories import Memories
from memaudit.gate.recorder.write_log import WriteLog
from memaudit.store import write_log
from memaudit.store.mapping import Mapping

_REMEDY = "Run the migrate.sql that `memaudit retrofit` writes for this store."


@dataclass(frozen=True)
class Store:
    memories: Memories
    log: WriteLog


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
    if table is None:
        raise MemauditError(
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
    memories = Memories(db, table, mapping.memories, zone, is_strict=mapping.required is None)
    return Store(memories, WriteLog(tables, zone))


def _migrated(db: Database, role: str, name: str, beside: Table) -> Table:
    """The table, with its columns keyed by their names in `store.write_log`."""
    table = find_table(db, name, beside)
    if table is None:
        raise MemauditError(f"The store is not migrated: it has no table {name}. {_REMEDY}")
    wanted = [field for field, kind in write_log.COLUMNS[role].items() if kind != "serial"]
    columns = {field: column for field in wanted if (column := table.column(field))}
    if missing := [field for field in wanted if field not in columns]:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise MemauditError(
            f"{table.name} lacks columns that the gate fills: {', '.join(missing[:3])}{more}. "
            + _REMEDY
        )
    return replace(table, columns=columns)
