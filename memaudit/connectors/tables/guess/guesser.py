"""Works out a mapping from the usual names of tables and columns, or says what it cannot tell."""

from collections.abc import Sequence

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.tables.binding import has_memory_table, locate
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.guess import messages as ask
from memaudit.connectors.tables.guess.columns import Columns
from memaudit.connectors.tables.migrated import is_bookkeeping, logged_key
from memaudit.errors import MemauditError
from memaudit.store import usual_names
from memaudit.store.mapping import FIELDS, Mapping, Origin, Section
from memaudit.store.usual_names import folded
from memaudit.text.wording import listed

_MOST_ALTERNATIVES = 12


class Guesser:
    """`standard` is the write-log layout, whose names win. `named` parts must all be used."""

    def __init__(
        self, database: Combined, standard: Mapping, named: Sequence[Database] = ()
    ) -> None:
        self._database, self._standard, self._named = database, standard, named
        self._sections = dict(standard.sections())
        self._columns = {
            name: Columns(database, table)
            for name, table in database.tables.items()
            if database.part(table).driver != "sqlite" or not usual_names.SEARCH_INDEX.search(name)
            if not is_bookkeeping(table)
        }
        self.roles = {name: self._role(each) for name, each in self._columns.items()}

    def recognises_anything(self) -> bool:
        return any(self.roles.values()) or bool(self._memory_tables())

    def named_for_memories(self) -> list[Table]:
        return list(filter(_is_named_memory, self._memory_tables()))

    def mapping(self) -> Mapping:
        tables = self._memory_tables()
        if not tables:
            raise self._nothing_fits()
        table = tables[0]
        companions = self.companions(table)
        sections = {"memories": self._memories(table, companions), **companions}
        if self._are_sheets_of_one_list(tables):
            more = {"more_tables": [each.name for each in tables[1:]]}
            sections["memories"] = sections["memories"].model_copy(update=more)
        elif len(tables) > 1:
            others = [self._memories(other, companions) for other in tables[1:_MOST_ALTERNATIVES]]
            raise ask.which_table(tables, sections, others)
        if len(texts := self._texts(table)) > 1:
            raise ask.which_text(texts, sections)
        self.check_log(sections)
        name = self._standard.name if self._is_standard(table) else "own-table"
        return Mapping.model_validate({"name": name, "required": ["memories"], **sections})

    def _are_sheets_of_one_list(self, tables: list[Table]) -> bool:
        """People go on in a new sheet, by month or by owner. A database's copies are backups."""
        return all(
            self._database.part(each).driver == "xlsx"
            and each.columns.keys() == tables[0].columns.keys()
            for each in tables
        )

    def companions(self, memories: Table) -> dict[str, Section]:
        """The log and the other tables that go with `memories`."""
        found = {}
        for name in list(FIELDS)[1:]:
            if tables := self._companion_tables(name, memories):
                first = self._columns[tables[0].name]
                fields = first.fields(name, self._sections[name], inside=name == "writes")
                found[name] = Section.model_construct(
                    table=first.table.name,
                    more_tables=[each.name for each in tables[1:]],
                    key=fields.pop("key", []),
                    columns=fields,
                )
        return found

    def check_log(self, sections: dict[str, Section]) -> None:
        """Read without its log, a store would pass for one that never had any."""
        if (log := sections.get("writes")) is None:
            return
        first, *others = (self._database.tables[str(n)] for n in (log.table, *log.more_tables))
        if not all(self._is_next_part(first, other) for other in others):
            raise ask.which_log([first, *others], sections)
        if not log.key or "decision" not in log.columns:
            raise ask.which_log_columns(sections)

    def _role(self, columns: Columns) -> str | None:
        """The section that a table feeds, unless it is the memories or nothing."""
        has_text = bool(columns.texts(weak=False))
        log = columns.fields("writes", self._sections["writes"], inside=False)
        signs = log.keys() & usual_names.LOG_SIGNS
        is_decided = bool(columns.named("decision verdict policydecision"))
        is_logged = is_decided or ("decision" in log and signs)
        if "key" in log and (
            is_logged and (signs or columns.named("writeid"))
            if has_text
            else is_logged or len(signs) > 1
        ):
            return "writes"
        for name in list(FIELDS)[2:]:
            fields = columns.fields(name, self._sections[name], inside=False)
            needed = {*FIELDS[name][0], *(["started_at"] if name == "sessions" else [])}
            is_body = name == "payloads" and not columns.named(
                usual_names.FIELDS["memories"]["key"]
            )
            if needed <= fields.keys() and (is_body or not has_text):
                return name
        return None

    def _memory_tables(self) -> list[Table]:
        """Within one part, a table that is named for memories beats `messages` and the like."""
        tiers: dict[Database, list[list[Table]]] = {p: [[], [], []] for p in self._database.parts}
        for name, columns in self._columns.items():
            table = columns.table
            if self._is_standard(table) or (not self.roles[name] and self._texts(table)):
                rank = 0 if self._is_standard(table) else 1 if _is_named_memory(table) else 2
                tiers[self._database.part(table)][rank].append(table)
        best = {part: next(filter(None, ranks), []) for part, ranks in tiers.items()}
        found = [table for tables in best.values() for table in tables]
        if any(map(_is_named_memory, found)):
            named = [table for part in self._named for table in best[part]]
            found = [table for table in found if _is_named_memory(table) or table in named]
        return found

    def _is_standard(self, table: Table) -> bool:
        part, own = self._database.source(table)
        name = self._standard.memories.table
        return (
            own.path[-1].casefold() == name
            and has_memory_table(self._standard, part)
            and locate(name, part, None, anywhere=True) == own
        )

    def _texts(self, table: Table) -> list[Origin]:
        columns = self._columns[table.name]
        if self._is_standard(table):
            return columns.named("text")[:1]
        is_alone = list(self.roles.values()).count(None) == 1
        return columns.texts(weak=is_alone or _is_named_memory(table))

    def _memories(self, table: Table, companions: dict[str, Section]) -> Section:
        columns = self._columns[table.name]
        fields = columns.fields("memories", self._standard.memories, inside=True)
        key = fields.pop("key", [])
        if not self._is_standard(table):
            if "writes" in companions:  # The log names memories by one id, under this name.
                key = columns.named("memoryid")[:1] or key
            if table.primary_key and not (key and "writes" in companions):
                key = [Origin(column=name) for name in table.primary_key]
        key = logged_key(self._database, table) or key
        fields.pop("text", None)
        text = self._texts(table)[:1] or [ask.UNSETTLED]
        return Section.model_construct(table=table.name, key=key, columns={"text": text, **fields})

    def _companion_tables(self, name: str, memories: Table) -> list[Table]:
        database, wanted = self._database, self._sections[name].table
        standard = locate(wanted, database, memories, anywhere=name == "writes")
        fits = [
            columns.table
            for each, columns in self._columns.items()
            if self.roles[each] == name and columns.table != memories
        ]
        elsewhere = [each for each in fits if database.part(each) is not database.part(memories)]
        if standard and standard != memories and self._has_needed(name, standard):
            found = [standard, *(each for each in elsewhere if each != standard)]
        else:
            found = [each for each in fits if each in elsewhere or _beside(each, memories)]
        if name == "writes":
            return found
        return found[:1] + [each for each in found[1:] if self._is_next_part(found[0], each)]

    def _has_needed(self, name: str, table: Table) -> bool:
        fields = self._columns[table.name].fields(name, self._sections[name], inside=False)
        return name == "writes" or set(FIELDS[name][0]) <= fields.keys()

    def _is_next_part(self, first: Table, other: Table) -> bool:
        """A rotated log is several files with the same columns."""
        is_apart = self._database.part(first) is not self._database.part(other)
        return is_apart and first.columns.keys() == other.columns.keys()

    def _nothing_fits(self) -> MemauditError:
        where = self._database.location
        rest = [self._columns[name].table for name, role in self.roles.items() if not role]
        if "writes" in self.roles.values() and not rest:
            return MemauditError(
                f"No memory table found in {where}: it has a write log, but no memories "
                "beside it. Give your own table or export of the memories as well."
            )
        if all(set(map(folded, table.columns)) <= {"id"} for table in rest):  # No choice to offer.
            names = listed(self._database.tables)
            return MemauditError(f"No memory table found in {where} (tables: {names}).")
        table = max(rest, key=_is_named_memory)
        companions = self.companions(table)
        sections = {"memories": self._memories(table, companions), **companions}
        return ask.where_memories_are(where, table, rest, sections)


def _is_named_memory(table: Table) -> bool:
    return usual_names.MEMORY_TABLE.search(folded(table.path[-1].rpartition(":")[2])) is not None


def _beside(table: Table, other: Table) -> bool:
    return table.path[:-1] == other.path[:-1]
