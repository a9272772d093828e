"""Tells the vectors that only repeat a row from those that hold text which no row has."""

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.vectors.points import Points
from memaudit.systems.open_webui.recipe import COLLECTION, REBUILD, VECTOR_PLACE

CHUNKS = "document_chunk"


def take_from_points(points: Points) -> None:
    """Moves the memories' vectors out of Chroma's `points`, into `vectors`."""
    points.db.execute(_FROM_POINTS)


def take_from_table(database: Database, points: Points) -> None:
    text = ["id", "collection_name", "vmetadata"]
    points.stage(database, CHUNKS, text, ["text"], feeds="residue")
    if database.tables[CHUNKS].columns["text"].lower() == "bytea":
        reason = "Open WebUI has encrypted these vectors' text"
        points.intake.unread(f"{database.location}: {CHUNKS}", reason, loadable=True)
        points.db.execute(f"DELETE FROM {CHUNKS}")
    database.note_keys(database.tables[CHUNKS], "residue", memory_id="id")
    points.db.execute(_FROM_TABLE)
    points.deliver("residue", _DOCUMENTS)


def deliver(points: Points) -> None:
    """Needs the staged `memory` table."""
    points.deliver("residue", _STALE)
    if stale := points.number(f"SELECT count(*) FROM ({_STALE})"):
        points.intake.notices.append(
            f"Memories that were deleted or changed, but that Open WebUI can still retrieve from "
            f"their vectors: {stale:,}. Their text is in residue. {REBUILD}"
        )


_OWNER = f"substr(name, {len(COLLECTION) + 1})"
_FROM_POINTS = f"""
UPDATE collections SET role = 'managed' WHERE starts_with(name, '{COLLECTION}');
CREATE VIEW owners AS
SELECT collection, {_OWNER} AS owner FROM collections WHERE role = 'managed';
CREATE TABLE vectors AS
SELECT id, owner, document AS text, payload, stored_at, locator
FROM points JOIN owners USING (collection);
DELETE FROM points WHERE collection IN (SELECT collection FROM owners);
UPDATE queue SET payload = json_merge_patch(payload, json_object('user_id', owner))::TEXT
FROM owners WHERE owners.collection = queue.collection;
"""
_FROM_TABLE = f"""
CREATE VIEW chunks AS
SELECT id, collection_name AS name, text, '{CHUNKS} row ' || position AS locator,
       CASE WHEN is_object(vmetadata) THEN vmetadata ELSE '{{}}' END AS payload
FROM {CHUNKS};
CREATE VIEW vectors AS
SELECT *, {_OWNER} AS owner, NULL::TEXT AS stored_at
FROM chunks WHERE starts_with(name, '{COLLECTION}');
"""
_DOCUMENTS = f"""
SELECT '{CHUNKS}' AS place, 'document search' AS retrieved_by, text, locator, payload AS extra
FROM chunks WHERE NOT starts_with(coalesce(name, ''), '{COLLECTION}') AND text NOT NULL
"""
# A row's path is embedded above its text. The prompt gets the vector's own path as a label.
_STALE = f"""
SELECT id AS memory_id, '{VECTOR_PLACE}' AS place, 'memory search' AS retrieved_by, text,
       owner AS user_id, stored_at AS written_at, locator, payload AS extra
FROM vectors v WHERE text NOT NULL AND NOT EXISTS (
    FROM memory m WHERE m.id = v.id AND m.user_id = v.owner
    AND v.text = encode(coalesce(nullif(m.path, '') || chr(10), '')) || m.content
    AND coalesce(v.payload ->> '$.path', '') IN ('', m.path))
"""
