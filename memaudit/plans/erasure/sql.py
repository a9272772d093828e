"""The SQL that takes a person out of one database, in one transaction."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from memaudit.plans.erasure import write_log
from memaudit.plans.erasure.person import Person
from memaudit.plans.erasure.rows import NEVER, Rows, all_of, any_of
from memaudit.plans.models import Method
from memaudit.plans.renderers.base import Rendered
from memaudit.plans.renderers.sql.dialects import DIALECTS
from memaudit.snapshot.catalog import Catalog, KeyedTable, Role
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.recipes import SqlRecipe
from memaudit.snapshot.table_shape import TableShape
from memaudit.store.write_log import DERIVATIONS, ERASED_MARK
from memaudit.text.wording import listed

_SAYS = {
    "revoke.sql": "Erases one person. There is no rollback. Safe to run twice. The SELECT at the "
    "end counts what is left.",
    "status.sql": "Counts the rows that revoke.sql would change. Changes nothing.",
}
# Freed pages are zeroed, and the write-ahead log is emptied.
_SQLITE = ("PRAGMA secure_delete = ON;\n", "PRAGMA wal_checkpoint(TRUNCATE);\n")
_BACKUP = re.compile(r"(.*_backup\d*)_\d+")


class Change(NamedTuple):
    """Deletes the rows `m` that pass `where`, or gives them `values`."""

    path: list[str]
    where: str
    values: Mapping[str, str] | None = None


class Database:
    """`memories` are the person's, and `recipes` those of its memory tables, by container."""

    def __init__(
        self,
        snapshot: Snapshot,
        person: Person,
        catalog: Catalog,
        recipes: Mapping[str, SqlRecipe],
        plan_id: str,
    ) -> None:
        self._snapshot, self._person, self._plan_id = snapshot, person, plan_id
        self._catalog, self._recipes = catalog, recipes
        whole = SqlRecipe(**catalog.model_dump(include={"dialect", "encoding", "location"}))
        path = next((each.path for each in catalog.tables), [""])
        self._dialect = DIALECTS[catalog.dialect](whole.model_copy(update={"table": path}))
        self._rows = Rows(snapshot, person, self._dialect)
        self._shapes = [each.relations for each in recipes.values() if each.relations]
        self._gates_log = next(filter(write_log.is_gates_log, self._holding("writes")), None)
        self._is_memory = {each.name: self._memory_test(each) for each in self._holding("memories")}
        self._changes = [each for each in self._all_changes() if each.where != NEVER]

    def reached(self) -> list[KeyedTable]:
        paths = [each.path for each in self._changes]
        return [table for table in self._catalog.tables if table.path in paths]

    def render(self) -> Iterator[Rendered]:
        if not self._changes:
            return
        dialect = self._dialect
        deleted, blanked = (
            listed(dict.fromkeys(c.path[-1] for c in self._changes if bool(c.values) == updates))
            for updates in (False, True)
        )
        does = [f"Deletes their rows from {deleted}."] * (deleted != "none")
        does += [f"Blanks what is theirs in {blanked}."] * (blanked != "none")
        method = Method(
            does=" ".join(does),
            rows=sum(len(self._memories(container)) for container in self._recipes),
            store=self._catalog.location,
            check=dialect.command("{plan}/status.sql"),
            apply=dialect.command("{plan}/revoke.sql"),
            warnings=list(self._warnings()),
        )
        texts = {"revoke.sql": self._script(), "status.sql": self._status()}
        files = {
            name: f"-- memaudit plan {self._plan_id}.\n-- {_SAYS[name]}\n{dialect.settings}\n{text}"
            for name, text in texts.items()
        }
        yield Rendered(method, files, dialect.name)

    def _holding(self, *kinds: str) -> list[KeyedTable]:
        return [table for table in self._catalog.tables if table.holds in kinds]

    def _memories(self, container: str) -> pl.DataFrame:
        query = f"SELECT memory_id, native_id, native_key, user_id FROM {self._person.memories}"
        return self._snapshot.frame(f"{query} WHERE container = $name", name=container)

    def _memory_test(self, table: KeyedTable) -> str:
        for container, recipe in self._recipes.items():
            if recipe.table == table.path:
                rows = Rows(self._snapshot, self._person, DIALECTS[self._dialect.name](recipe))
                memories = self._memories(container)
                is_plain = "tenant_id" in table.keys or not self._person.is_shared
                if "user_id" in table.keys and is_plain:
                    # A number may be given out again, so a row that has an owner goes by that.
                    is_number = pl.col("native_key").list.first().struct["type"] == "integer"
                    memories = memories.remove(is_number & pl.col("user_id").is_not_null())
                return rows.theirs(table, rows.with_keys(memories))
        return self._rows.theirs(table, NEVER)

    def _theirs(self, table: KeyedTable) -> str:
        return self._rows.theirs(table, all_of(self._rows.linked(table), self._not_reused(table)))

    def _not_reused(self, table: KeyedTable) -> str | None:
        """A database may have given an erased memory's number to somebody else's."""
        tests = [
            f"{self._rows.value(table, 'memory_id')} NOT IN (\n"
            f"    SELECT {self._rows.value(each, 'memory_id')} FROM {self._from(each)}\n"
            f"    WHERE {self._rows.among(each, 'memory_id', self._rows.memory_ids(each))}\n"
            f"      AND ({self._is_memory[each.name]}) IS NOT TRUE)"
            for each in self._holding("memories")
            if each.column("memory_id") and table.column("memory_id")
        ]
        return " AND ".join(tests) or None

    def _from(self, table: KeyedTable | TableShape) -> str:
        path = table.path if isinstance(table, KeyedTable) else table.table
        return f"{self._dialect.table(path)} AS m"

    def _all_changes(self) -> Iterator[Change]:
        """What is found through the log goes before the log, and a child before its parent."""
        yield from map(self._payloads, self._holding("payloads"))
        yield from map(self._quarantine, self._holding("quarantine"))
        for table in self._holding("memories"):
            for shape in (each for each in self._shapes if each.table == table.path):
                yield from self._children(shape, self._is_memory[table.name])
            yield Change(table.path, self._is_memory[table.name])
        # After the memories, so that what a trigger logs of their deletion goes too.
        for table in self._holding("writes"):
            yield from self._history(table)
        for table in self._holding("derivations"):
            yield from self._derivations(table)
        for table in self._holding("full_text", "residue", "events"):
            values = {name: "NULL" if v is None else str(v) for name, v in table.blank.items()}
            is_left = values and any_of(
                f"m.{self._dialect.quote(name)} IS NOT NULL"
                for name, value in table.blank.items()
                if value is None
            )
            yield Change(table.path, all_of(self._theirs(table), is_left or None), values or None)
        yield from map(self._sessions, self._holding("sessions"))
        yield from map(self._backup, self._holding("backups"))

    def _children(self, parent: TableShape, test: str) -> Iterator[Change]:
        quote = self._dialect.quote
        for child in (each for each in parent.children if not each.is_heir and test != NEVER):
            own, theirs = (", ".join(f"m.{quote(pair[n])}" for pair in child.link) for n in (0, 1))
            belongs = f"({own}) IN (\n  SELECT {theirs} FROM {self._from(parent)} WHERE {test})"
            yield from self._children(child, belongs)
            yield Change(child.table, belongs)

    def _in_logs(self, table: KeyedTable, role: Role, tests: Mapping[str, str]) -> Iterator[str]:
        """Whether one of the tables in `tests` has the row's value, in a row that passes."""
        for log in self._catalog.tables:
            if role in log.keys and role in table.keys and tests.get(log.name, NEVER) != NEVER:
                value = self._rows.value(log, role)
                yield (
                    f"{self._rows.value(table, role)} IN (\n  SELECT {value} FROM {self._from(log)}"
                    f"\n  WHERE {value} IS NOT NULL AND {tests[log.name]})"
                )

    def _payloads(self, table: KeyedTable) -> Change:
        theirs = {log.name: self._theirs(log) for log in self._holding("writes")}
        theirs |= self._is_memory  # A row may name its source itself.
        is_cited = any_of(self._in_logs(table, "source_sha256", theirs))
        # Only among their sources: PostgreSQL walks a long list once for each row.
        others = {
            log.name: all_of(
                f"({theirs[log.name]}) IS NOT TRUE",
                any_of(self._in_logs(log, "source_sha256", theirs)),
            )
            for log in self._holding("writes", "memories")
        }
        is_shared = any_of(self._in_logs(table, "source_sha256", others))
        return Change(table.path, all_of(is_cited, f"NOT ({is_shared})"))

    def _quarantine(self, table: KeyedTable) -> Change:
        """What they proposed for somebody else is their text too."""
        theirs = {
            log.name: any_of([self._theirs(log), self._rows.theirs(log, NEVER, "actor_user_id")])
            for log in self._holding("writes")
        }
        listed_ids = self._rows.among(table, "write_id", self._rows.numbers(table, "write"))
        return Change(table.path, any_of([listed_ids, *self._in_logs(table, "write_id", theirs)]))

    def _history(self, table: KeyedTable) -> Iterator[Change]:
        dialect, values = self._dialect, None
        if write_log.can_blank(table):
            values = write_log.blanked(dialect, table, self._plan_id, self._person.user)
        yield Change(table.path, self._theirs(table), values)
        if actor := table.column("actor_user_id"):  # Of a write for somebody else.
            values = {actor: write_log.placeholder(dialect, table, actor)}
            if session := table.column("session_id"):
                values[session] = write_log.emptied(dialect, table, session)
            values |= write_log.unstamped(dialect, table)
            yield Change(table.path, self._rows.theirs(table, NEVER, "actor_user_id"), values)

    def _derivations(self, table: KeyedTable) -> Iterator[Change]:
        is_unlogged = None
        if self._gates_log and table.path[-1] == DERIVATIONS:  # As its trigger demands.
            log = self._dialect.table(self._gates_log.path)
            is_unlogged = f"NOT EXISTS (SELECT 1 FROM {log} AS w WHERE w.memory_id = m.child_id)"
        yield Change(table.path, all_of(self._theirs(table), is_unlogged))
        if (parent := table.column("parent_id")) is None:
            return
        ids = self._person.memory_ids
        parents = self._rows.ids(
            f"(SELECT DISTINCT parent_id FROM derivations "
            f"WHERE parent_id IN (FROM {ids}) AND child_id NOT IN (FROM {ids}))"
        )
        for n, each in enumerate(parents if write_log.is_text(table.columns[parent]) else ()):
            is_child = self._rows.among(table, "parent_id", [each.removeprefix(table.id_prefix)])
            yield Change(table.path, is_child, {parent: f"'{ERASED_MARK}-{self._plan_id}-{n}'"})

    def _sessions(self, table: KeyedTable) -> Change:
        """A cascade from a session must not take the memories of others."""
        used = self._rows.ids(
            f"""(SELECT DISTINCT session_id FROM memories
            ANTI JOIN {self._person.memories} USING (memory_id)
            SEMI JOIN (FROM sessions WHERE _is_user(user_id)) USING (session_id))"""
        )
        cascades = self._dialect.name == "postgres" and used
        is_free = f"NOT {self._rows.among(table, 'session_id', used)}" if cascades else None
        return Change(table.path, all_of(self._theirs(table), is_free))

    def _backup(self, table: KeyedTable) -> Change:
        root = found[1] if (found := _BACKUP.fullmatch(table.name)) else table.name
        query = f"SELECT DISTINCT position FROM {self._person.backups} WHERE place = $name"
        numbers = self._snapshot.frame(query, name=root)["position"].drop_nulls().sort()
        listed_numbers = ", ".join(map(str, numbers))
        return Change(table.path, f"m.memaudit_n IN ({listed_numbers})" if len(numbers) else NEVER)

    def _script(self) -> str:
        dialect = self._dialect
        kept = {(*k.table, k.name): k for s in self._shapes for t in s.family() for k in t.kept}
        loosen, tighten = dialect.loosen(list(kept.values()))
        lift, restore = write_log.unguarded(dialect, self._guarded())
        work = [loosen, *map(self._statement, self._changes), *self._merges(), tighten]
        work.append(dialect.revalidate(list(kept.values())))
        if dialect.has_transactional_ddl:
            parts = [f"{dialect.begin};\n", lift, *work, restore, "COMMIT;\n"]
        else:
            parts = [lift, f"{dialect.begin};\n", *work, "COMMIT;\n", restore]
        first, last = _SQLITE if dialect.name == "sqlite" else ("", "")
        # A cascade could take rows that are not theirs.
        return "\n".join(
            filter(None, [dialect.foreign_keys_off + first, *parts, last, self._status()])
        )

    def _guarded(self) -> list[KeyedTable]:
        """As migrate.sql has it: derivations that hang from the memories have no trigger."""
        if self._gates_log is None:
            return []
        updated = [each.path for each in self._changes if each.values]
        children = [each.table for shape in self._shapes for each in shape.family()]
        edges = [each for each in self._holding("derivations") if each.path[-1] == DERIVATIONS]
        return [
            self._gates_log,
            *(e for e in edges if e.path in updated and e.path not in children),
        ]

    def _merges(self) -> Iterator[str]:
        """A full-text index keeps the words of a deleted row until it is merged."""
        rebuilt = [name for shape in self._shapes for name in shape.rebuilt]
        for table in self._holding("full_text") if self._dialect.name == "sqlite" else ():
            name = self._dialect.table(table.path)
            order = "rebuild" if table.path[-1] in rebuilt else "optimize"
            yield f"INSERT INTO {name} ({name}) VALUES ('{order}');\n"

    def _statement(self, change: Change) -> str:
        dialect, table = self._dialect, f"{self._dialect.table(change.path)} AS m"
        if change.values is None:
            return f"DELETE {'m ' * (dialect.name == 'mysql')}FROM {table}\nWHERE {change.where};\n"
        values = ",\n    ".join(f"{dialect.quote(c)} = {v}" for c, v in change.values.items())
        return f"UPDATE {table}\nSET {values}\nWHERE {change.where};\n"

    def _status(self) -> str:
        tests: dict[tuple[str, ...], list[str]] = {}
        for change in self._changes:
            tests.setdefault(tuple(change.path), []).append(change.where)
        # The client prints the name, so it must not be able to steer a terminal.
        return "".join(
            f"SELECT {self._dialect.literal(re.sub('[^ -~]', '?', path[-1]))} AS place, "
            f"count(*) AS theirs FROM {self._dialect.table(path)} AS m\nWHERE {any_of(own)};\n"
            for path, own in tests.items()
        )

    def _warnings(self) -> Iterator[str]:
        if self._gates_log:
            yield (
                "The script lifts the log's guard against updates for itself alone, and puts it "
                "back. That takes the log's owner, or on MySQL the right to create triggers."
            )
        elif any(map(write_log.can_blank, self._holding("writes"))):
            yield (
                "The script updates the log. If a trigger or a grant of yours forbids that, it "
                "stops and changes nothing: lift that for the run."
            )
        tables = [each for shape in self._shapes for each in shape.family()]
        reached = {each.path[-1].lower() for each in self._changes}
        reached |= {each.path[-1].lower() for each in self._holding("full_text")}
        fired = [each for table in tables for each in table.triggers if "DELETE" in each.events]
        if copied_to := sorted({name for each in fired for name in each.inserts} - reached):
            yield (
                f"Triggers write to {listed(copied_to)} when a memory is deleted, and may copy its "
                "text there. memaudit does not read that: remove those rows yourself afterwards."
            )
        if kept := sorted({key.table[-1] for table in tables for key in table.kept} - reached):
            yield f"Rows of {listed(kept)} that refer to an erased memory stay, and lead nowhere."
