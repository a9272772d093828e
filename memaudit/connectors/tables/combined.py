"""Several databases and exports, seen as one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import polars as pl
import pyarrow as pa

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.drivers.exports import Export


class Combined(Database):
    """A name that two parts share gets the file's name in front, as in `old.db:notes`.

    With `unclaimed`, it lacks the tables that a connector or a conversation reader has claimed.
    """

    driver = "combined"

    def __init__(self, parts: Sequence[Database], *, unclaimed: bool = False) -> None:
        self.parts = parts
        self.location = ", ".join(part.location for part in parts)
        self.tables = {}
        self._sources: dict[str, tuple[Database, Table]] = {}
        shown = {part: part.unclaimed() if unclaimed else part.tables for part in parts}
        uses = Counter(name for part in parts for name in shown[part])
        files = Counter(PurePath(part.location).name for part in parts)
        for part in parts:
            file = PurePath(part.location).name
            label = file if files[file] == 1 else part.location
            for name, table in shown[part].items():
                unique = name if uses[name] == 1 else f"{label}:{name}"
                self.tables[unique] = (
                    table if unique == name else replace(table, name=unique, path=(unique,))
                )
                self._sources[unique] = part, table

    def source(self, table: Table) -> tuple[Database, Table]:
        return self._sources[table.name]

    def part(self, table: Table) -> Database:
        return self.source(table)[0]

    def hold(self, tables: Sequence[Table]) -> None:
        for part in self.parts:
            part.hold([own for owner, own in map(self.source, tables) if owner is part])

    def mark_opened(self, table: Table) -> None:
        part, own = self.source(table)
        part.mark_opened(own)

    def note_keys(self, table: Table | None, holds: str, **keys: Any) -> None:
        if table:
            part, own = self.source(table)
            part.note_keys(own, holds, name=table.name, **keys)

    def count(self, table: Table) -> int | None:
        part, own = self.source(table)
        return part.count(own)

    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        part, own = self.source(table)
        return part.read(own, columns, typed)

    def sample(self, table: Table, column: str, rows: int) -> pl.Series:
        """The first values of a column."""
        part, own = self.source(table)
        if isinstance(part, Export):
            return pl.DataFrame(part.head(own, rows))[column].cast(pl.Binary)
        found = pl.Series(dtype=pl.Binary)
        batches: Any = part.read(own, [column])
        with closing(batches):
            for batch in batches:
                found.append(pl.Series(batch[column].slice(0, rows - len(found))))
                # A server's transaction does not survive a result that is dropped half way.
                if len(found) == rows and part.driver == "sqlite":
                    break
        return found

    def close(self) -> None:
        """The parts are closed by whoever opened them."""
