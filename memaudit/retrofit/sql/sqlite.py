"""SQLite can neither drop a NOT NULL nor add a column conditionally, so it rebuilds the table."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import ClassVar

from memaudit.errors import MemauditError
from memaudit.retrofit.sql.base import APPEND_ONLY, NOT_LOGGED, Scripts, comment
from memaudit.store.write_log import COLUMNS, LINEAGE, LOG, REQUIRED, log_checks

_ENFORCERS = ("memory_insert_is_logged", "memory_update_is_logged")


class SQLiteScripts(Scripts):
    types: ClassVar = {
        **dict.fromkeys(("name", "text", "instant", "json"), "TEXT"),
        **dict.fromkeys(("serial", "integer"), "INTEGER"),
        **dict.fromkeys(("sha256", "bytes"), "BLOB"),
    }
    is_hash = "{0} IS NULL OR (typeof({0}) = 'blob' AND length({0}) = 32)"
    begin = ("BEGIN IMMEDIATE",)
    command = "sqlite3 -bail STORE < {}"
    enforces = (
        "Refuses a new memory row, or a change of text, unless the log has an admitted entry for "
        "that id. SQLite has no SHA-256, so it cannot tell whether the entry is for this text."
    )

    def migrate(self, lineage_from: datetime | None) -> str:
        script = super().migrate(lineage_from)
        if not any(map(self.target.missing, COLUMNS)):
            return script
        # Whatever refers to a table that is being copied must go on referring to its name.
        before = "PRAGMA foreign_keys = OFF;\n\nPRAGMA legacy_alter_table = ON;\n\n"
        after = "\nPRAGMA legacy_alter_table = OFF;\n"
        return script.replace(self.begin[0], before + self.begin[0], 1) + after

    def _extend(self, table: str) -> Iterator[str]:
        old, quote = self.target.mapped.namesakes[table], self.dialect.quote
        if unknown := old.columns.keys() - COLUMNS[table].keys():
            raise MemauditError(
                f"{table} has columns of its own ({len(unknown)}), which SQLite could not extend "
                "safely. Add the columns in docs/retrofit/migration.md by hand, and retrofit again."
            )
        lines = [
            f"{name} {self.added_type(table, name)}"
            + (f" DEFAULT ({old.defaults[name]})" if name in old.defaults else "")
            for name in (*old.columns, *self.target.missing(table))
        ]
        if old.primary_key:
            lines.append(f"UNIQUE ({', '.join(map(quote, old.primary_key))})")
        declared, names = ",\n  ".join(lines), ", ".join(COLUMNS[table])
        nulls = ", ".join(f"NULL AS {name}" for name in self.target.missing(table))
        yield comment(f"{table} is copied, row for row, to make room for new columns.") + (
            f"CREATE TABLE {table}_extended (\n  {declared}\n)"
        )
        yield comment("The join gives null for a column only while the table lacks it.") + (
            f"INSERT INTO {table}_extended (rowid, {names})\n"
            f"SELECT {table}.rowid, {names}\nFROM {table} NATURAL LEFT JOIN (SELECT {nulls})"
        )
        yield "CREATE TEMPORARY TABLE memaudit_check (ok CONSTRAINT copy_is_whole CHECK (ok))"
        yield (
            "INSERT INTO memaudit_check\n"
            f"SELECT (SELECT count(*) FROM {table}) = (SELECT count(*) FROM {table}_extended)\n"
            f"  AND NOT EXISTS (SELECT name FROM pragma_table_xinfo('{table}')\n"
            f"    EXCEPT SELECT name FROM pragma_table_xinfo('{table}_extended'))"
        )
        yield "DROP TABLE memaudit_check"
        yield f"DROP TABLE {table}"
        yield f"ALTER TABLE {table}_extended RENAME TO {table}"
        yield from map(_one_statement, old.attached.values())

    def _append_only(self) -> Iterator[str]:
        for table, may_go in self.guarded("OLD").items():
            refusal = APPEND_ONLY.format(table)
            yield from _refuse(f"{table}_no_update", f"BEFORE UPDATE ON {table}", None, refusal)
            when = may_go and f"({may_go}) IS NOT 1"
            yield from _refuse(f"{table}_no_delete", f"BEFORE DELETE ON {table}", when, refusal)
        # INSERT OR REPLACE deletes without firing a delete trigger.
        taken = {LOG: " WHERE write_id = NEW.write_id OR rowid = NEW.rowid", LINEAGE: ""}
        for table, where in taken.items():
            yield from _refuse(
                f"{table}_no_replace",
                f"BEFORE INSERT ON {table}",
                f"EXISTS (SELECT 1 FROM {table}{where})",
                APPEND_ONLY.format(table),
            )
        if self.is_older_log:
            tests = [f"NEW.{name} IS NOT NULL" for name in REQUIRED[LOG]]
            tests += log_checks(self.is_hash, "NEW.").values()
            when = "\n  OR ".join(f"NOT ({test})" for test in tests)
            refusal = f"the entry fails a check of {LOG}"
            yield from _refuse(f"{LOG}_checks", f"BEFORE INSERT ON {LOG}", when, refusal)

    def _instant(self, moment: datetime | None) -> str:
        if moment is None:
            return "strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '+0.001 seconds')"
        return f"'{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}'"

    def _is_old(self, instant: str) -> str:
        cutoff = f"julianday('now', '-{self.kept_seconds} seconds')"
        return f"{instant} LIKE '____-__-__%' AND julianday({instant}) < {cutoff}"

    def _has_id(self, memory_id: str) -> str:
        exact = super()._has_id(memory_id)
        if len(self.keys) > 1:
            return exact
        # This can use the key's index, whichever way the key is stored.
        forms = f"{memory_id}, CAST({memory_id} AS NUMERIC), CAST({memory_id} AS BLOB)"
        return f"{self.column('m', self.keys[0])} IN ({forms})\n    AND {exact}"

    def _as_id(self, value: str) -> str:
        return self.dialect.exact(value)

    def _key_is_generated(self) -> bool:
        table = self.target.memories
        is_rowid = [table.columns[name].upper() for name in table.primary_key] == ["INTEGER"]
        generated = {*table.defaults, *(table.primary_key if is_rowid else ())}
        return {key.name for key in self.keys} <= generated

    def _enforce(self) -> Iterator[str]:
        unlogged = (
            f"NOT EXISTS (SELECT 1 FROM {LOG}\n"
            f"  WHERE memory_id = {self.id_of('NEW')} AND decision = 'admit')"
        )
        watched = [*self.keys, *filter(None, [self.text_column])]
        changed = " OR ".join(
            f"{self.column('NEW', each)} IS NOT {self.column('OLD', each)} COLLATE BINARY"
            for each in watched
        )
        insert, update = _ENFORCERS
        yield _trigger(insert, f"AFTER INSERT ON {self.memories}", unlogged, NOT_LOGGED)
        when = f"({changed})\n  AND {unlogged}"
        yield _trigger(update, f"AFTER UPDATE ON {self.memories}", when, NOT_LOGGED)

    def _unenforce(self) -> Iterator[str]:
        return (f"DROP TRIGGER IF EXISTS {name}" for name in _ENFORCERS)


def _one_statement(sql: str) -> str:
    """SQLite ignores what follows the first statement in its schema. A client would run it."""
    ends = [n for n, each in enumerate(f"{sql};") if each == ";"]
    if next((n for n in ends if sqlite3.complete_statement(f"{sql};"[: n + 1])), None) != len(sql):
        raise MemauditError(
            "An index or trigger of the log is not one plain statement. Create it afresh."
        )
    return sql


def _refuse(name: str, event: str, when: str | None, refusal: str) -> Iterator[str]:
    yield f"DROP TRIGGER IF EXISTS {name}"
    yield _trigger(name, event, when, refusal)


def _trigger(name: str, event: str, when: str | None, refusal: str) -> str:
    condition = f"WHEN {when}\n" if when else ""
    return f"CREATE TRIGGER {name} {event}\n{condition}BEGIN SELECT RAISE(ABORT, '{refusal}'); END"
