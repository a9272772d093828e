"""Blanks a person's entries in a write log, past the triggers that keep it append-only.

An entry keeps its place, its time and its decision, so the log can still be checked for gaps.
"""

import json
import re
from collections.abc import Sequence

from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.catalog import KeyedTable, Role
from memaudit.snapshot.table_shape import Trigger
from memaudit.store.write_log import COLUMNS, ERASED_MARK, GUARD, LOG

_KEPT: tuple[Role, ...] = (
    *("write_id", "sequence", "written_at", "decision"),
    *("operation", "origin", "policy_version"),
)
_PERSONAL: tuple[Role, ...] = ("user_id", "actor_user_id", "session_id", "memory_id")
_HASHES: tuple[Role, ...] = ("source_sha256", "candidate_sha256", "stored_sha256")
_RANDOM_HEX = {"sqlite": "hex(randomblob(12))", "postgres": "md5(random()::text)"}
_DIGITS = "0" * 64


def is_gates_log(table: KeyedTable) -> bool:
    return table.path[-1] == LOG and COLUMNS[LOG].keys() <= table.columns.keys()


def can_blank(log: KeyedTable) -> bool:
    """It needs a column for the mark, and what is kept must lie apart from what is theirs."""
    has_own_columns = all(log.column(role) for role in _KEPT if role in log.keys)
    return (
        bool(log.column("rule_hits"))
        and has_own_columns
        and _kept(log).isdisjoint(
            each["column"] for role in _PERSONAL for each in log.keys.get(role, ())
        )
    )


def _kept(log: KeyedTable) -> set[str | None]:
    return {*map(log.column, _KEPT), *log.primary_key, "policy_sha256"}


def is_text(kind: str) -> bool:
    return bool(re.search(r"(?i)char|text|clob|string|^$", kind)) and not kind.endswith("[]")


def placeholder(dialect: Dialect, table: KeyedTable, column: str) -> str:
    """For a value that may not be null. One that can name nobody, such as a time, stays."""
    kind, name = table.columns[column].lower(), dialect.quote(column)
    if column in map(table.column, _HASHES):
        zeros = f"substr('{_DIGITS}', 1, length({name}))"
        return zeros if kind and is_text(kind) else dialect.raw_bytes(bytes(32))
    if is_text(kind):
        return f"'{ERASED_MARK}'"
    for pattern, value in {
        r"json|\[\]$": "'{}'",
        "uuid": "'00000000-0000-0000-0000-000000000000'",
        "blob|bytea|binary": dialect.raw_bytes(bytes(16)),
        "inet": "'0.0.0.0'",
        r"^\w*int(?!erval)|numeric|decimal": "0",
    }.items():
        if re.search(pattern, kind):
            return value
    return name


def emptied(dialect: Dialect, table: KeyedTable, column: str) -> str:
    return placeholder(dialect, table, column) if column in table.not_null else "NULL"


def unstamped(dialect: Dialect, log: KeyedTable) -> dict[str, str]:
    """MySQL may stamp an entry's time on any update that does not set it."""
    column = log.column("written_at")
    return {column: dialect.quote(column)} if column and column not in log.generated else {}


def blanked(dialect: Dialect, log: KeyedTable, plan_id: str, user: str) -> dict[str, str]:
    """The new value of each column."""
    kept = {*_kept(log), *log.generated}
    values = {name: emptied(dialect, log, name) for name in log.columns if name not in kept}
    # The log's checks want a memory for an admission, and a hash for a tool's result.
    for name in filter(None, (log.column("memory_id"), log.column("source_sha256"))):
        value = placeholder(dialect, log, name)
        values[name] = (
            f"CASE WHEN {dialect.quote(name)} IS NULL THEN {dialect.quote(name)} ELSE {value} END"
        )
    if hits := log.column("rule_hits"):
        marks = json.dumps([ERASED_MARK, f"plan:{plan_id}"])
        values[hits] = f"'{{{marks[1:-1]}}}'" if log.columns[hits].endswith("[]") else f"'{marks}'"
    # An application may choose a write's id, and build it from the user's.
    if (key := log.column("write_id")) and is_text(log.columns[key]):
        write_id, random = dialect.quote(key), _RANDOM_HEX.get(dialect.name, "md5(rand())")
        names_them = f"{dialect.position}(lower({write_id}), lower({dialect.literal(user)})) > 0"
        fresh = dialect.concat(f"'{ERASED_MARK}-'", f"substr({random}, 1, 24)")
        values[key] = f"CASE WHEN {names_them} THEN {fresh} ELSE {write_id} END"
    return values | unstamped(dialect, log)


def unguarded(dialect: Dialect, tables: Sequence[KeyedTable]) -> tuple[str, str]:
    """Statements before and after an UPDATE of `tables`. No other session can make one meanwhile.

    The triggers are those of migrate.sql, and are put back as it writes them.
    """
    if dialect.name == "postgres":
        triggers = [
            Trigger(name=f"{each.path[-1]}_no_change", table=each.path, events=["UPDATE"])
            for each in tables
        ]
        return dialect.pause(triggers, "")
    before = after = ""
    for table in (each.path[-1] for each in tables):
        guard, refusal = f"{table}_no_update", f"'{table} is append-only'"
        drop, on = f"DROP TRIGGER IF EXISTS {guard};\n", f"BEFORE UPDATE ON {table}"
        if dialect.name == "sqlite":
            before += drop
            after += f"CREATE TRIGGER {guard} {on}\nBEGIN SELECT RAISE(ABORT, {refusal}); END;\n"
            continue
        # MySQL commits at each trigger, so a stand-in refuses all but this session until the end.
        dismiss = f"DROP TRIGGER IF EXISTS {table}_erasing;\n"
        before += (
            f"{dismiss}CREATE TRIGGER {table}_erasing {on} FOR EACH ROW\n"
            f"INSERT INTO {GUARD} (refusal) SELECT {refusal} FROM DUAL "
            f"WHERE @memaudit_erasing IS NULL;\n{drop}SET @memaudit_erasing = 1;\n"
        )
        after += (
            f"CREATE TRIGGER {guard} {on} FOR EACH ROW\n"
            f"SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = {refusal};\n{dismiss}"
        )
    return before, after
