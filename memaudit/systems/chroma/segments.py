"""Chroma's records: one row of `embeddings`, and one row for each value of its metadata."""

from pathlib import Path

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE, Database
from memaudit.connectors.vectors.points import Points
from memaudit.errors import MemauditError
from memaudit.systems.chroma.recipe import ChromaRecipe

_REQUIRED = {
    "collections": {"id", "name"},
    "segments": {"id", "collection"},
    "embeddings": {"id", "segment_id", "embedding_id"},
    "embedding_metadata": {"id", "key", "string_value"},
}
_VALUE = ("id", "key", "int_value", "float_value", "bool_value")
_DEFAULTS = ["default_tenant", "default_database"]
# DuckDB cannot spill the lists that it is aggregating, so payloads are built in runs.
_RECORDS_A_RUN, _BYTES_A_RUN = 100_000, 64 * 2**20


def load(database: Database, points: Points) -> None:
    """Also leaves `numbered`, from Chroma's collection ids to ours, and `live`."""
    for table, columns in _REQUIRED.items():
        if table not in database.tables or not columns <= database.tables[table].columns.keys():
            raise MemauditError(
                f"{database.location} is a Chroma file without its table {table}. Restore it."
            )
    points.stage(database, "collections", ["id", "name", "database_id"], name="named")
    points.stage(database, "databases", ["id", "name", "tenant_id"])
    points.stage(database, "segments", ["id", "collection", "scope"])
    points.stage(
        database, "embeddings", ["id", "segment_id", "embedding_id", "seq_id", "created_at"]
    )
    points.stage(database, "embedding_metadata", _VALUE, ["string_value"])
    points.stage(database, "embedding_metadata_array", _VALUE, ["string_value"])
    points.stage(
        database, "embedding_fulltext_search_content", ["id"], ["c0"], name="fts", feeds="residue"
    )
    _number_collections(database, points)
    points.db.execute(_LIVE)
    for rows in points.batches(f"SELECT locator FROM live WHERE size > {MAX_RECORD_BYTES}"):
        points.intake.flag("memories", rows, TOO_LARGE, "lost")
    for (run,) in points.db.execute("SELECT DISTINCT run FROM live ORDER BY 1").fetchall():
        points.db.execute(_POINTS, {"run": run})
    points.stage(database, "max_seq_id", ["segment_id", "seq_id"], feeds="writes")
    if dropped := points.number(f"SELECT count(*) FROM ({_ORPHANED}) WHERE was_dropped"):
        points.intake.notices.append(
            f"Records of dropped collections, which Chroma never returns: {dropped:,}. "
            "Their text is in residue."
        )
    for rows in points.batches(f"FROM ({_ORPHANED}) WHERE NOT was_dropped"):
        points.intake.flag("memories", rows, "the record belongs to no collection", "lost")
    points.deliver("residue", _LEFT_BEHIND)


def _number_collections(database: Database, points: Points) -> None:
    named = points.db.execute(
        "SELECT n.id, coalesce(d.tenant_id, ?), coalesce(d.name, ?), coalesce(n.name, n.id) "
        "FROM named n LEFT JOIN databases d ON d.id = n.database_id ORDER BY n.position",
        _DEFAULTS,
    ).fetchall()
    if not named:
        points.intake.problem("memories", database.location, "it has no collection", "partial")
    points.db.execute("CREATE OR REPLACE TABLE numbered (uuid TEXT, collection INTEGER, name TEXT)")
    for uuid, tenant, space, name in named:
        folder = str(Path(database.location).parent)
        recipe = ChromaRecipe(location=folder, collection=name, tenant=tenant, database=space)
        path = [name] if [tenant, space] == _DEFAULTS else [tenant, space, name]
        number = points.new_collection(path, recipe, has_documents=True)
        points.db.execute("INSERT INTO numbered VALUES (?, ?, ?)", [uuid, number, name])


_LIVE = f"""
CREATE OR REPLACE VIEW cells AS
    SELECT *, false AS in_list FROM embedding_metadata
    UNION ALL SELECT *, true FROM embedding_metadata_array;
CREATE OR REPLACE TABLE live AS
SELECT e.position, e.id AS row_id, n.collection, e.embedding_id AS id,
       try_cast(e.seq_id AS BIGINT) AS seq_id, e.created_at || 'Z' AS stored_at,
       'embeddings row ' || e.position AS locator, coalesce(size, 0) AS size,
       (sum(coalesce(size, 0) + {_BYTES_A_RUN // _RECORDS_A_RUN}) OVER (ORDER BY e.position)
        // {_BYTES_A_RUN})::BIGINT AS run
FROM embeddings e
JOIN segments s ON s.id = e.segment_id
JOIN numbered n ON n.uuid = s.collection
LEFT JOIN (SELECT id, sum(octet_length(string_value)) AS size FROM cells GROUP BY id) sizes
    ON sizes.id = e.id
"""
_POINTS = f"""
INSERT INTO points BY NAME
WITH run AS (FROM live WHERE run = $run AND size <= {MAX_RECORD_BYTES}),
typed AS (
    SELECT id AS row_id, key, in_list, position, string_value,
           CASE WHEN string_value IS NOT NULL THEN to_json(decode(string_value, 'replace'))
                WHEN bool_value IS NOT NULL THEN to_json(bool_value <> '0')
                WHEN int_value IS NOT NULL THEN to_json(try_cast(int_value AS BIGINT))
                ELSE to_json(try_cast(float_value AS DOUBLE)) END::TEXT AS value
    FROM cells WHERE id IN (SELECT row_id FROM run)
), members AS (
    SELECT row_id, key, to_json(key)::TEXT || ':' || coalesce(value, 'null') AS member
    FROM typed WHERE NOT in_list AND key <> 'chroma:document'
    UNION ALL
    SELECT row_id, key,
           to_json(key)::TEXT || ':[' || string_agg(value, ',' ORDER BY position) || ']'
    FROM typed WHERE in_list GROUP BY row_id, key
), payloads AS (
    SELECT row_id, string_agg(member, ',') AS members FROM members GROUP BY row_id
)
SELECT collection, run.position, id, stored_at, locator, d.string_value AS document,
       '{{' || coalesce(members, '') || '}}' AS payload
FROM run LEFT JOIN payloads USING (row_id)
LEFT JOIN (FROM typed WHERE key = 'chroma:document' AND NOT in_list) d USING (row_id)
ORDER BY run.position
"""
# Dropping a collection in 0.5 or 0.6 removes it and its segments, and nothing else. In a damaged
# file, by contrast, a collection has lost its segment, or a segment its collection.
_ORPHANED = """
SELECT 'embeddings row ' || position AS locator, coalesce(
    segment_id IN (SELECT segment_id FROM max_seq_id EXCEPT SELECT id FROM segments)
    AND NOT EXISTS (SELECT uuid FROM numbered
                    EXCEPT SELECT collection FROM segments WHERE scope = 'METADATA'), false
) AS was_dropped
FROM embeddings ANTI JOIN live USING (position)
"""
# Deleting by SQL, or dropping a collection in an early version, leaves these rows.
_LEFT_BEHIND = """
WITH documents AS (FROM embedding_metadata WHERE key IN ('chroma:document', 'data'))
SELECT 'embedding_metadata' AS place, string_value AS text,
       'embedding_metadata row ' || position AS locator, user_id
FROM documents d ANTI JOIN live ON live.row_id = d.id LEFT JOIN (
    SELECT id, string_value AS user_id FROM embedding_metadata WHERE key = 'user_id'
) USING (id) WHERE string_value IS NOT NULL
UNION ALL
SELECT 'embedding_fulltext_search', c0, 'embedding_fulltext_search row ' || position, NULL
FROM fts ANTI JOIN documents d ON d.id = fts.id AND d.string_value = fts.c0
WHERE octet_length(c0) > 0
"""
