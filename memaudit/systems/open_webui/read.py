"""Open WebUI's `memory` table, joined to its vectors in Chroma or pgvector."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_mapped
from memaudit.connectors.vectors.payloads import deliver_records
from memaudit.connectors.vectors.points import Points
from memaudit.store.mapping import Mapping
from memaudit.systems.chroma import queue
from memaudit.systems.chroma import read as chroma
from memaudit.systems.open_webui import SYSTEM, VECTORS, vectors
from memaudit.systems.open_webui.conversations import has_chats
from memaudit.systems.open_webui.recipe import COLLECTION, MemoryRecipe

_COLUMNS: dict[str, dict[str, Any]] = {
    "memory": {"text": "content", "kind": "type"},
    # The model can read and write a user's notes through its tools.
    "note": {
        "text": [{"column": "data", "path": "$.content.md"}, "title"],
        "kind": {"value": "note"},
    },
}
_CHROMA = Path("vector_db", "chroma.sqlite3")


def claim(places: Sequence[Place]) -> list[Place]:
    return [each for parts in _installations(places) for each in parts if each]


def tables(place: Place) -> list[str]:
    if chroma.claim([place]):
        return chroma.tables(place)
    own = [name for name in (*_COLUMNS, "knowledge") if _has_rows(place) and place.has_table(name)]
    return own + [vectors.CHUNKS] * _has_chunks(place)


def read(places: Sequence[Place], intake: Intake) -> None:
    for rows, store in _installations(places):
        assert rows.database is not None
        _read_rows(rows.database, store, intake)
        if store and store.database:
            _read_vectors(rows.database, store, intake)
            intake.note_database(store.database, SYSTEM.name)
            continue
        intake.not_supplied.append(VECTORS)
        if rows.path and (beside := rows.path.parent / _CHROMA).is_file():
            reason = "the vectors of Open WebUI's memories: give the folder that holds both"
            intake.unread(beside, reason, loadable=True)


def _installations(places: Sequence[Place]) -> list[tuple[Place, Place | None]]:
    """Each database of rows, with the nearest store of vectors."""
    if not (databases := list(filter(_has_rows, places))):
        return []
    stores = [*filter(_is_its_chroma, chroma.claim(places)), *filter(_has_chunks, places)]
    pairs = [(rows, store) for rows in databases for store in stores]
    paired: dict[Place, Place] = {}
    for rows, store in sorted(pairs, key=_nearness, reverse=True):
        if store not in paired.values():
            paired.setdefault(rows, store)
    return [(rows, paired.get(rows)) for rows in databases]


def _nearness(pair: tuple[Place, Place]) -> int:
    names = [os.path.realpath(each.path) if each.path else each.name for each in pair]
    return len(os.path.commonprefix([name.split(os.sep) for name in names]))  # noqa: PTH206, RUF071


def _has_rows(place: Place) -> bool:
    return has_chats(place) and place.has_table("memory", "id", "user_id", "content")


def _has_chunks(place: Place) -> bool:
    return place.has_table(vectors.CHUNKS, "id", "collection_name", "text", "vmetadata")


def _is_its_chroma(place: Place) -> bool:
    if place.path and place.path.parts[-2:] == _CHROMA.parts:
        return True
    if not (place.database and place.has_table("collections", "name")):
        return False
    batches = place.database.read(place.database.tables["collections"], ["name"])
    names = [name for batch in batches for name in batch["name"].drop_null().to_pylist()]
    return any(name.startswith(COLLECTION.encode()) for name in names)


def _read_rows(database: Database, store: Place | None, intake: Intake) -> None:
    known = set(intake.recipes)
    read_mapped(database, _mapping("memory"), intake)
    [container] = intake.recipes.keys() - known
    folder = None
    if store and store.database and chroma.claim([store]):
        folder = str(Path(store.database.location).parent)
    if (stored := intake.recipes[container]).kind == "table":
        recipe = MemoryRecipe.of(stored).model_copy(update={"chroma": folder})
        intake.recipes[container] = recipe.stored()
    if "note" in database.tables:
        read_mapped(database, _mapping("note"), intake)
    if "knowledge" in database.tables:
        reason = "the names of document collections, whose text is in the vector store"
        intake.unread(f"{database.location}: knowledge", reason, loadable=False)
    intake.note_database(database, SYSTEM.name)


def _mapping(table: str) -> Mapping:
    columns = _COLUMNS[table] | {name: name for name in ("user_id", "created_at", "updated_at")}
    section = {"table": table, "key": "id", "columns": columns}
    return Mapping.model_validate({"required": [], "memories": section})


def _read_vectors(rows: Database, store: Place, intake: Intake) -> None:
    assert store.database is not None
    with Points(store.workspace.scratch, intake) as points:
        points.stage(rows, "memory", ["id", "user_id", "path"], ["content"], feeds="residue")
        if not chroma.claim([store]):
            vectors.take_from_table(store.database, points)
            vectors.deliver(points)
            return
        chroma.load([store], points, SYSTEM.name)
        vectors.take_from_points(points)
        vectors.deliver(points)
        deliver_records(points)  # The other collections hold documents, which it searches too.
        points.db.execute("INSERT INTO records BY NAME SELECT id AS memory_id, text FROM vectors")
        queue.deliver(points, except_ids="SELECT memory_id FROM entries WHERE role = 'managed'")
