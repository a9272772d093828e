"""Fits a mapping to the tables that a database really has."""

from dataclasses import dataclass, replace

from memaudit.connectors.drivers.base import Database, Table
from memaudit.documents import did_you_mean
from memaudit.errors import MemauditError
from memaudit.store.mapping import EVENT_FIELDS, FIELDS, Mapping, MappingFile, Origin, Section
from memaudit.text.wording import some_of


class MisfitError(MemauditError):
    """The database lacks a table or column that the mapping cannot do without."""


@dataclass(frozen=True)
class Binding:
    """A section whose every origin exists, spelled as the database spells it."""

    table: Table
    key: list[Origin]
    fields: dict[str, list[Origin]]
    more: tuple["Binding", ...] = ()

    @property
    def unmapped(self) -> list[str]:
        """Columns that no field is sure to take whole. A fallback can lose to the one before."""
        whole = [each[0] for name, each in self.fields.items() if name not in ("deleted", "state")]
        origins = [*self.key, *whole]
        taken = {origin.column for origin in origins if origin.path is None}
        return [column for column in self.table.columns if column not in taken]

    def column(self, field: str) -> str | None:
        """The column that is this field and nothing else, if there is one."""
        origins = self.fields.get(field, [])
        return origins[0].column if len(origins) == 1 and origins[0].path is None else None


def bind(mapping: Mapping, database: Database) -> tuple[dict[str, Binding], list[str]]:
    """The sections that fit, and notices of what was left out."""
    bound: dict[str, Binding] = {}
    notices: list[str] = []
    for name, section in mapping.sections():
        memories = bound["memories"].table if bound else None
        # In a far schema, a table with a name as common as `sessions` is someone else's.
        is_vital = mapping.requires(name) or name == "writes"
        table = locate(section.table, database, memories, anywhere=is_vital)
        if table is None:
            if mapping.requires(name):
                raise _no_table(mapping, f"{name}.table", section.table, database)
            continue
        try:
            bound[name] = _bind_tables(mapping, name, section, table, database)
        except MisfitError as misfit:
            # Read without its log, a store would pass for one that never had any.
            if is_vital:
                raise
            notices.append(str(misfit))
    return bound, notices


def bind_events(mapping: MappingFile, database: Database) -> Binding:
    assert mapping.events is not None
    if not (table := locate(mapping.events.table, database, None, anywhere=True)):
        raise _no_table(mapping, "events.table", mapping.events.table, database)
    return _bind_tables(mapping, "events", mapping.events, table, database)


def _bind_tables(
    mapping: MappingFile, name: str, section: Section, table: Table, database: Database
) -> Binding:
    more = []
    for other in section.more_tables:
        if not (found := _find_table(other, database)):
            raise _no_table(mapping, f"{name}.more_tables", other, database)
        more.append(bind_section(mapping, name, section, found))
    return replace(bind_section(mapping, name, section, table), more=tuple(more))


def has_memory_table(mapping: Mapping, database: Database) -> bool:
    section = mapping.memories
    table = locate(section.table, database, None, anywhere=True)
    return table is not None and all(
        _existing(origins, table) for origins in (section.key, section.columns["text"]) if origins
    )


def _no_table(mapping: MappingFile, key: str, name: str | None, database: Database) -> MisfitError:
    tables = some_of(database.tables)
    if name is None:
        return MisfitError(mapping.fault(key, f"say which table to read (tables: {tables})"))
    hint = did_you_mean(name, database.tables) or f" (tables: {tables})"
    return MisfitError(mapping.fault(key, f"the store has no table {name}{hint}"))


def bind_section(mapping: MappingFile, name: str, section: Section, table: Table) -> Binding:
    needed, _ = FIELDS.get(name, EVENT_FIELDS)
    needed += ("role", "content", "message") if name == "events" else ()
    fields = {}
    for field, origins in {"key": section.key, **section.columns}.items():
        found = _existing(origins, table)
        needs_all = mapping.required is None or field == "key"
        if (needs_all and len(found) < len(origins)) or (field in needed and not found):
            column = next(str(each.column) for each in origins if not _existing([each], table))
            key = f"{name}.key" if field == "key" else f"{name}.columns.{field}"
            hint = did_you_mean(column, table.columns)
            raise MisfitError(
                mapping.fault(key, f"table {table.name} has no column {column}{hint}")
            )
        if found:
            fields[field] = found
    keys = fields.pop("key", [])
    if name == "memories" and not keys:
        keys = [Origin(column=column) for column in table.primary_key]
    return Binding(table, keys, fields)


def _existing(origins: list[Origin], table: Table) -> list[Origin]:
    found = []
    for origin in origins:
        if origin.column is None:
            found.append(origin)
        elif column := _spelled(origin.column, list(table.columns)):
            found.append(origin.model_copy(update={"column": column}))
    return found


def locate(
    name: str | None, database: Database, memories: Table | None, *, anywhere: bool
) -> Table | None:
    """Look beside the memory table, then on the search path, then in every other schema."""
    if name is None:
        return next(iter(database.tables.values())) if len(database.tables) == 1 else None
    if memories and (beside := _find_table(".".join([*memories.path[:-1], name]), database)):
        return beside
    # A schema with a memory table of its own is another store: its log is not ours.
    others = {
        table.path[:-1]
        for table in database.tables.values()
        if memories and table.path[-1] == memories.path[-1] and table != memories
    }
    found = _find_table(name, database)
    if found and (found.path[:-1] not in others or "." in name):
        return found
    elsewhere = [
        table
        for table in database.tables.values()
        if anywhere and table.path[-1] == name and table.path[:-1] not in others
    ]
    if len(elsewhere) > 1:
        raise MemauditError(
            f"Several schemas have this table: {', '.join(table.name for table in elsewhere)}. "
            "Choose one by adding ?options=-csearch_path%3DSCHEMA to the URL."
        )
    return elsewhere[0] if elsewhere else None


def _find_table(name: str, database: Database) -> Table | None:
    by_path = {".".join(table.path): table for table in database.tables.values()}
    tables = by_path | database.tables
    spelled = _spelled(name, list(tables))
    return tables[spelled] if spelled else None


def _spelled(name: str, choices: list[str]) -> str | None:
    if name in choices:
        return name
    return next((choice for choice in choices if choice.casefold() == name.casefold()), None)
