"""Reads a database's tables into the intake, as a mapping directs."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial, reduce
from itertools import starmap
from typing import Any, get_args

import polars as pl
import pyarrow as pa

from memaudit.connectors.drivers.base import FAULT, POSITION, Database, Table, type_column
from memaudit.connectors.drivers.exports import Export
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.states import with_state
from memaudit.connectors.tables import search_tables
from memaudit.connectors.tables.binding import Binding, bind
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.foreign_keys import table_shape
from memaudit.connectors.tables.gate_marks import GateMarks
from memaudit.connectors.tables.migrated import as_residue, describe, quarantine_of
from memaudit.connectors.tables.search_copies import read_copies
from memaudit.connectors.tables.unmapped import UnmappedValues
from memaudit.snapshot.catalog import Role
from memaudit.snapshot.manifest import Column, Recipe
from memaudit.snapshot.mapped import Mapped
from memaudit.snapshot.nosql_recipe import NoSqlRecipe
from memaudit.snapshot.recipes import ExportRecipe, TableRecipe, TextOrigin
from memaudit.store.mapping import Mapping, Origin
from memaudit.store.nosql_rows import ID

_ABSENT = {
    "writes": "a write log",
    "derivations": "derivations between memories",
    "sessions": "sessions",
    "payloads": "the bytes of sources",
}
_AS_ROLE = {"subject_user_id": "user_id", "child_id": "memory_id"}
_ROLES = ("text", "revoked_at", "revoked_reason", "deleted", "state")


def read_mapped(database: Database, mapping: Mapping, intake: Intake) -> list[tuple[Table, str]]:
    """Returns each table that was read, with the snapshot table that it fed."""
    bindings, notices = bind(mapping, database)
    read = [(name, each) for name, first in bindings.items() for each in (first, *first.more)]
    quarantine = quarantine_of(database, bindings)
    tables = [*(binding.table for _, binding in read), *filter(None, [quarantine])]
    database.hold(tables)
    evidence = [each.table for name, each in read if name != "derivations"]
    mapped = describe(database, bindings)
    for name, binding in read:
        container = _container(database, binding.table, intake)
        read_table(database, name, binding, container, intake)
        if name == "memories":
            intake.recipes[container] = _recipe(database, binding, evidence, mapped)
            _read_search_tables(database, binding, tables, container, intake)
    if quarantine:
        read_quarantine(database, quarantine, intake)
    intake.not_supplied += [what for name, what in _ABSENT.items() if name not in bindings]
    intake.notices += notices
    return [(binding.table, name) for name, binding in read]


def read_quarantine(database: Database, table: Table, intake: Intake) -> None:
    held = ["write_id", "candidate"]
    database.note_keys(table, "quarantine", write_id="write_id")
    for batch in read_rows(database, table.name, held, intake, "residue"):
        intake.add_records("residue", starmap(as_residue, batch[held].iter_rows()))


def read_rows(
    database: Database, table: str, names: Sequence[str], intake: Intake, feeds: str = "memories"
) -> Iterator[pl.DataFrame]:
    """Batches of binary columns and POSITION. A row that cannot be read is listed as lost."""
    database.mark_opened(database.tables[table])
    total, done = database.count(database.tables[table]), 0
    with closing(_one_ahead(database.read(database.tables[table], names))) as batches:
        for batch in batches:
            raw, done = pl.DataFrame(batch), done + len(batch)
            if FAULT in raw.columns:
                faulty = raw.filter(pl.col(FAULT).is_not_null())
                where = faulty.select(locator=pl.concat_str(pl.lit(f"{table} row "), POSITION))
                intake.lose(feeds, where, faulty[FAULT])
                raw = raw.filter(pl.col(FAULT).is_null()).drop(FAULT)
            yield raw
            intake.progress(table, done, total)


def _read_search_tables(
    database: Database, binding: Binding, taken: list[Table], container: str, intake: Intake
) -> None:
    table = binding.table
    if isinstance(database, Combined):
        taken = [database.source(each)[1] for each in taken]
        database, table = database.source(table)
    if found := _search_tables(database, table, binding, taken):
        live = intake.live_texts(container)
        read = partial(read_rows, database, intake=intake, feeds="residue")
        for each in found:
            read_copies(database, each, read, live, intake)
            database.note_keys(
                each.table,
                "full_text" if each.is_full_text else "residue",
                id_prefix=intake.id_prefix,
                memory_id=each.id_column if each.source == each.table else None,
            )


def _search_tables(
    database: Database, table: Table, binding: Binding, taken: list[Table]
) -> list[search_tables.SearchTable]:
    paths = [each.path for each in taken]
    return search_tables.find(database, table, _key_columns(binding), binding.column("text"), paths)


def _key_columns(binding: Binding) -> list[str]:
    """None, unless each part of the key is a whole column."""
    keys = [origin.column for origin in binding.key if origin.column and not origin.path]
    return keys if len(keys) == len(binding.key) else []


def _container(database: Database, table: Table, intake: Intake) -> str:
    """Another store may have a table of this name, and a plan must tell the two apart."""
    return f"{table.name} in {database.location}" if table.name in intake.recipes else table.name


def read_table(
    database: Database, name: str, binding: Binding, container: str, intake: Intake
) -> None:
    table = binding.table
    typed = [each.column for each in binding.key if each.column and name == "memories"]
    database.mark_opened(table)
    _note_keys(database, name, binding, intake)
    total, done = database.count(table), 0
    unmapped, marks = UnmappedValues(name, binding, intake), GateMarks()
    intake.progress(table.name, done, total)
    with closing(_one_ahead(database.read(table, list(table.columns), typed))) as batches:
        for batch in batches:
            raw = pl.DataFrame(batch)
            parsable, is_deep = unmapped.within_limits(raw)
            rows = _select(raw, parsable, name, binding).with_columns(container=pl.lit(container))
            if FAULT in raw.columns:
                faulty = raw[FAULT].is_not_null()
                intake.lose(name, rows.filter(faulty), raw[FAULT].drop_nulls())
                rows, raw = rows.filter(~faulty), raw.filter(~faulty)
                is_deep = is_deep.filter(~faulty)
            unmapped.note(raw, rows, is_deep)
            if {"deleted", "state"} & binding.fields.keys():
                rows = with_state(rows, intake)
            intake.add(name, marks.read(rows))
            done += len(batch)
            intake.progress(table.name, done, total)
    unmapped.finish()
    intake.notices += marks.notices()


def _note_keys(database: Database, name: str, binding: Binding, intake: Intake) -> None:
    keys: dict[str, Any] = {
        role: origins
        for field, origins in binding.fields.items()
        if (role := _AS_ROLE.get(field, field)) in get_args(Role)
    }
    if binding.key:
        keys["memory_id"] = binding.key
    database.note_keys(binding.table, name, id_prefix=intake.id_prefix, **keys)


def _one_ahead(batches: Iterator[pa.Table]) -> Generator[pa.Table, None, None]:
    """Read the next batch on another thread while this one is converted and written."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _select(raw: pl.DataFrame, parsable: pl.DataFrame, name: str, binding: Binding) -> pl.DataFrame:
    """The batch under the snapshot's column names."""

    def values(origin: Origin) -> pl.Series:
        return values_at(parsable if origin.path else raw, origin)

    selected = {
        field: reduce(or_else, map(values, origins)) for field, origins in binding.fields.items()
    }
    if name == "payloads":
        selected["body"] = columns.unwrapped(selected["body"], selected["source_sha256"])
    if binding.key:
        parts = [columns.as_text(values(origin)) for origin in binding.key]
        selected["memory_id"] = selected["native_id"] = joined_id(parts)
        if name == "memories":
            selected["native_key"] = _typed_key(parsable, binding.key)
    if binding.unmapped:
        selected["extra"] = columns.as_struct(raw[column] for column in binding.unmapped)
    return pl.DataFrame(selected | {"position": raw[POSITION]}).with_columns(
        locator=pl.concat_str(pl.lit(f"{binding.table.name} row "), "position"),
    )


def or_else(first: pl.Series, second: pl.Series) -> pl.Series:
    """CSV cannot tell an empty value from none."""
    return columns.blank_to_null(first).fill_null(second).fill_null(first)


def values_at(raw: pl.DataFrame, origin: Origin) -> pl.Series:
    if origin.column is None:
        return pl.repeat(origin.value, len(raw), eager=True).cast(pl.Binary)
    if origin.path is None:
        return raw[origin.column]
    return columns.json_path(raw[origin.column], origin.path).cast(pl.Binary)


def joined_id(parts: list[pl.Series]) -> pl.Series:
    """One id from a composite key. Escaping keeps ("a/b", "c") apart from ("a", "b/c")."""
    if len(parts) == 1:
        return parts[0]
    escaped = [part.str.replace_many({"%": "%25", "/": "%2F"}) for part in parts]
    return pl.select(pl.concat_str(escaped, separator="/")).to_series()


def _typed_key(raw: pl.DataFrame, key: list[Origin]) -> pl.Series:
    """Each part with its type, so that a plan can tell 7 from '7'. Bytes are given as hex."""
    parts = []
    for origin in key:
        values = values_at(raw, origin)
        text = columns.as_text(values)
        kind = pl.col(type_column(origin.column)) if origin.column and not origin.path else None
        kind = pl.lit("text") if kind is None else kind.cast(pl.String)
        is_mangled = text.cast(pl.Binary) != values
        if is_mangled.any() or raw.select((kind == "blob").any()).item():
            kind = pl.when(is_mangled & (kind == "text")).then(pl.lit("raw_text")).otherwise(kind)
            as_hex = pl.when(kind.is_in(["blob", "raw_text"])).then(values.bin.encode("hex"))
            text = raw.select(as_hex.otherwise(text)).to_series()
        parts.append(pl.struct(type=kind, value=text))
    return raw.select(pl.concat_list(parts)).to_series()


def _recipe(database: Database, binding: Binding, evidence: list[Table], mapped: Mapped) -> Recipe:
    table = binding.table
    if isinstance(database, Combined):
        evidence = [database.source(each)[1] for each in evidence]
        database, table = database.source(table)
    keys = _key_columns(binding)
    text, roles = binding.fields["text"], {role: binding.column(role) for role in _ROLES}
    shared: dict[str, Any] = {
        "dialect": database.dialect,
        "encoding": database.encoding,
        "table": list(table.path),
        "keys": [Column(name=key, type=table.columns[key]) for key in keys],
        "columns": {
            role: Column(name=name, type=table.columns[name])
            for role, name in roles.items()
            if name
        },
    }
    if text[0].path:
        shared |= {"text_column": str(text[0].column), "text_path": text[0].path}
    if isinstance(database, Export) and database.files():
        return ExportRecipe(path=database.location, format=database.driver, **shared).stored()
    shared["location"] = database.location
    shared["text_origins"] = [
        TextOrigin(**each.model_dump(), type=table.columns.get(each.column or "")) for each in text
    ]
    if isinstance(database, Records) and (keys == [ID] or ID in binding.unmapped):
        return NoSqlRecipe.model_validate(shared | {"server": database.driver}).stored()
    if database.dialect is None or not keys:
        return Recipe(kind="manual", options={"location": database.location})
    searched = _search_tables(database, table, binding, evidence)
    implied = search_tables.implied_keys(database, table, searched)
    shape = table_shape(database, table, [each.path for each in evidence], implied)
    return TableRecipe(
        relations=search_tables.with_indexes(shape, searched),
        mapped=mapped,
        **shared,
    ).stored()
