"""Reads foreign keys, defaults, indexes and triggers from the SQLite catalogue."""

import re
import sqlite3
from itertools import groupby

from memaudit.connectors.drivers.base import Table
from memaudit.connectors.drivers.triggers import among, code_of, with_effects
from memaudit.snapshot.mapped import Details
from memaudit.snapshot.table_shape import ForeignKey, Traits, Trigger

_FOREIGN_KEYS = """
SELECT m.name, k.id, k."table", k.on_delete, k."from", k."to"
FROM sqlite_master m, pragma_foreign_key_list(m.name) k
WHERE m.type = 'table' AND m.rootpage ORDER BY m.name, k.id, k.seq
"""
_DEFAULTS = "SELECT name, dflt_value FROM pragma_table_info(?) WHERE dflt_value IS NOT NULL"
_NOT_NULL = 'SELECT name FROM pragma_table_info(?) WHERE "notnull"'
_ATTACHED = """
SELECT name, sql FROM sqlite_master
WHERE tbl_name = ? COLLATE NOCASE AND type IN ('index', 'trigger') AND sql IS NOT NULL
"""
_TRIGGER = re.compile(
    r"(?is)CREATE\s+TRIGGER\s.*?\b(AFTER\s+|INSTEAD\s+OF\s+)?(INSERT|DELETE|UPDATE)\s+"
    r"(?:OF\s(.*?)\s)?ON\s(.*)"
)
_CONFLICT_CLAUSE = re.compile(r"(?i)\bON\s+CONFLICT\b")
_CONTENT = re.compile(r"""(?i)[(,]\s*content\s*=\s*["'`\[]?([^"'`\],)]*)""")
_FULL_TEXT = re.compile(r"(?is)CREATE\s+VIRTUAL\s.*?\bUSING\s+fts[345]\b")


def definitions(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall())


def traits(table: Table, definition: str) -> Traits:
    triggers = []
    for name, sql in table.details.attached.items():
        if found := _TRIGGER.match(code_of(sql)):
            after, event, of, body = found.groups("")
            trigger = Trigger(
                name=name,
                table=[table.name],
                events=[event.upper()],
                of=among(table.columns, of.split(",")),
            )
            triggers.append(with_effects(trigger, body, table.columns, before=not after))
    is_full_text = bool(_FULL_TEXT.match(definition))
    content = _CONTENT.search(definition) if is_full_text else None
    return Traits(
        triggers=triggers,
        has_conflict_clause=bool(_CONFLICT_CLAUSE.search(code_of(definition))),
        is_full_text=is_full_text,
        content=content[1].strip() if content else None,
    )


def details(db: sqlite3.Connection, table: Table, root_page: int | None) -> Details:
    if not root_page:
        return Details(is_view=True)
    return Details(
        defaults=dict(db.execute(_DEFAULTS, [table.name]).fetchall()),
        not_null=[name for (name,) in db.execute(_NOT_NULL, [table.name])],
        attached=dict(db.execute(_ATTACHED, [table.name]).fetchall()),
    )


def foreign_keys(db: sqlite3.Connection, tables: dict[str, Table]) -> list[ForeignKey]:
    """A declaration may spell names in any case, and leave out the parent's primary key."""
    by_name = {name.lower(): table for name, table in tables.items()}
    found = []
    for (table, number, target, action), group in groupby(
        db.execute(_FOREIGN_KEYS), key=lambda row: row[:4]
    ):
        if not (parent := by_name.get(target.lower())):
            continue
        columns, named = zip(*(row[4:] for row in group), strict=True)
        spelled = {name.lower(): name for name in parent.columns}
        references = [spelled.get(name.lower()) for name in named if name] or parent.primary_key
        if len(references) == len(columns) and all(references):
            found.append(
                ForeignKey(
                    name=str(number),
                    table=[table],
                    columns=list(columns),
                    parent=[parent.name],
                    references=list(filter(None, references)),
                    on_delete=action,
                )
            )
    return found


def key_is_rowid(table: Table) -> bool:
    return [table.columns[name].upper() for name in table.primary_key] == ["INTEGER"]
