"""SQL for whether a row `m` of the store is the person's. It mirrors `_theirs` in person.py.

Rows go by their owner, so one that was written or edited since the snapshot goes too, and one
that has since become someone else's stays.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import polars as pl

from memaudit.lineage.ownership import as_uuid, is_id
from memaudit.plans.erasure.person import STORED_WRITES, Person, their_write
from memaudit.plans.renderers.sql.content import Origin
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.catalog import KeyedTable, Role
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import mask_column

NEVER = "1 = 0"


def any_of(tests: Iterable[str]) -> str:
    kept = [test for test in tests if test != NEVER]
    return "(" + "\n  OR ".join(kept) + ")" if len(kept) > 1 else next(iter(kept), NEVER)


def all_of(*tests: str | None) -> str:
    return NEVER if NEVER in tests else " AND ".join(filter(None, tests))


@dataclass(frozen=True)
class Rows:
    snapshot: Snapshot
    person: Person
    dialect: Dialect

    def theirs(self, table: KeyedTable, linked: str, owner: Role = "user_id") -> str:
        """`linked` ties a row to them by something other than its owner."""
        person = self.person
        is_user = self._is(table, owner, person.user) if owner in table.keys else NEVER
        if person.tenant and "tenant_id" in table.keys:
            in_tenant = self._is(table, "tenant_id", person.tenant)
            in_no_other = any_of([in_tenant, self._is_blank(table, "tenant_id")])
        elif "tenant_id" in table.keys:  # In a tenant, the same id is somebody else.
            in_tenant, in_no_other = NEVER, self._is_blank(table, "tenant_id")
        else:
            in_tenant, in_no_other = NEVER, None
        is_no_others = owner in table.keys and any_of([is_user, self._is_blank(table, owner)])
        if not person.is_shared and owner in table.keys:
            by_link = all_of(self._is_blank(table, owner), linked)
            return all_of(any_of([is_user, by_link]), in_no_other)
        by_link = all_of(is_no_others or None, in_no_other, linked)
        return any_of([all_of(is_user, in_tenant), by_link])

    def linked(self, table: KeyedTable) -> str:
        """By a session, a memory's id, or what the snapshot has of the row."""
        tests = []
        if table.holds in ("events", "sessions"):
            tests.append(self.among(table, "session_id", self.ids(self.person.session_ids)))
        elif len(table.keys.get("memory_id", ())) == 1:
            tests.append(self.among(table, "memory_id", self.memory_ids(table)))
        if column := table.column("record"):
            query = f"SELECT extra FROM {self.person.residue} WHERE _place_of(locator) = $name"
            extras = self.snapshot.frame(query, name=table.name)["extra"].drop_nulls()
            values = {json.loads(extra).get(column) for extra in extras} - {None}
            tests.append(self.among(table, "record", sorted(map(str, values))))
        tests.append(self.among(table, "position", self.numbers(table, "row")))
        return any_of(tests)

    def numbers(self, table: KeyedTable, word: str) -> list[str]:
        """What follows `word` in the locators of their records in this table."""
        start = f"{table.name} {word} "
        query = f"SELECT DISTINCT locator FROM {self.person.records} WHERE prefix(locator, $start)"
        return sorted(self.snapshot.frame(query, start=start)["locator"].str.strip_prefix(start))

    def memory_ids(self, table: KeyedTable) -> list[str]:
        ids = self.ids(self.person.memory_ids)
        return [
            each.removeprefix(table.id_prefix) for each in ids if each.startswith(table.id_prefix)
        ]

    def ids(self, relation: str) -> list[str]:
        """One that holds a secret is left out, since a script would have to spell it."""
        ids = self.snapshot.frame(f"FROM {relation} ORDER BY 1").to_series()
        return ids.filter(mask_column(ids) == ids).to_list()

    def among(self, table: KeyedTable, role: Role, values: Sequence[str]) -> str:
        if role not in table.keys or not values:
            return NEVER
        return f"{self.value(table, role)} IN ({self.dialect.as_bytes(values)})"

    def value(self, table: KeyedTable, role: Role) -> str:
        origins = [
            Origin(each["column"], table.columns[each["column"]], each.get("path"))
            for each in table.keys[role]
        ]
        return self.dialect.content_of(origins)

    def _is(self, table: KeyedTable, role: Role, given: str) -> str:
        uuid = as_uuid(given)
        spellings = self.dialect.as_bytes(self._spellings(given, uuid))
        raw = f", {self.dialect.raw_bytes(uuid.bytes)}" if uuid else ""
        return f"{self.value(table, role)} IN ({spellings}{raw})"

    def _is_blank(self, table: KeyedTable, role: Role) -> str:
        return f"coalesce(length({self.value(table, role)}), 0) = 0"

    def _spellings(self, given: str, uuid: UUID | None) -> list[str]:
        if uuid is None:
            return [given]
        stored = self.snapshot.frame(f"FROM {self._owners} WHERE {is_id('id', given)}")["id"]
        usual = (str(uuid), uuid.hex, str(uuid).upper(), uuid.hex.upper())
        return sorted({*usual, *filter(str.isascii, stored)})

    @cached_property
    def _owners(self) -> str:
        person = self.person
        query = f"""
            SELECT DISTINCT unnest(ids) AS id FROM (
                SELECT [user_id, tenant_id] AS ids FROM {person.memories}
                UNION SELECT [user_id, tenant_id] FROM events
                UNION SELECT [user_id] FROM sessions
                UNION SELECT [subject_user_id, actor_user_id, tenant_id] FROM {STORED_WRITES}
                WHERE {their_write(person.memory_ids)} OR _is_user(actor_user_id))
            """
        return self.snapshot.keep(query, "spellings")

    def with_keys(self, memories: pl.DataFrame) -> str:
        """`memories` are of the table of the dialect's recipe."""
        dialect, keys = self.dialect, self.dialect.recipe.keys
        plain = memories.filter(
            pl.col("native_id").is_not_null(),
            mask_column(memories["memory_id"]) == pl.col("memory_id"),
        )
        if plain.is_empty():
            return NEVER
        parts = [pl.col("native_key").list.get(n) for n in range(len(keys))]
        values = [
            dialect.key(part.struct["type"], part.struct["value"], column)
            for part, column in zip(parts, keys, strict=True)
        ]
        rows = plain.select(pl.format("({})", pl.concat_str(values, separator=", "))).to_series()
        names = ", ".join(f"m.{dialect.quote(key.name)}" for key in keys)
        listed = ", ".join(rows.unique().sort())
        return f"({names}) IN ({'VALUES ' * dialect.has_values_lists}{listed})"
