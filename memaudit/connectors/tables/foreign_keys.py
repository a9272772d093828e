"""Follows foreign keys from a memory table to the rows that belong to a memory."""

import re
from collections.abc import Collection, Sequence

from memaudit.connectors.drivers.base import Database, Table
from memaudit.snapshot.table_shape import ForeignKey, TableShape

_Path = tuple[str, ...]
# Even where no mapping or foreign key says what they are.
_LOG = re.compile(r"(?i)(?:write|audit)_?logs?$")
_OWNER = re.compile(r"(?i)(?:user|tenant|account|agent|session|conversation|thread|profile)s?$")


def table_shape(
    database: Database,
    memories: Table,
    protected: Collection[_Path] = (),
    implied: Sequence[ForeignKey] = (),
) -> TableShape:
    """No row of a `protected` table goes. `implied` links hold even if they are not declared."""
    tables = {table.path: table for table in database.tables.values()}
    keys = database.foreign_keys()
    declared = [(key.table, key.parent) for key in keys]
    keys += [key for key in implied if (key.table, key.parent) not in declared]
    # A table that memories refer to, such as their users', is no part of any one of them.
    owners = {tuple(key.parent) for key in keys if tuple(key.table) == memories.path}

    protected = {*protected, *map(tuple, database.traits(memories).heirs)}

    def belongs(key: ForeignKey, above: set[_Path]) -> bool:
        path = tuple(key.table)
        if path not in tables or path in above or path in protected or _LOG.search(path[-1]):
            return False
        if key.on_delete == "CASCADE":
            return True
        return not (key.on_delete.startswith("SET") or path in owners or _OWNER.search(path[-1]))

    def describe(table: Table, link: list[tuple[str, str]], above: set[_Path]) -> TableShape:
        above = above | {table.path}
        inbound = [key for key in keys if tuple(key.parent) == table.path]
        children = []
        for key in inbound:
            if belongs(key, above):
                child = tables[tuple(key.table)]
                pairs = list(zip(key.columns, key.references, strict=True))
                children += [describe(each, pairs, above) for each in (child, *heirs(child))]
        # A full-text table may refer to a memory by its row number, which is no column.
        numbered = [own for own, _ in link if own == "rowid" and own not in table.columns]
        return TableShape(
            table=list(table.path),
            columns=[*numbered, *table.columns],
            generated=list(table.generated),
            invisible=[*numbered, *table.invisible],
            primary_key=list(table.primary_key),
            rowid=None if numbered else database.hidden_rowid(table),
            link=link,
            children=children,
            kept=[key for key in inbound if not belongs(key, above)],
            traits=database.traits(table),
        )

    def heirs(table: Table) -> list[Table]:
        return [tables[path] for path in map(tuple, database.traits(table).heirs) if path in tables]

    # A row of an heir has columns that its parent does not show, so it is saved from the heir too.
    inherited = [
        describe(heir, [], {memories.path}).model_copy(update={"is_heir": True})
        for heir in heirs(memories)
    ]
    root = describe(memories, [], set())
    return root.model_copy(update={"children": [*root.children, *inherited]})
