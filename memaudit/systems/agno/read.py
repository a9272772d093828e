"""Agno's memories and learnings. The application names the tables, so columns tell them."""

import ast
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database, Table
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_text import parsed
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.foreign_keys import table_shape
from memaudit.connectors.tables.read import read_rows
from memaudit.snapshot.manifest import Column
from memaudit.systems.agno.recipe import AgnoRecipe


class _Layout(NamedTuple):
    key: str
    value: str
    signs: set[str]


_FIRST = _Layout("id", "memory", {"user_id", "created_at", "updated_at"})
_LATER = (
    _Layout("memory_id", "memory", {"input", "agent_id", "team_id", "user_id", "topics"}),
    _Layout("learning_id", "content", {"learning_type", "namespace", "user_id"}),
)
_FIELDS = {name: name for name in ("user_id", "session_id", "created_at", "updated_at")}
_FIELDS["kind"] = "learning_type"
_SAMPLED, _LONGEST_LITERAL = 50, 2**20
_NO_LITERAL = "the value is neither JSON nor a Python literal, and Agno 1 would run it as code"


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if tables(place)]


def tables(place: Place) -> list[str]:
    return [table.name for table, _ in _stores(place.database)] if place.database else []


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = place.database
        assert database is not None
        stores = list(_stores(database))
        database.hold([table for table, _ in stores])
        for table, layout in stores:
            _read_table(database, table, layout, intake)
        intake.note_database(database, "agno")
    intake.not_supplied += ["a write log", "history"]


def _stores(database: Database) -> Iterator[tuple[Table, _Layout]]:
    for table in database.tables.values() if database.dialect else ():
        names = table.columns.keys()
        for layout in _LATER:
            if {layout.key, layout.value, *layout.signs} <= names:
                yield table, layout
        # Anybody's table may have the first layout's columns, so its values must fit too.
        if names == {_FIRST.key, _FIRST.value, *_FIRST.signs}:
            values = Combined([database]).sample(table, _FIRST.value, _SAMPLED)
            if columns.as_text(values).str.contains(r"""^\{(?s:.*)["']memory["']: """).any():
                yield table, _FIRST


def _read_table(database: Database, table: Table, layout: _Layout, intake: Intake) -> None:
    container = (
        f"{table.name} in {database.location}" if table.name in intake.recipes else table.name
    )
    intake.recipes[container] = AgnoRecipe(
        dialect=database.dialect,
        encoding=database.encoding,
        table=list(table.path),
        keys=[Column(name=layout.key, type=table.columns[layout.key])],
        columns={"value": Column(name=layout.value, type=table.columns[layout.value])},
        location=database.location,
        relations=table_shape(database, table),
    ).stored()
    database.note_keys(table, "memories", memory_id=layout.key, user_id="user_id")
    for raw in read_rows(database, table.name, list(table.columns), intake):
        rows = _memories(raw, table, layout).with_columns(container=pl.lit(container))
        torn = rows.filter(pl.col("fault").is_not_null())
        is_code = layout is _FIRST and database.dialect == "sqlite"
        intake.flag(
            "memories", torn, _NO_LITERAL if is_code else "the value is not JSON", "partial"
        )
        intake.add("memories", rows)


def _memories(raw: pl.DataFrame, table: Table, layout: _Layout) -> pl.DataFrame:
    """A value that cannot be parsed is its own text, so that it is scanned and can be revoked."""
    named = {name: columns.as_text(raw[name]) for name in table.columns}
    values = raw[layout.value]
    if layout is _FIRST:
        values = pl.Series([_as_json(each) for each in values], dtype=pl.Binary)
    found = parsed(values)
    text = found["text"].fill_null(named[layout.value])
    if layout.value == "memory":
        text = columns.json_path(found["document"], "$.memory").fill_null(text)
    mapped = (layout.key, layout.value, *_FIELDS.values())
    others = [each.alias(name) for name, each in named.items() if name not in mapped]
    extra = pl.struct(pl.lit(table.name).alias("table"), *others, value=named[layout.value])
    fields = {field: named[name] for field, name in _FIELDS.items() if name in named}
    return pl.DataFrame(fields).with_columns(
        columns.in_utc(pl.col("^(created|updated)_at$")),
        memory_id=named[layout.key],
        native_id=named[layout.key],
        native_key=pl.concat_list(pl.struct(type=pl.lit("text"), value=named[layout.key])),
        text=text,
        extra=extra.struct.json_encode(),
        fault=found["fault"],
        locator=pl.concat_str(pl.lit(f"{table.name} row "), raw[POSITION]),
    )


def _as_json(value: bytes | None) -> bytes | None:
    """On SQLite the first layout holds a Python dict's repr. It is parsed, and never evaluated."""
    if not value or not value.startswith(b"{'") or len(value) > _LONGEST_LITERAL:
        return value
    try:
        return json.dumps(ast.literal_eval(value.decode())).encode()
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value
