"""Looks up a table's name, columns, types and primary key in the system catalogue."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memaudit.gate.recorder.database import Database, decoded

_POSTGRES = """
SELECT a.attname::text, format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL),
       (a.atthasdef OR a.attidentity <> '')::int,
       (SELECT array_position(k.conkey, a.attnum) FROM pg_constraint k
        WHERE k.conrelid = a.attrelid AND k.contype = 'p')
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
WHERE a.attrelid = to_regclass(%s) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"""
_MYSQL = """
SELECT c.column_name, c.data_type, INSTR(c.extra, 'auto_increment') > 0,
       (SELECT k.ordinal_position FROM information_schema.key_column_usage k
        WHERE k.table_schema = coalesce(%s, DATABASE()) AND k.table_name = %s
          AND k.constraint_name = 'PRIMARY' AND k.column_name = c.column_name)
FROM information_schema.columns c
WHERE c.table_schema = coalesce(%s, DATABASE()) AND c.table_name = %s
ORDER BY c.ordinal_position"""
_SQLITE = """
WITH columns AS (SELECT * FROM pragma_table_info(?, ?))
SELECT name, type,
       dflt_value IS NOT NULL OR (lower(type) = 'integer' AND pk = 1
                                  AND (SELECT max(pk) FROM columns) = 1),
       nullif(pk, 0)
FROM columns ORDER BY cid"""


@dataclass(frozen=True)
class Column:
    """`is_generated`: left out of an insert, it gets a value that the database can tell us."""

    name: str
    type: str
    is_generated: bool = False

    @property
    def is_integer(self) -> bool:
        return bool(re.match(r"(?:unsigned )?(?:tiny|small|medium|big ?)?int(?!erval)", self.type))

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.type.startswith(("real", "doub", "floa", "numer", "deci"))

    @property
    def is_text(self) -> bool:
        return bool(re.search("char|text|clob", self.type)) and not self.type.endswith("]")

    @property
    def is_bytes(self) -> bool:
        return bool(re.search("bytea|blob|binary", self.type))


@dataclass(frozen=True)
class Table:
    path: tuple[str, ...]
    sql: str
    columns: dict[str, Column]
    primary_key: list[Column]

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def column(self, name: str) -> Column | None:
        same_name = (
            each for each in self.columns.values() if each.name.casefold() == name.casefold()
        )
        return self.columns.get(name) or next(same_name, None)


def find_table(db: Database, name: str, beside: Table | None = None) -> Table | None:
    """A name without a schema stays so, and follows the connection's search path."""
    for path in _possible_paths(name, beside):
        if described := _describe(db, path):
            columns, key = {}, {}
            for column_name, kind, is_generated, position in described:
                column = Column(decoded(column_name), decoded(kind).lower(), is_generated == b"1")
                columns[column.name] = column
                if position:
                    key[int(position)] = column
            return Table(path, db.quoted(*path), columns, [key[each] for each in sorted(key)])
    return None


def sqlite_identity(db: Database) -> object:
    """A cache key: the file and its schema. None if in memory, or if others are attached."""
    files = db.rows("PRAGMA database_list")
    if len(files) > 1 or not files[0][2]:
        return None
    return files, db.rows("SELECT sql FROM sqlite_master WHERE type IN ('table', 'view')")


def as_read(db: Database, column: Column) -> str:
    """Selects the bytes that a snapshot would find in this column."""
    name = db.quoted(column.name)
    if db.dialect == "sqlite":
        return f"CASE typeof({name}) WHEN 'blob' THEN {name} ELSE CAST({name} AS TEXT) END"
    if column.is_bytes:
        return name
    if db.dialect == "postgres":
        return f"convert_to({name}::text, 'UTF8')"
    return f"CAST(CONVERT({name} USING utf8mb4) AS BINARY)"


def _possible_paths(name: str, beside: Table | None) -> Iterator[tuple[str, ...]]:
    """A dot may end the schema's name, or be part of either name."""
    for spelling in dict.fromkeys([name, name.lower()]):
        if beside and beside.path[:-1]:
            yield (*beside.path[:-1], spelling)
        yield (spelling,)
        for dot in re.finditer(r"(?<=.)\.(?=.)", spelling):
            yield spelling[: dot.start()], spelling[dot.end() :]


def _describe(db: Database, path: tuple[str, ...]) -> list[tuple[bytes | None, ...]]:
    schema = path[0] if len(path) > 1 else None
    if db.dialect == "postgres":
        return db.rows(_POSTGRES, [db.quoted(*path).replace("%%", "%")])
    if db.dialect == "mysql":
        return db.rows(_MYSQL, [schema, path[-1]] * 2)
    attached = "SELECT 1 FROM pragma_database_list WHERE name = ? COLLATE NOCASE"
    if schema and not db.rows(attached, [schema]):
        return []
    return db.rows(_SQLITE, [path[-1], schema])
