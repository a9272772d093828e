"""`embeddings_queue`: an accidental write log, which Chroma purges now and then."""

from memaudit.connectors.drivers.base import Database
from memaudit.connectors.vectors.points import Points
from memaudit.store.mapping import Origin

# No request may go: Chroma would give its number to a new one, and then take that for applied.
_AS_A_DELETE = {"operation": 3, "vector": None, "encoding": None, "metadata": None}
TABLE = """
CREATE TABLE queue (
    collection INTEGER, uuid TEXT, id TEXT, seq_id BIGINT, written_at TEXT, asked TEXT,
    payload TEXT, locator TEXT, ignored BOOLEAN, existed BOOLEAN, life BIGINT, pending BOOLEAN)
"""


def load(database: Database, points: Points) -> None:
    """Follows `segments.load` of the same database."""
    columns = ["seq_id", "created_at", "operation", "topic", "id"]
    points.stage(database, "embeddings_queue", columns, ["metadata"], feeds="writes")
    database.note_keys(
        database.tables.get("embeddings_queue"),
        "residue",
        blank=_AS_A_DELETE,
        position="seq_id",
        memory_id="id",
        user_id=[Origin(column="metadata", path="$.user_id")],
        tenant_id=[Origin(column="metadata", path="$.tenant_id")],
    )
    for rows in points.batches(_UNREADABLE):
        points.intake.flag("writes", rows, "the queued metadata is not a JSON object", "partial")
        points.intake.add("residue", rows)
    points.db.execute(_REPLAY)


def deliver(points: Points, *, except_ids: str = "SELECT '' WHERE false") -> None:
    """Follows `deliver_records`. The memories in `except_ids` have a better history elsewhere."""
    points.db.execute(_ENTRIES)
    points.deliver("writes", f"FROM ({_WRITES}) WHERE memory_id NOT IN ({except_ids})")
    points.deliver("residue", _RESIDUE)
    if pending := points.number("SELECT count(*) FROM queue WHERE pending"):
        reason = f"Chroma has yet to apply {pending:,} queued writes; their text is in residue"
        points.intake.problem("memories", "embeddings_queue", reason, "partial")


_UNREADABLE = """
SELECT 'embeddings_queue' AS place, metadata AS text, 'embeddings_queue row ' || position AS locator
FROM embeddings_queue
WHERE metadata IS NOT NULL AND NOT is_object(decode(metadata, 'replace'))
"""
# Chroma queues every request, even an add of an id that exists or an update of one that does not.
_REPLAY = """
INSERT INTO queue BY NAME
WITH applied AS (
    SELECT s.collection AS uuid, max(try_cast(m.seq_id AS BIGINT)) AS last_applied
    FROM max_seq_id m JOIN segments s ON s.id = m.segment_id AND s.scope = 'METADATA' GROUP BY 1
), requests AS (
    SELECT position AS seq_id, id, created_at || 'Z' AS written_at,
           regexp_extract(topic, '[^/]*$') AS uuid, 'embeddings_queue row ' || position AS locator,
           ['add', 'update', 'upsert', 'delete'][try_cast(operation AS INTEGER) + 1] AS asked,
           CASE WHEN is_object(decode(metadata, 'replace')) THEN decode(metadata, 'replace')
                ELSE '{}' END AS payload
    FROM embeddings_queue
), placed AS (
    SELECT r.*, n.collection, l.stored_at, l.seq_id AS last_change,
           coalesce(r.seq_id > last_applied, false) AS pending,
           last_value(CASE WHEN asked <> 'update' THEN asked <> 'delete' END IGNORE NULLS)
               OVER earlier AS was_there,
           count(*) FILTER (asked = 'delete') OVER earlier AS life,
           count(*) FILTER (asked = 'delete') OVER (PARTITION BY r.uuid, r.id) AS deletes
    FROM requests r LEFT JOIN numbered n USING (uuid) LEFT JOIN applied USING (uuid)
    LEFT JOIN live l ON l.collection = n.collection AND l.id = r.id
    WINDOW earlier AS (PARTITION BY r.uuid, r.id ORDER BY r.seq_id
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT collection, uuid, id, seq_id, written_at, asked, payload, locator, life, pending,
       -- Where the queue was purged, the record itself tells whether it is older than the request.
       coalesce(was_there, CASE WHEN life = deletes THEN
           CASE WHEN stored_at IS NULL THEN false
                WHEN stored_at < written_at OR last_change < seq_id OR asked = 'update' THEN true
           END END) AS existed,
       coalesce(CASE asked WHEN 'add' THEN existed WHEN 'upsert' THEN false ELSE NOT existed END,
                false) AS ignored
FROM placed;
UPDATE points SET changed_at = q.written_at
FROM queue q JOIN live l USING (collection, id, seq_id)
WHERE q.existed AND points.collection = q.collection AND points.id = q.id;
"""
_ENTRIES = """
CREATE VIEW entries AS
SELECT q.*, role, memory_id(role, coalesce(prefix, uuid), id) AS memory_id,
       encode(coalesce(CASE WHEN role IS DISTINCT FROM 'plain' THEN payload ->> '$.data' END,
                       payload ->> '$."chroma:document"')) AS text,
       CASE role WHEN 'managed' THEN payload ->> '$.user_id' ELSE user_id_in(payload) END
           AS user_id,
       json_merge_patch(payload, json_object(
           CASE role WHEN 'managed' THEN 'data' ELSE 'chroma:document' END, NULL,
           'chroma:operation', asked))::TEXT AS extra
FROM queue q LEFT JOIN collections USING (collection)
"""
# An update carries only the keys that it changes, so the text and the owner are carried forward.
_SO_FAR = "WINDOW so_far AS (PARTITION BY collection, uuid, id, life ORDER BY seq_id)"
_OWNER = "last_value(CASE WHEN NOT ignored THEN user_id END IGNORE NULLS) OVER so_far"
_WRITES = f"""
SELECT 'queue-' || seq_id AS write_id, memory_id, 'history' AS basis, seq_id AS sequence,
       written_at, locator, extra,
       CASE WHEN asked <> 'upsert' THEN asked WHEN existed THEN 'update' ELSE 'add' END
           AS operation,
       CASE WHEN ignored THEN 'reject' ELSE 'admit' END AS decision,
       coalesce(user_id, {_OWNER}) AS subject_user_id, session_id_in(payload) AS session_id,
       CASE WHEN ignored THEN sha256(text) END AS candidate_sha256,
       CASE WHEN NOT ignored AND asked <> 'delete'
            THEN last_value(CASE WHEN NOT ignored THEN sha256(text) END IGNORE NULLS) OVER so_far
       END AS stored_sha256
FROM entries WHERE role IS DISTINCT FROM 'auxiliary' AND NOT pending {_SO_FAR}
"""
_RESIDUE = f"""
SELECT * FROM (
    SELECT memory_id, 'embeddings_queue' AS place, written_at, locator, extra,
           coalesce(user_id, {_OWNER}) AS user_id, tenant_id_in(payload) AS tenant_id,
           coalesce(text, encode(payload ->> ('$.' || text_key(payload)))) AS text
    FROM entries {_SO_FAR}
) old ANTI JOIN records r ON r.memory_id = old.memory_id AND r.text = old.text
WHERE old.text IS NOT NULL
"""
