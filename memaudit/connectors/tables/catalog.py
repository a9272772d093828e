"""Records what an erasure must know of a database, and whose rows earlier plans saved in it."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce

import polars as pl

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.tables.read import joined_id, or_else, values_at
from memaudit.errors import MemauditError
from memaudit.snapshot.catalog import Catalog, KeyedTable
from memaudit.store.mapping import Origin

_NUMBER, _ID = "memaudit_n", "memaudit_id"
# The tables of a backup's child rows go by its numbers.
_CHILD = re.compile(r".*_backup\d*_\d+")


def catalogue(databases: Iterable[Database], intake: Intake) -> None:
    """Comes last, since a server ends the transaction of a reader that may not see a backup."""
    for database in dict.fromkeys(databases):
        if database.dialect is None:
            continue
        _note_full_text(database)
        unread = []
        for table in database.plan_tables.values():
            try:
                for rows in () if _CHILD.fullmatch(table.path[-1]) else _owners(database, table):
                    intake.add("backups", rows)
                database.note_keys(table, "backups")
            except MemauditError:
                unread.append(table.name)
        intake.catalogs.append(
            Catalog(
                location=database.location,
                dialect=database.dialect,
                encoding=database.encoding,
                tables=list(database.use.keyed.values()),
                unread_backups=unread,
            )
        )


def _note_full_text(database: Database) -> None:
    """An index that a trigger keeps in step still has a deleted row's words, until it is merged."""
    keyed = database.use.keyed
    if database.dialect != "sqlite":
        return
    written = {
        name
        for table in filter(None, map(database.tables.get, keyed))
        for trigger in database.traits(table).triggers
        for name in trigger.writes
    }
    for table in database.tables.values():
        is_new = table.name.lower() in written and table.name not in keyed
        if is_new and database.traits(table).is_full_text:
            database.note_keys(table, "full_text")


def _owners(database: Database, backup: Table) -> Iterator[pl.DataFrame]:
    """No text is read: only what says whose each row was."""
    if not {_NUMBER, _ID} <= backup.columns.keys():
        raise MemauditError(f"{backup.name} was not made by a plan.")
    copied = _copied(database, backup)
    keys = copied.keys if copied else {}
    origins = {
        role: [Origin(**each) for each in keys[role]]
        for role in ("memory_id", "user_id", "tenant_id")
        if role in keys
    }
    names = {_NUMBER, _ID, *(str(each.column) for own in origins.values() for each in own)}
    key = origins.pop("memory_id", [Origin(column=_ID)])
    for batch in database.read(backup, sorted(names)):
        raw = pl.DataFrame(batch)
        memory_id = joined_id([columns.as_text(values_at(raw, each)) for each in key])
        rows = raw.select(
            place=pl.lit(backup.name),
            position=_NUMBER,
            memory_id=pl.lit(copied.id_prefix if copied else "") + memory_id,
            **{
                role: reduce(or_else, (values_at(raw, each) for each in own))
                for role, own in origins.items()
            },
        )
        if copied and (guess := database.use.owner_guesses.get(copied.name)):
            rows = rows.with_columns(guess(raw))
        yield rows


def _copied(database: Database, backup: Table) -> KeyedTable | None:
    """The memory table that it has the rows of. A ledger has only their keys."""
    fitting = (
        each
        for each in database.use.keyed.values()
        if each.holds == "memories"
        and each.path[:-1] == list(backup.path[:-1])
        and {o["column"] for own in each.keys.values() for o in own} <= backup.columns.keys()
    )
    return max(fitting, key=lambda each: len(each.columns.keys() & backup.columns), default=None)
