"""The tables that `memaudit retrofit` puts beside a memory table, and what it needs to know."""

import base64
import json

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.tables.binding import Binding
from memaudit.connectors.tables.combined import Combined
from memaudit.snapshot.mapped import Mapped, MappedSection, SeenTable
from memaudit.store.mapping import Origin
from memaudit.store.write_log import COLUMNS, GUARD, LINEAGE, QUARANTINE

_NAMES = (*COLUMNS, GUARD)
_OWNERS = ("user_id", "tenant_id", "tier")
_BOOKKEEPING = {QUARANTINE: set(COLUMNS[QUARANTINE]), GUARD: {"refusal", "write_id"}}


def is_bookkeeping(table: Table) -> bool:
    """Named for memories, but holding none."""
    return _BOOKKEEPING.get(table.path[-1].rpartition(":")[2]) == set(table.columns)


def namesakes(database: Combined, memories: Table) -> dict[str, Table]:
    part, own = database.source(memories)
    return {
        other.path[-1].lower(): other
        for other in part.tables.values()
        if other.path[:-1] == own.path[:-1] and other.path[-1].lower() in _NAMES
    }


def migrated_for(database: Combined, memories: Table) -> str | None:
    """The name of the memory table that the log beside `memories` belongs to."""
    return _recorded(database, memories, "memory_table")


def is_migrated(database: Combined, memories: Table) -> bool:
    return migrated_for(database, memories) == database.source(memories)[1].path[-1]


def logged_key(database: Combined, memories: Table) -> list[Origin]:
    """The columns by which a migration's log names a memory. No guess could be sure of them."""
    if not is_migrated(database, memories):
        return []
    try:
        names = json.loads(_recorded(database, memories, "memory_key") or "[]")
        return (
            [Origin(column=name) for name in names] if set(names) <= set(memories.columns) else []
        )
    except (ValueError, TypeError, RecursionError):
        return []


def _recorded(database: Combined, memories: Table, column: str) -> str | None:
    lineage = namesakes(database, memories).get(LINEAGE)
    if lineage is None or column not in lineage.columns:
        return None
    values = Combined([database.part(memories)]).sample(lineage, column, 1).drop_nulls()
    return values[0].decode(errors="replace") if len(values) else None


def quarantine_of(database: Database, bindings: dict[str, Binding]) -> Table | None:
    beside = (*bindings["writes"].table.path[:-1], QUARANTINE) if "writes" in bindings else None
    tables = database.tables.values()
    return next((each for each in tables if each.path == beside and is_bookkeeping(each)), None)


def as_residue(write_id: bytes | None, document: bytes | None) -> dict[str, object]:
    """A candidate that waits in quarantine. One that cannot be parsed is still searched, whole."""
    locator = f"{QUARANTINE} write {(write_id or b'').decode(errors='replace')}"
    row: dict[str, object] = {"place": QUARANTINE, "locator": locator}
    try:
        held = json.loads(document or b"")
        fields = dict(held["candidate"]["Candidate"])
        row |= {name: _spelled(fields[name]) for name in _OWNERS if fields[name] is not None}
        return row | {
            "text": fields["text"].encode().decode(),
            "written_at": str(held["submitted_at"]),
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return row | {"text": (document or b"").decode(errors="replace")}


def _spelled(value: object) -> str:
    """An id as a snapshot has it. The gate tags what JSON has no type for, as in {"UUID": ...}."""
    if not isinstance(value, dict):
        return str(value)
    [(tag, spelling)] = value.items()
    if tag != "bytes":
        return str(spelling)
    raw = base64.b64decode(spelling)
    return raw.decode() if raw.decode(errors="ignore").encode() == raw else rf"\x{raw.hex()}"


def describe(database: Database, bindings: dict[str, Binding]) -> Mapped:
    whole = database if isinstance(database, Combined) else Combined([database])
    memories = bindings["memories"].table
    part = whole.part(memories)
    return Mapped(
        sections={
            name: MappedSection(
                table=_seen(
                    *whole.source(binding.table), is_apart=whole.part(binding.table) != part
                ),
                more_tables=[each.table.name for each in binding.more],
                key=_plain(binding.key),
                columns={field: _plain(origins) for field, origins in binding.fields.items()},
            )
            for name, binding in bindings.items()
        },
        namesakes={name: _seen(part, each) for name, each in namesakes(whole, memories).items()},
        migrated_for=migrated_for(whole, memories),
    )


def _seen(database: Database, table: Table, *, is_apart: bool = False) -> SeenTable:
    """A table in another file or database has no path that SQL could reach it by."""
    return SeenTable(
        name=table.name,
        path=[] if is_apart else list(table.path),
        columns=table.columns,
        primary_key=list(table.primary_key),
        **table.details.model_dump(),
    )


def _plain(origins: list[Origin]) -> list[dict[str, str]]:
    return [each.model_dump(exclude_none=True) for each in origins]
