"""The dialect-neutral DDL. A blank line follows each statement, and none is inside one."""

import json
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from typing import ClassVar

from memaudit.plans.renderers.sql.dialects import DIALECTS
from memaudit.policy.schema.retention import GRACE_DAYS, kept_days, why_too_short
from memaudit.retrofit.target import SIGNS, Target
from memaudit.snapshot.manifest import Column
from memaudit.store.write_log import (
    BY_WRITE,
    COLUMNS,
    DERIVATIONS,
    FORMAT,
    INDEXES,
    KEYS,
    LINEAGE,
    LOG,
    PAYLOADS,
    PURPOSES,
    QUARANTINE,
    REQUIRED,
    Index,
    Kind,
    log_checks,
)

APPEND_ONLY = "{} is append-only"
NOT_LOGGED = f"this write to a memory has no admitted entry in {LOG}"
_PLAIN_TEXT = r"(?i)\w*text|(?:varchar|character varying)(?:\(\d+\))?|"
# A database and a snapshot spell a key of any other type differently.
_SPELLED_ALIKE = re.compile(
    r"(?i)text|char|clob|uuid|string|^(tiny|small|medium|big)?int(?!erv)|^$"
)


def comment(text: str) -> str:
    return textwrap.fill(text, 96, initial_indent="-- ", subsequent_indent="-- ") + "\n"


def can_spell_ids(keys: Sequence[Column]) -> bool:
    return bool(keys) and all(_SPELLED_ALIKE.search(key.type) for key in keys)


def beside_file(dialect: str | None) -> str:
    return f"migrate-{dialect}.sql"


class Scripts(ABC):
    """Nothing that comes from the store is ever put in a comment."""

    types: ClassVar[dict[Kind, str]]
    is_hash: ClassVar[str] = "octet_length({}) = 32"
    own_tables: ClassVar[tuple[str, ...]] = tuple(COLUMNS)
    table_options: ClassVar[str] = ""
    begin: ClassVar[tuple[str, ...]]
    command: ClassVar[str]
    enforces: ClassVar[str]

    def __init__(self, target: Target, ttl_days: float | None) -> None:
        self.target, self.ttl_days = target, ttl_days
        self.dialect = DIALECTS[target.recipe.dialect](target.recipe)
        self.memories = self.dialect.table(target.recipe.table)
        self.keys = target.recipe.keys
        self.kept_days = kept_days(ttl_days)
        self.kept_seconds = round(self.kept_days * 86_400)
        self.can_spell_ids = can_spell_ids(self.keys)

    def migrate(self, lineage_from: datetime | None) -> str:
        about = "Adds a write log. It changes no existing row, and is safe to run twice."
        if reason := self.why_no_enforcement():
            about += f" There is no enforce.sql: {reason}."
        return self._script(
            "migrate.sql" if self.keys else beside_file(self.target.recipe.dialect),
            about,
            self.upgrade(lineage_from),
        )

    def upgrade(self, lineage_from: datetime | None) -> list[str]:
        steps = [step for table in COLUMNS for step in self._table(table)]
        indexes = [*INDEXES, *([BY_WRITE] if self.is_older_log else [])]
        steps += [step for index in indexes for step in self._index(index)]
        return [*steps, *self._append_only(), self._boundary(lineage_from)]

    def revision(self, lineage_from: datetime | None) -> list[str]:
        """The upgrade, for a tool that owns the transaction and goes on using the session."""
        return self.upgrade(lineage_from)

    def downgrade(self) -> list[str]:
        drops = [f"DROP TABLE IF EXISTS {self.name(table)}" for table in self.own_tables]
        return [*self._unenforce(), *drops]

    def grants(self) -> str | None:
        return None

    def enforce(self) -> str:
        about = (
            f"Optional. {self.enforces} Run it once every writer uses the recorder. "
            "Run unenforce.sql before rolling back a plan that was made with --delete."
        )
        return self._script("enforce.sql", about, [*self._unenforce(), *self._enforce()])

    def unenforce(self) -> str:
        return self._script("unenforce.sql", "Undoes enforce.sql.", self._unenforce())

    def retention(self) -> str:
        log, derivations, payloads = map(self.name, (LOG, DERIVATIONS, PAYLOADS))
        ttl = f"{self.kept_days - GRACE_DAYS:g} days"
        about = (
            f"Drops log entries after {self.kept_days:g} days: a memory TTL of {ttl}"
            f"{' (assumed, since none was given)' if self.ttl_days is None else ''} plus "
            f"{GRACE_DAYS}. An entry stays while its memory is in the table, live or revoked, "
            "while another memory derives from it, and while it waits in quarantine. "
            "The log's own guard holds the same period, so edit neither: retrofit again."
        )
        if not self.can_spell_ids:
            about += " SQL cannot match this table's key, so every entry that names a memory stays."
        if warning := why_too_short(self.ttl_days):
            about += f" Warning: {warning}"
        steps = [
            f"DELETE FROM {log}\nWHERE {self.is_expired(LOG)}",
            comment("Derivations whose child has left the log and the table, and has no child.")
            + f"DELETE FROM {derivations}\n"
            f"WHERE NOT EXISTS (SELECT 1 FROM {log} AS w "
            f"WHERE w.memory_id = {DERIVATIONS}.child_id)\n"
            f"  AND {self._is_gone(f'{DERIVATIONS}.child_id')}\n"
            f"  AND NOT EXISTS (SELECT 1 FROM (SELECT DISTINCT parent_id FROM {derivations}) AS p\n"
            f"    WHERE p.parent_id = {DERIVATIONS}.child_id)",
            comment("Sources that no entry refers to. A hash spelled in hex would not match.")
            + f"DELETE FROM {payloads}\n"
            f"WHERE NOT EXISTS (SELECT 1 FROM {log} AS w "
            f"WHERE w.source_sha256 = {PAYLOADS}.source_sha256)\n"
            f"  AND ({self.is_hash.format(f'{PAYLOADS}.source_sha256')})\n"
            f"  AND NOT EXISTS (SELECT 1 FROM {log} AS w\n"
            f"    WHERE NOT ({self.is_hash.format('w.source_sha256')}))",
        ]
        return self._script("retention.sql", about, [*self._lock_out_writers(), *steps])

    def why_no_enforcement(self) -> str | None:
        if not self.keys:
            return "the memories are in another store"
        if not self.can_spell_ids:
            return "SQL cannot spell a key of this type as the log does"
        if self.target.memories.is_view:
            return "the memories are not in an ordinary table"
        if self._key_is_generated():
            return "the database makes the key, and cannot put off the check until it is logged"
        return None

    def name(self, name: str) -> str:
        """One of the migration's own tables or functions."""
        return name

    @property
    def is_older_log(self) -> bool:
        log = self.target.existing(LOG)
        return log is not None and log.primary_key != [KEYS[LOG]]

    def guarded(self, row: str) -> dict[str, str | None]:
        """The append-only tables, each with the test by which a `row` may be deleted."""
        tables = {LOG: self.is_expired(row), LINEAGE: None}
        family = self.target.recipe.relations
        # Where derivations hang from memories by a foreign key, they must be able to go with them.
        if not family or all(each.table[-1] != DERIVATIONS for each in family.family()):
            tables[DERIVATIONS] = (
                f"NOT EXISTS (SELECT 1 FROM {self.name(LOG)} AS w "
                f"WHERE w.memory_id = {row}.child_id)"
            )
        return tables

    def is_expired(self, entry: str) -> str:
        return (
            f"{self._is_old(f'{entry}.admitted_at')}\n"
            f"  AND {self._is_gone(f'{entry}.memory_id')}\n"
            f"  AND NOT EXISTS (SELECT 1 FROM {self.name(DERIVATIONS)} AS d "
            f"WHERE d.parent_id = {entry}.memory_id)\n"
            f"  AND NOT EXISTS (SELECT 1 FROM {self.name(QUARANTINE)} AS q "
            f"WHERE q.write_id = {entry}.write_id)"
        )

    def _is_gone(self, memory_id: str) -> str:
        if not self.can_spell_ids:
            return f"{memory_id} IS NULL"
        return f"NOT EXISTS (SELECT 1 FROM {self.memories} AS m WHERE {self._has_id(memory_id)})"

    def _has_id(self, memory_id: str) -> str:
        return f"{self.id_of('m')} = {memory_id}"

    def id_of(self, row: str) -> str:
        """A memory's id, as the snapshot and the log spell it."""
        parts = [self._as_id(self.column(row, key)) for key in self.keys]
        if len(parts) == 1:
            return parts[0]
        escaped = [f"replace(replace({part}, '%', '%25'), '/', '%2F')" for part in parts]
        concat = self.dialect.concat
        joined = reduce(lambda first, second: concat(concat(first, "'/'"), second), escaped)
        return f"({joined})"

    def _as_id(self, value: str) -> str:
        return self.dialect.as_text(value)

    def column(self, row: str, column: Column) -> str:
        return f"{row}.{self.dialect.quote(column.name)}"

    @property
    def text_column(self) -> Column | None:
        """The memory's text, if it is a whole column that the database keeps as it was given."""
        column = self.target.recipe.columns.get("text")
        return column if column and re.fullmatch(_PLAIN_TEXT, column.type) else None

    def _table(self, table: str) -> Iterator[str]:
        yield comment(PURPOSES[table]) + self._create(table)
        yield (
            comment("Stops here if the name belongs to some other table.")
            + self._probe(f"{', '.join(SIGNS[table])} FROM {self.name(table)} WHERE 1 = 0")
        )
        if self.target.missing(table):
            yield from self._extend(table)

    def _probe(self, selection: str) -> str:
        return f"SELECT {selection}"

    def _create(self, table: str) -> str:
        lines = [
            f"{name} {self.types[kind]}"
            + (" NOT NULL" if name in REQUIRED[table] else "")
            + (" PRIMARY KEY" if KEYS.get(table) == name else "")
            for name, kind in COLUMNS[table].items()
        ]
        if table == LOG:
            lines.append(f"CONSTRAINT {LOG}_write_id UNIQUE (write_id)")
            checks = log_checks(self.is_hash).items()
            lines += [f"CONSTRAINT log_{name} CHECK ({test})" for name, test in checks]
        listed = ",\n  ".join(lines)
        return f"CREATE TABLE IF NOT EXISTS {self.name(table)} (\n  {listed}\n){self.table_options}"

    def added_type(self, table: str, column: str) -> str:
        """Numbering the entries of an older log would put them in an order that nobody recorded."""
        kind = COLUMNS[table][column]
        return self.types["integer" if kind == "serial" else kind]

    def _index(self, index: Index) -> Iterator[str]:
        where = f"\n  WHERE {index.columns[0]} IS NOT NULL" if index.partial else ""
        yield (
            f"CREATE INDEX IF NOT EXISTS {index.name}\n"
            f"  ON {self.name(index.table)} ({', '.join(index.columns)}){where}"
        )

    def _boundary(self, lineage_from: datetime | None) -> str:
        lineage, owner = self.name(LINEAGE), self._readable_literal(self.target.recipe.table[-1])
        key = self._readable_literal(json.dumps([each.name for each in self.keys]))
        why = "The boundary, recorded once."
        if lineage_from is None:
            why += " The margin keeps a row whose time was rounded up on the earlier side."
        return comment(why) + (
            f"INSERT INTO {lineage} (format, lineage_from, memory_table, memory_key)\n"
            f"SELECT {FORMAT}, {self._instant(lineage_from)},\n  {owner}, {key}\n"
            f"FROM (SELECT 1) AS once WHERE NOT EXISTS (SELECT 1 FROM {lineage})"
        )

    def _readable_literal(self, text: str) -> str:
        """A plain string literal, where no quoting mode could read it another way."""
        return (
            f"'{text}'"
            if re.fullmatch(r'[\w ,"[\]]*', text, re.ASCII)
            else self.dialect.literal(text)
        )

    def _rounding_microseconds(self, usual_digits: int) -> int:
        """By how much a server may round the time of a memory's creation up, and one more."""
        declared = self.target.type_of("created_at")
        if not (found := re.match(r"(?:timestamp|datetime)(?:\((\d)\))?", declared)):
            return 1
        return int(10 ** (6 - int(found[1] or usual_digits))) // 2 + 1

    def _script(self, file: str, about: str, steps: Iterable[str]) -> str:
        heading = f"{comment(about)}--\n--   {self.command.format(file)}\n\n"
        return heading + "\n".join(f"{step};\n" for step in (*self.begin, *steps, "COMMIT"))

    def _lock_out_writers(self) -> Iterable[str]:
        """So that no source is dropped while a write that refers to it is under way."""
        return ()

    @abstractmethod
    def _extend(self, table: str) -> Iterator[str]:
        """Adds the columns that an existing table lacks."""

    @abstractmethod
    def _append_only(self) -> Iterator[str]: ...

    @abstractmethod
    def _instant(self, moment: datetime | None) -> str:
        """`moment`, or else just after the one at which the statement runs."""

    @abstractmethod
    def _is_old(self, instant: str) -> str: ...

    @abstractmethod
    def _key_is_generated(self) -> bool:
        """Whether a memory row may have to be inserted before its entry can be."""

    @abstractmethod
    def _enforce(self) -> Iterator[str]: ...

    @abstractmethod
    def _unenforce(self) -> Iterator[str]: ...
