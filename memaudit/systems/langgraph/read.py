"""The LangGraph store, which LangMem writes to, on SQLite, PostgreSQL, Redis and MongoDB."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database, Table
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.drivers.nosql.reshaped import Reshaped
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_text import documents, strings
from memaudit.connectors.ingest.staging import Staging
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.foreign_keys import table_shape
from memaudit.connectors.tables.read import read_rows
from memaudit.errors import MemauditError
from memaudit.snapshot import sql
from memaudit.snapshot.manifest import ChildTable, Column, Recipe
from memaudit.snapshot.recipes import TextOrigin
from memaudit.snapshot.table_shape import ForeignKey
from memaudit.store.mapping import Origin
from memaudit.systems.langgraph import nosql
from memaudit.systems.langgraph.owners import OWNERS
from memaudit.systems.langgraph.recipe import LangGraphNoSqlRecipe, LangGraphRecipe

# Each item is held in several forms while it is read.
_ROWS_AT_ONCE = 25_000
_KEYS = ("prefix", "key")
_OWNER = ("user_id", "tenant_id")
_TIMES = ("created_at", "updated_at", "expires_at")
_MAPPED = (*_KEYS, "value", *_TIMES)
_OWN_TABLES = ("store", "store_vectors", "store_migrations", "vector_migrations")
_USUAL = ("store", "persistent-store")
# LangMem's manager wraps what it extracts: {"kind": the name of a class, "content": {...}}.
_LANGMEM_KIND = """
    CASE WHEN list_sort(json_keys(v)) = ['content', 'kind'] AND json_type(v, '$.content') = 'OBJECT'
         THEN nullif(regexp_extract(v ->> '$.kind', '^(?:[A-Z][a-z]+){1,4}$'), '') END
"""


def claim(places: Sequence[Place]) -> list[Place]:
    return [
        place
        for place in places
        if (database := _database(place))
        and (_stores(database) or place.has_table("store_vectors", *_KEYS, "field_name"))
    ]


def tables(place: Place) -> list[str]:
    if isinstance(server := place.database, Records):
        return [*nosql.stores(server).sources(), *(each.name for each in nosql.vectors(server))]
    found = place.database.tables.items() if place.database else ()
    return [name for name, table in found if table.path[-1] in _OWN_TABLES]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = _database(place)
        assert database is not None
        if not (stores := _stores(database)):
            raise MemauditError(
                f"{place.name} has LangGraph's store_vectors but no readable table `store`. "
                "Restore it, or give the database that has it."
            )
        database.hold([*stores, *filter(None, (_vectors(database, each) for each in stores))])
        for table in stores:
            with Staging(place.workspace.scratch, intake) as staging:
                _read_store(database, table, staging, intake)
        intake.note_database(database, "langgraph")
        _note_limits(database, intake)


def _database(place: Place) -> Database | None:
    return nosql.stores(place.database) if isinstance(place.database, Records) else place.database


def _stores(database: Database) -> list[Table]:
    """PostgreSQL can have one in each schema."""
    return [
        table
        for table in database.tables.values()
        if table.path[-1] == "store" and {*_KEYS, "value"} <= table.columns.keys()
    ]


def _vectors(database: Database, store: Table) -> Table | None:
    path = (*store.path[:-1], "store_vectors")
    return next((table for table in database.tables.values() if table.path == path), None)


def _read_store(database: Database, table: Table, staging: Staging, intake: Intake) -> None:
    is_taken = table.name in intake.recipes
    container = f"{table.name} in {database.location}" if is_taken else table.name
    intake.recipes[container] = _recipe(database, table)
    staging.stage(database, table.name, _KEYS, name="items")
    owners = pl.DataFrame(staging.db.sql(OWNERS).to_arrow_table())
    _note_owners(owners, intake)
    database.note_keys(table, "memories", memory_id=[Origin(column=name) for name in _KEYS])
    database.use.owner_guesses[table.name] = partial(_owners_of, owners["prefix"])
    batches = read_rows(database, table.name, list(table.columns), intake)
    for raw in (part for batch in batches for part in batch.iter_slices(_ROWS_AT_ONCE)):
        rows = _memories(raw, table).join(owners, on="prefix", how="left", maintain_order="left")
        rows = rows.with_columns(container=pl.lit(container))
        torn = rows.filter(pl.col("fault").is_not_null())
        intake.lose("memories", torn, torn["fault"])
        place = pl.lit(f"{table.name} (unreadable value)")
        intake.add("residue", torn.with_columns(text="value", place=place, written_at="updated_at"))
        intake.add("memories", rows.filter(pl.col("fault").is_null()))
    if vectors := _vectors(database, table):
        _read_orphans(database, vectors, table, owners, staging, intake)


def _owners_of(known: pl.Series, raw: pl.DataFrame) -> pl.DataFrame:
    """Of each row of a backup. The store's own namespaces help to tell which label is a user."""
    rows = columns.as_text(raw["prefix"]).to_frame("prefix")
    with sql.connect() as db:
        db.register("items", pl.concat([rows, known.to_frame("prefix")]).to_arrow())
        owners = pl.DataFrame(db.sql(OWNERS).to_arrow_table())
    return rows.join(owners, on="prefix", how="left", maintain_order="left").select(_OWNER)


def _memories(raw: pl.DataFrame, table: Table) -> pl.DataFrame:
    named = dict.fromkeys(_TIMES, pl.repeat(None, len(raw), dtype=pl.String, eager=True))
    named |= {name: columns.as_text(raw[name]) for name in table.columns if name != "value"}
    rows = _values(raw["value"]).with_columns(
        **{name: named[name] for name in (*_KEYS, *_TIMES)},
        value=raw["value"],
        position=raw[POSITION],
    )
    others = [values.alias(name) for name, values in named.items() if name not in _MAPPED]
    fields = pl.struct(pl.col("prefix").str.split(".").alias("namespace"), *others)
    opened = fields.struct.json_encode().str.head(-1)
    stored = _as_stored(raw["value"])
    return rows.with_columns(
        _memory_id(table),
        columns.in_utc(pl.col(_TIMES)),
        native_id="key",
        # The API returns an item past its TTL until a sweep deletes it.
        state=pl.lit("live"),
        native_key=pl.concat_list(_key_part(raw[name], named[name]) for name in _KEYS),
        locator=pl.concat_str(pl.lit(f"{table.name} row "), "position"),
        extra=pl.concat_str(opened, pl.lit(',"value":'), stored, pl.lit("}")),
    )


def _as_stored(values: pl.Series) -> pl.Expr:
    """A plan knows an unchanged item by these very bytes. Damaged JSON is given as mended."""
    text = columns.as_text(values)
    return pl.when(columns.evaluate("json_valid(v)", text)).then(text).otherwise("document")


def _values(values: pl.Series) -> pl.DataFrame:
    rows = documents(values)
    kind = columns.evaluate(_LANGMEM_KIND, rows["document"])
    content = pl.when(kind.is_not_null()).then(rows["document"])
    inner = columns.evaluate("(v -> '$.content')::TEXT", pl.select(content).to_series())
    return rows.with_columns(text=strings(inner.fill_null(rows["document"])), kind=kind)


def _memory_id(table: Table) -> pl.Expr:
    """The id is namespace/key, after the schema if that is not on the search path.

    A server without SQL may have several stores, so there it is after any name but the usual one.
    """
    schema = [] if table.name in _USUAL else [table.name.removesuffix(".store")]
    parts = [*map(pl.lit, schema), *map(pl.col, _KEYS)]
    escaped = [part.str.replace_many({"%": "%25", "/": "%2F"}) for part in parts]
    return pl.concat_str(escaped, separator="/").alias("memory_id")


def _key_part(raw: pl.Series, text: pl.Series) -> pl.Expr:
    is_mangled = pl.lit(text.cast(pl.Binary) != raw)
    return pl.struct(
        type=pl.when(is_mangled).then(pl.lit("raw_text")).otherwise(pl.lit("text")),
        value=pl.when(is_mangled).then(raw.bin.encode("hex")).otherwise(text),
    )


def _read_orphans(
    database: Database,
    vectors: Table,
    store: Table,
    owners: pl.DataFrame,
    staging: Staging,
    intake: Intake,
) -> None:
    """On SQLite the library's delete leaves the vector behind."""
    names = (*_KEYS, "field_name", "updated_at")
    staging.stage(database, vectors.name, names, name="vectors", feeds="residue")
    database.note_keys(vectors, "residue", record="prefix")
    found = 0
    for rows in staging.batches(
        "FROM vectors ANTI JOIN items USING (prefix, key) ORDER BY position"
    ):
        found += len(rows)
        residue = rows.join(owners, on="prefix", how="left", maintain_order="left").select(
            _memory_id(store),
            *_OWNER,
            place=pl.lit(f"{vectors.name} (orphan vector)"),
            written_at=columns.in_utc(pl.col("updated_at")),
            locator=pl.concat_str(pl.lit(f"{vectors.name} row "), "position"),
            extra=pl.struct(*_KEYS, "field_name").struct.json_encode(),
        )
        intake.add("residue", residue)
    if found:
        intake.notices.append(
            f"Orphan vectors in {vectors.name}, whose item was deleted: {found:,}. "
            "They are listed as residue without text."
        )


def _nosql_recipe(view: Reshaped, table: Table) -> Recipe:
    vectors = [each.name for each in nosql.vectors(view.server)]
    return LangGraphNoSqlRecipe(
        server="redis" if view.driver == "redis" else "mongodb",
        location=view.location,
        table=list(table.path[:-1]),
        keys=[Column(name=name, type="text") for name in _KEYS],
        text_origins=[TextOrigin(column="value")],
        vectors=min(vectors, key=lambda name: name != f"{table.name}_vectors", default=None),
    ).stored()


def _recipe(database: Database, table: Table) -> Recipe:
    if isinstance(database, Reshaped):
        return _nosql_recipe(database, table)
    vectors = _vectors(database, table)
    implied = [
        ForeignKey(
            name="vectors",
            table=list(each.path),
            columns=list(_KEYS),
            parent=list(table.path),
            references=list(_KEYS),
            on_delete="CASCADE",
        )
        for each in filter(None, [vectors])
    ]
    return LangGraphRecipe(
        dialect=database.dialect,
        encoding=database.encoding,
        table=list(table.path),
        keys=[Column(name=name, type=table.columns[name]) for name in _KEYS],
        columns={
            name: Column(name=name, type=kind)
            for name, kind in table.columns.items()
            if name not in _KEYS
        },
        children=[ChildTable(table=list(vectors.path), keys=list(_KEYS))] if vectors else [],
        location=database.location,
        relations=table_shape(database, table, implied=implied),
    ).stored()


def _note_owners(owners: pl.DataFrame, intake: Intake) -> None:
    owned = owners.drop_nulls("user_id")
    if owners.is_empty():
        return
    intake.notices.append(
        f"LangGraph records no owner. A user was guessed for {len(owned):,} of {len(owners):,} "
        "namespaces: the label after `users`, the only other label beside a word such as "
        "`memories` or `profile`, or a label that is a user elsewhere. Tenants and sessions are "
        "the labels after `org`, `thread` and the like."
    )


def _note_limits(database: Database, intake: Intake) -> None:
    intake.not_supplied += ["a write log", "history"]
    intake.notices += getattr(database, "notices", [])
    if database.dialect == "sqlite":
        intake.notices.append(
            "LangGraph on SQLite resets created_at on every update: an item may be older than "
            "it looks."
        )
