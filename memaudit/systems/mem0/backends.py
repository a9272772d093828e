"""Which collections are mem0's, told by the shape of their payloads."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database, Table
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.ingest import columns
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.connectors.vectors.points import Points
from memaudit.snapshot.manifest import Column
from memaudit.store.mapping import Origin
from memaudit.systems.mem0 import nosql
from memaudit.systems.mem0.recipe import Backend, Mem0Recipe, NodeRecipe, PgvectorRecipe
from memaudit.systems.qdrant import read as qdrant

_MD5 = "[0-9a-f]{32}"
_SAMPLE = 50


def holds_mem0(place: Place) -> bool:
    """Whether a Chroma or Qdrant store seems to. `classify` has the last word."""
    if place.database and place.has_table("embedding_metadata", "key"):
        return _has_keys(place.database, {b"data", b"hash", b"created_at"})
    return bool(qdrant.claim([place])) and any(
        map(_is_mem0_payload, qdrant.first_payloads(place, _SAMPLE))
    )


def _has_keys(database: Database, wanted: set[bytes]) -> bool:
    for batch in database.read(database.tables["embedding_metadata"], ["key"]):
        if not (wanted := wanted - set(batch["key"].unique().to_pylist())):
            return True
    return False


def _is_mem0_payload(payload: Any) -> bool:
    return (
        isinstance(payload, dict)
        and isinstance(payload.get("data"), str)
        and isinstance(payload.get("hash"), str)
        and re.fullmatch(_MD5, payload["hash"]) is not None
    )


def vector_tables(place: Place) -> list[Table]:
    """Tables as mem0 creates them for pgvector, Redis and MongoDB, and its Node SDK in SQLite."""
    if isinstance(place.database, Records):
        return nosql.tables(place.database)
    tables = place.database.tables.values() if place.database else ()
    return [table for table in tables if table.columns.keys() == {"id", "vector", "payload"}]


def load_tables(place: Place, points: Points) -> None:
    tables, database = vector_tables(place), place.database
    if not tables or database is None:
        return
    if isinstance(database, Records):
        nosql.load(database, points)
        return
    database.hold(tables)
    for table in tables:
        collection = points.new_collection(*_described(database, table))
        for rows in read_rows(database, table.name, ["id", "payload"], points.intake):
            locator = pl.concat_str(pl.lit(f"{table.name} row "), POSITION)
            payload = columns.as_content(rows["payload"])["text"]
            points.add(collection, rows.select("id", payload=payload, locator=locator))
        # The script takes the memories. This is for the entities, which are in such a table too.
        database.note_keys(
            table,
            "residue",
            user_id=[Origin(column="payload", path=f"$.{key}") for key in ("user_id", "userId")],
            tenant_id=[Origin(column="payload", path="$.tenant_id")],
        )
    points.intake.note_database(database, "mem0")


def _described(database: Database, table: Table) -> tuple[list[str], Backend]:
    keys, location = [Column(name="id", type=table.columns["id"])], database.location
    if database.dialect == "sqlite":
        # The entities are in a file of their own, under the same name as the memories.
        name = table.name + "_entities" * Path(location).stem.endswith("_entities")
        return [name], NodeRecipe(keys=keys, location=location, collection=table.name)
    return [table.name], PgvectorRecipe(
        dialect=database.dialect,
        table=list(table.path),
        keys=keys,
        columns={"payload": Column(name="payload", type=table.columns["payload"])},
        location=location,
        collection=table.path[-1],
    )


def classify(points: Points, histories: Sequence[Place]) -> bool:
    """Give each collection its role and its recipe. False if none holds mem0's memories."""
    has_messages = any(place.has_table("messages", "session_scope") for place in histories)
    points.db.execute(_CLASSIFY, {"has_history": bool(histories), "has_messages": has_messages})
    points.db.execute(_NODE_OWNERS)
    roles = points.db.execute("SELECT collection, role, honours_expiry FROM collections").fetchall()
    database = histories[0].database if histories else None
    history = database.location if database else None
    for number, role, honours_expiry in roles:
        collection = points.collections[number]
        recipe = collection.recipe
        if role == "auxiliary":
            del points.intake.recipes[collection.container]
            points.intake.notices.append(f"{collection.name} is mem0's own, and holds no memories.")
        elif role == "managed" and isinstance(recipe, Backend):
            own = Mem0Recipe(
                kind=recipe.kind, backend=recipe, history=history, honours_expiry=honours_expiry
            )
            points.intake.recipes[collection.container] = own.stored()
    return any(role == "managed" for _, role, _ in roles)


_CLASSIFY = rf"""
UPDATE collections SET role = found.role, honours_expiry = found.role = 'managed' AND NOT is_old
FROM (
    WITH evidence AS (
        SELECT collection, count(*) FILTER (is_live) AS size,
               bool_or(field[1] IS NOT NULL AND regexp_full_match(field[2], '{_MD5}')
                       OR id IN (SELECT memory_id FROM events)) AS has_memories,
               bool_or(field[3] IS NOT NULL) AS has_links,
               -- 1.x takes no notice of an expiration_date. It writes no lemmas, keeps no messages,
               -- and at first wrote Pacific times. A plan sets its date only through 2.x.
               count(coalesce(field[4], field[6])) = 0 AND (
                   bool_or(regexp_matches(field[5], '-0[78]:00$')) IS true
                   OR NOT if($has_history, $has_messages, bool_or(field[7] = '1970-01-01') IS true)
               ) AS is_old
        FROM (
            SELECT collection, id, is_live, json_extract_string(payload, [
                '$.data', '$.hash', '$.linked_memory_ids', '$.text_lemmatized', '$.created_at',
                '$.textLemmatized', '$.expiration_date'
            ]) AS field
            FROM (SELECT collection, id, payload, true AS is_live FROM points
                  UNION ALL SELECT collection, id, payload, false FROM queue)
        ) GROUP BY collection
    )
    -- An export is managed from the start, and never has lemmas.
    SELECT collection, coalesce(is_old AND c.role <> 'managed', false) AS is_old,
           CASE WHEN has_memories OR c.role = 'managed' THEN 'managed'
                WHEN suffix(name, 'mem0migrations') OR suffix(name, '_entities') AND (
                    has_links OR name[:-10] IN (
                        SELECT name FROM collections JOIN evidence USING (collection)
                        WHERE has_memories)
                    OR size IS NULL) THEN 'auxiliary'
                WHEN size IS NULL AND (name = 'mem0' OR $has_history) THEN 'managed'
                ELSE 'plain' END AS role
    FROM collections c LEFT JOIN evidence USING (collection)
) found WHERE found.collection = collections.collection
"""
# Before version 3, the Node SDK spelled a memory's owners in camel case.
_NODE_OWNERS = """
UPDATE points SET payload = json_merge_patch(json_merge_patch('{}', json_object(
    'user_id', payload -> '$.userId', 'agent_id', payload -> '$.agentId',
    'run_id', payload -> '$.runId')), payload)
WHERE regexp_matches(payload, '"(user|agent|run)Id"')
  AND collection IN (SELECT collection FROM collections WHERE role = 'managed')
"""
