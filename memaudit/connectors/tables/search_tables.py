"""Finds the tables beside a memory table through which an agent searches its text."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from memaudit.connectors.drivers.base import Database, Table
from memaudit.snapshot.table_shape import ForeignKey, TableShape, Trigger

_SEARCH_NAME = re.compile(r"(?i)(?:^|_)(?:search|fts|index|chunks?|embeddings?|vectors?)(?:_|$)")
_SEARCH_COLUMN = re.compile(r"(?i)(?:^|\.)(?:embedding|(?:ts)?vector|halfvec)s?(?:\(|$)")
_TEXT_COLUMN = re.compile(r"(?i)(?:^|_)(?:text|content|body|chunk|document|memory|summary)$")
_SHADOW = re.compile(r"(.*)_(?:content|docsize|data|idx|config|segments|segdir|stat)")


@dataclass(frozen=True)
class SearchTable:
    """`source` holds the `texts` that it returns. `link` pairs its columns with a memory's."""

    table: Table
    source: Table
    texts: list[str]
    id_column: str | None
    link: list[tuple[str, str]]
    is_full_text: bool


def find(
    database: Database,
    memories: Table,
    keys: Sequence[str],
    text: str | None,
    taken: Collection[tuple[str, ...]],
) -> list[SearchTable]:
    """`text` is the memories' column. A table that is `taken` has another role."""
    if database.dialect is None:
        return []
    found = []
    for table in _candidates(database, memories):
        traits = database.traits(table)
        source = _named(database, traits.content) if traits.content is not None else table
        id_column = _id_column(database, table, memories, keys)
        is_ours = source == memories or id_column or not _is_anothers(database, table, memories)
        if source is None or table.path in taken or not is_ours:
            continue
        others = [name for name in table.columns if name not in (id_column, *keys)]
        named = [name for name in others if name == text or _TEXT_COLUMN.search(name)]
        texts = (
            [name for name in others if name in source.columns] if traits.is_full_text else named
        )
        if not texts:
            continue
        if id_column:
            link = [(id_column, keys[0])]
        else:  # A key or a row number may be a coincidence, so the text must be the same too.
            own_text = text if text in texts else (named or texts)[0]
            link = _same_row(database, table, memories, keys) if text else []
            link += [(own_text, text)] if link and text else []
        found.append(SearchTable(table, source, texts, id_column, link, traits.is_full_text))
    return found


def implied_keys(
    database: Database, memories: Table, found: Sequence[SearchTable]
) -> list[ForeignKey]:
    """Copies go with their memory, where no trigger sees to that."""
    triggers = database.traits(memories).triggers
    return [
        ForeignKey(
            name="search",
            table=list(each.table.path),
            columns=[own for own, _ in each.link],
            parent=list(memories.path),
            references=[theirs for _, theirs in each.link],
            on_delete="CASCADE",
        )
        for each in found
        if each.link and each.source == each.table and not _is_kept_in_step(each, triggers)
    ]


def with_indexes(shape: TableShape, found: Sequence[SearchTable]) -> TableShape:
    rebuilt = [
        each.table.name
        for each in found
        if list(each.source.path) == shape.table and not _is_kept_in_step(each, shape.triggers)
    ]
    indexes = [each.table.path[-1] for each in found]
    return shape.model_copy(update={"indexes": indexes, "rebuilt": rebuilt})


def _candidates(database: Database, memories: Table) -> Iterator[Table]:
    heirs = database.traits(memories).heirs
    for table in database.unclaimed().values():
        if table.path[:-1] != memories.path[:-1] or table == memories or list(table.path) in heirs:
            continue
        if table.details.is_view:  # As a virtual table is.
            yield from [table] * database.traits(table).is_full_text
        elif not _is_shadow(database, table) and (
            _SEARCH_NAME.search(table.path[-1])
            or any(map(_SEARCH_COLUMN.search, [*table.columns, *table.columns.values()]))
        ):
            yield from [table] * (list(memories.path) not in database.traits(table).heirs)


def _id_column(
    database: Database, table: Table, memories: Table, keys: Sequence[str]
) -> str | None:
    """A plan deletes by this column, so a name that could mean another id does not count."""
    if len(keys) != 1:
        return None
    declared = [key for key in database.foreign_keys() if tuple(key.table) == table.path]
    for key in declared:
        if tuple(key.parent) == memories.path and key.references == list(keys):
            return key.columns[0]
    others = [each for each in database.tables.values() if each not in (table, memories)]
    names = (_id_names(memories) | {"memory_id"}).difference(*map(_id_names, others))
    taken = {name for key in declared for name in key.columns}
    if not _SEARCH_NAME.search(table.path[-1]) and len(table.primary_key) == 1:
        taken.add(table.primary_key[0])  # It may be a memory table in its own right.
    return next((c for c in table.columns if c.lower() in names and c not in taken), None)


def _id_names(table: Table) -> set[str]:
    singular = re.sub("ies$", "y", table.path[-1].lower()).removesuffix("s")
    return {f"{singular}_id", f"{singular.rpartition('_')[2]}_id"}


def _is_shadow(database: Database, table: Table) -> bool:
    found = _SHADOW.fullmatch(table.name)
    owner = found and database.tables.get(found[1])
    return bool(owner and owner.details.is_view)


def _is_anothers(database: Database, table: Table, memories: Table) -> bool:
    """Whether it indexes, refers to or is named after another table, as `orders_fts` is."""
    content = database.traits(table).content
    if content and (source := _named(database, content)):
        return source not in _candidates(database, memories) or _is_anothers(
            database, source, memories
        )
    name = table.path[-1].lower()
    if name.startswith(memories.path[-1].lower().removesuffix("s").removesuffix("ie")):
        return False
    return any(tuple(key.table) == table.path for key in database.foreign_keys()) or any(
        name.startswith((f"{other}_", f"{other.removesuffix('s')}_"))
        for other in (each.path[-1].lower() for each in database.tables.values())
    )


def _same_row(
    database: Database, table: Table, memories: Table, keys: Sequence[str]
) -> list[tuple[str, str]]:
    if keys and all(key in table.columns for key in keys):
        return [(key, key) for key in keys]
    if not database.traits(table).is_full_text:
        return []
    rowid = database.hidden_rowid(memories) or next(iter(memories.primary_key), None)
    return [("rowid", rowid)] if rowid else []


def _is_kept_in_step(search: SearchTable, triggers: Sequence[Trigger]) -> bool:
    name = search.table.path[-1].lower()
    events = {event for each in triggers if name in each.writes for event in each.events}
    return events >= {"INSERT", "DELETE"}


def _named(database: Database, name: str) -> Table | None:
    return next((t for t in database.tables.values() if t.name.lower() == name.lower()), None)
