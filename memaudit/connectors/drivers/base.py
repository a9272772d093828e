"""What every driver offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import cast

import polars as pl
import pyarrow as pa

from memaudit.snapshot.catalog import KeyedTable, Role
from memaudit.snapshot.manifest import HashedFile
from memaudit.snapshot.mapped import Details
from memaudit.snapshot.table_shape import ForeignKey, Traits
from memaudit.store.mapping import Origin

MAX_RECORD_BYTES = 16 * 2**20
# Of a larger record only short values are read, so that the problem can name its key.
MAX_KEY_BYTES = 4096
TOO_LARGE = "the record is larger than 16 MiB"

# Columns that a driver adds to a batch. No real column can collide: their names start with U+0001.
POSITION = "\x01position"
FAULT = "\x01fault"

_PLAN_TABLE = re.compile(r"memaudit_[0-9a-f]{16}_(?:backup|ledger)\w*")


def type_column(column: str) -> str:
    return f"\x01type:{column}"


@dataclass(frozen=True)
class Table:
    """`name` is what a mapping calls it; `path` is what SQL does, schema included."""

    name: str
    path: tuple[str, ...]
    columns: dict[str, str]
    primary_key: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()
    invisible: tuple[str, ...] = ()
    details: Details = field(default_factory=Details, compare=False)


@dataclass
class TableUse:
    """The names of a database's tables, by what the connectors have done with them so far."""

    claimed: set[str] = field(default_factory=set)
    conversations: set[str] = field(default_factory=set)
    probed: set[str] = field(default_factory=set)
    opened: set[str] = field(default_factory=set)
    keyed: dict[str, KeyedTable] = field(default_factory=dict)
    # For a table with no column for them: the `user_id` and `tenant_id` of each row of a batch.
    owner_guesses: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = field(default_factory=dict)


class Database(ABC):
    """One consistent, read-only view of a store's tables."""

    driver: str
    dialect: str | None = None
    encoding = "utf-8"
    location: str
    tables: dict[str, Table]
    plan_tables: Mapping[str, Table] = MappingProxyType({})

    @cached_property
    def use(self) -> TableUse:
        return TableUse()

    def unclaimed(self) -> dict[str, Table]:
        taken = self.use.claimed | self.use.conversations
        return {name: table for name, table in self.tables.items() if name not in taken}

    def mark_opened(self, table: Table) -> None:
        self.use.opened.add(table.name)

    def note_keys(
        self,
        table: Table | None,
        holds: str,
        *,
        name: str | None = None,
        blank: Mapping[str, int | None] | None = None,
        id_prefix: str = "",
        **keys: str | Sequence[Origin] | None,
    ) -> None:
        """Say by which columns an erasure finds a person's rows. Those it lacks are passed over.

        `keys` are named by `catalog.Role`. Note a table before one that it refers to.
        """
        # A virtual table counts as a view.
        if table is None or (table.details.is_view and holds != "full_text"):
            return
        given = {
            role: [Origin(column=own)] if isinstance(own, str) else own
            for role, own in keys.items()
            if own
        }
        self.use.keyed[table.name] = KeyedTable(
            name=name or table.name,
            path=list(table.path),
            holds=holds,
            columns=table.columns,
            primary_key=list(table.primary_key),
            not_null=table.details.not_null,
            generated=list(table.generated),
            keys={
                cast(Role, role): [each.model_dump(exclude_none=True) for each in own]
                for role, own in given.items()
                if all(each.column in table.columns for each in own)
            },
            blank={name: value for name, value in (blank or {}).items() if name in table.columns},
            id_prefix=id_prefix,
        )

    def files(self) -> list[HashedFile]:
        """The store's own files, as they were when read."""
        return []

    def foreign_keys(self) -> list[ForeignKey]:
        return []

    def traits(self, table: Table) -> Traits:
        return Traits()

    def hidden_rowid(self, table: Table) -> str | None:
        """The name of a row number that no column holds, but a search index may refer to."""
        return None

    def _adopt(self, tables: dict[str, Table]) -> None:
        """A plan's backup looks like a memory table, and must never be read as one."""
        self.plan_tables = {
            name: each for name, each in tables.items() if _PLAN_TABLE.fullmatch(each.path[-1])
        }
        self.tables = {name: each for name, each in tables.items() if name not in self.plan_tables}

    def hold(self, tables: Sequence[Table]) -> None:  # noqa: B027
        """Called with every table that a connector will read, before the first of them is."""

    @abstractmethod
    def count(self, table: Table) -> int | None:
        """How many rows `read` must yield, if that can be known beforehand."""

    @abstractmethod
    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        """Every row, with each of `columns` as binary: text as UTF-8, numbers as their digits.

        Batches also carry POSITION (int64), and for each of `typed` a `type_column` that says
        `integer`, `real`, `text` or `blob`. They may carry FAULT: why a row could not be read.
        """

    @abstractmethod
    def close(self) -> None: ...
