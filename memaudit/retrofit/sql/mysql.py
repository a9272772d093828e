"""MySQL, MariaDB and OceanBase, in the syntax that they share.

A trigger's body is one statement, so that no client needs a DELIMITER. One statement cannot both
test and SIGNAL, so a trigger refuses by inserting into a table whose own trigger signals.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import ClassVar

from memaudit.retrofit.sql.base import APPEND_ONLY, NOT_LOGGED, Scripts, comment
from memaudit.store.write_log import COLUMNS, GUARD, LOG, REQUIRED, Index, log_checks

_ENFORCERS = ("memory_insert_is_logged", "memory_update_is_logged")
_EXACT = "CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
_HERE = "table_schema = DATABASE() AND table_name = '{}'"


class MySQLScripts(Scripts):
    types: ClassVar = {
        "serial": "bigint NOT NULL AUTO_INCREMENT",
        "name": f"varchar(512) {_EXACT}",
        "text": "longtext CHARACTER SET utf8mb4",
        "integer": "bigint",
        "instant": "timestamp(6)",
        "sha256": "varbinary(32)",
        "json": "json",
        "bytes": "longblob",
    }
    table_options = " ENGINE = InnoDB"
    own_tables = (GUARD, *COLUMNS)  # The guard refers to the log.
    begin = (
        "SET NAMES utf8mb4",
        "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES', sql_safe_updates = 0",
        "START TRANSACTION",
    )
    command = "mysql DATABASE < {}"
    enforces = (
        "Refuses a new memory row, or a change of text, unless the log already has an admitted "
        "entry for that id and, where the text is a plain column, for that very text."
    )

    def revision(self, lineage_from: datetime | None) -> list[str]:
        in_utc = "SET @memaudit_zone = @@session.time_zone, time_zone = '+00:00'"
        return [in_utc, *self.upgrade(lineage_from), "SET time_zone = @memaudit_zone"]

    def _extend(self, table: str) -> Iterator[str]:
        old = self.target.mapped.namesakes[table]
        missing = self.target.missing(table)
        changes = [f"ADD COLUMN {name} {self.added_type(table, name)}" for name in missing]
        if table == LOG:
            kept = {*REQUIRED[LOG], *old.primary_key, *old.defaults}
            for name in [name for name in old.columns if name in COLUMNS[LOG].keys() - kept]:
                collate = f" COLLATE {old.collations[name]}" if name in old.collations else ""
                changes.append(f"MODIFY {name} {old.columns[name]}{collate} NULL")
        yield from _if_missing(
            f"{table} was there before. Its rows stay as they are.",
            f"information_schema.columns\n  WHERE {_HERE.format(table)} "
            f"AND column_name = '{missing[0]}'",
            f"ALTER TABLE {table}\n    " + ",\n    ".join(changes),
        )

    def _index(self, index: Index) -> Iterator[str]:
        old = self.target.existing(index.table)
        parts = [name + _prefix(old.columns.get(name, "") if old else "") for name in index.columns]
        yield from _if_missing(
            f"The index {index.name}, unless it is there.",
            f"information_schema.statistics\n  WHERE {_HERE.format(index.table)} "
            f"AND index_name = '{index.name}'",
            f"CREATE INDEX {index.name} ON {index.table} ({', '.join(parts)})",
        )

    def _append_only(self) -> Iterator[str]:
        why = "Always empty: a trigger refuses a statement by inserting here."
        columns = "refusal varchar(128),\n  write_id " + self.types["name"]
        if not self.is_older_log:
            why += " A table that a foreign key refers to cannot be truncated."
            columns += f",\n  FOREIGN KEY (write_id) REFERENCES {LOG} (write_id)"
        yield comment(why) + (
            f"CREATE TABLE IF NOT EXISTS {GUARD} (\n  {columns}\n){self.table_options}"
        )
        yield self._probe(f"refusal, write_id FROM {GUARD} WHERE 1 = 0")
        yield f"DROP TRIGGER IF EXISTS {GUARD}_refuses"
        yield (
            f"CREATE TRIGGER {GUARD}_refuses BEFORE INSERT ON {GUARD} FOR EACH ROW\n"
            "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = NEW.refusal"
        )
        for table, may_go in self.guarded("OLD").items():
            refusal = APPEND_ONLY.format(table)
            yield from _refuse(f"{table}_no_update", f"BEFORE UPDATE ON {table}", None, refusal)
            when = may_go and f"({may_go}) IS NOT TRUE"
            yield from _refuse(f"{table}_no_delete", f"BEFORE DELETE ON {table}", when, refusal)
        # An older log's rows may fail a CHECK, and MySQL before 8.0.16 ignores one.
        tests = log_checks(self.is_hash, "NEW.").values()
        when = "\n  OR ".join(f"NOT ({test})" for test in tests)
        refusal = f"the entry fails a check of {LOG}"
        yield from _refuse(f"{LOG}_checks", f"BEFORE INSERT ON {LOG}", when, refusal)

    def _instant(self, moment: datetime | None) -> str:
        if moment is None:
            return f"utc_timestamp(6) + INTERVAL {self._rounding_microseconds(0)} MICROSECOND"
        return f"'{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}'"

    def _is_old(self, instant: str) -> str:
        return f"{instant} < utc_timestamp(6) - INTERVAL {self.kept_seconds} SECOND"

    def _has_id(self, memory_id: str) -> str:
        exact = f"{self.dialect.exact(self.id_of('m'))} = {self.dialect.exact(memory_id)}"
        if len(self.keys) > 1:
            return exact
        # The first test can use the key's index.
        [key] = self.keys
        if collation := self.target.memories.collations.get(key.name):
            wanted = f"CONVERT({memory_id} USING {collation.partition('_')[0]}) COLLATE {collation}"
        elif "int" in key.type:
            is_number = f"{memory_id} REGEXP '^-?[0-9]{{1,20}}$'"
            wanted = f"CAST(IF({is_number}, {memory_id}, NULL) AS DECIMAL(20))"
        else:
            return exact
        return f"{self.column('m', key)} = {wanted}\n    AND {exact}"

    def _as_id(self, value: str) -> str:
        return f"CONVERT({value} USING utf8mb4)"

    def _key_is_generated(self) -> bool:
        defaults = self.target.memories.defaults
        return any(re.search(r"auto_increment|\(", defaults.get(key.name, "")) for key in self.keys)

    def _enforce(self) -> Iterator[str]:
        log = self.target.existing(LOG)
        collation = log.collations.get("memory_id", "utf8mb4_bin") if log else "utf8mb4_bin"
        new_id, exact = self.id_of("NEW"), self.dialect.exact
        tests = [
            f"w.memory_id = CONVERT({new_id} USING {collation.partition('_')[0]}) "
            f"COLLATE {collation}",
            f"{exact('w.memory_id')} = {exact(new_id)}",
            "w.decision = 'admit'",
        ]
        if text := self.text_column:
            new = self.column("NEW", text)
            tests.append(f"({new} IS NULL OR w.stored_sha256 = unhex(sha2({exact(new)}, 256)))")
        where = "\n    AND ".join(tests)
        unlogged = f"NOT EXISTS (SELECT 1 FROM {LOG} AS w\n  WHERE {where})"
        same = " AND ".join(
            f"{exact(self.column('NEW', each))} <=> {exact(self.column('OLD', each))}"
            for each in (*self.keys, *filter(None, [text]))
        )
        insert, update = _ENFORCERS
        yield _trigger(insert, f"BEFORE INSERT ON {self.memories}", unlogged, NOT_LOGGED)
        when = f"NOT ({same})\n  AND {unlogged}"
        yield _trigger(update, f"BEFORE UPDATE ON {self.memories}", when, NOT_LOGGED)

    def _unenforce(self) -> Iterator[str]:
        return (f"DROP TRIGGER IF EXISTS {name}" for name in _ENFORCERS)


def _prefix(declared: str) -> str:
    """Only the start of a text or a blob can be indexed."""
    return "(32)" if "blob" in declared else "(191)" if "text" in declared else ""


def _if_missing(why: str, found_in: str, statement: str) -> Iterator[str]:
    """MySQL has no IF NOT EXISTS for a column or an index."""
    quoted = statement.replace("'", "''")
    yield comment(why) + (
        f"SET @memaudit_step = IF((SELECT count(*) FROM {found_in}) > 0,\n"
        f"  'SET @memaudit_step = NULL',\n  '{quoted}')"
    )
    yield "PREPARE memaudit_step FROM @memaudit_step"
    yield "EXECUTE memaudit_step"


def _refuse(name: str, event: str, when: str | None, refusal: str) -> Iterator[str]:
    yield f"DROP TRIGGER IF EXISTS {name}"
    yield _trigger(name, event, when, refusal)


def _trigger(name: str, event: str, when: str | None, refusal: str) -> str:
    body = f"SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = '{refusal}'"
    if when:
        body = f"INSERT INTO {GUARD} (refusal) SELECT '{refusal}' FROM DUAL\nWHERE {when}"
    return f"CREATE TRIGGER {name} {event} FOR EACH ROW\n{body}"
