"""The joins that turn PowerContext's staged tables into the snapshot's."""

from memaudit.connectors.ingest.intake import Effect

ATOMIC = "atomic-memory"

PREPARE = f"""
CREATE MACRO escaped(part) AS replace(replace(part, '%', '%25'), '/', '%2F');
CREATE MACRO id_of(scope, family, artifact) AS
    escaped(scope) || '/' || escaped(family) || '/' || escaped(artifact);
CREATE MACRO in_utc(written) AS
    regexp_replace(written, '^(\\d{{4}}-\\d\\d-\\d\\d[ T][\\d:.]+)$', '\\1Z');
CREATE MACRO tier_of(family) AS CASE
    WHEN family IN ('experience', 'handoff') THEN 'episodic'
    WHEN family = 'profile' THEN 'structured'
    WHEN family IN ('skill', 'prompt') THEN 'working'
    ELSE 'semantic' END;

CREATE VIEW revisions AS
SELECT a.* EXCLUDE (text, created_at), id_of(scope_id, family, artifact_id) AS memory_id,
       coalesce(CASE WHEN family = '{ATOMIC}' THEN document ->> '$.text' END, text) AS text,
       in_utc(created_at) AS written_at, 'pc_artifacts row ' || a.position AS locator,
       h.position IS NOT NULL AS is_head
FROM pc_artifacts a LEFT JOIN pc_artifact_heads h USING (scope_id, family, artifact_id, revision);

CREATE TABLE sources AS
SELECT scope_id, source_type, source_id, fault, position,
       (document ->> '$.value.internal.role') IS NOT DISTINCT FROM 'lineage_only' AS is_synthetic,
       coalesce(encode(coalesce(
           document ->> '$.value.content', document ->> '$.value.payload',
           document ->> '$.content', document
       )), raw) AS body,
       coalesce(
           document ->> '$.value.metadata.url', document ->> '$.value.metadata.uri',
           document ->> '$.value.payload.url', document ->> '$.value.payload.uri'
       ) AS uri,
       document ->> '$.value.definition_version' AS definition_version,
       -- PowerContext checks the fingerprint of an observation only. Other sources have none.
       CASE WHEN (document ->> '$.representation') = 'observation'
            THEN document ->> '$.value.definition_fingerprint' END AS definition_fingerprint,
       json_object(
           'scope_id', scope_id, 'source_type', source_type, 'source_id', source_id,
           'journal_position', journal_position,
           'definition_version', document ->> '$.value.definition_version',
           'definition_fingerprint', document ->> '$.value.definition_fingerprint',
           'metadata', document -> '$.value.metadata'
       ) AS extra
FROM pc_sources;
"""

MEMORIES = """
WITH started AS (
    SELECT memory_id, arg_min(written_at, try_cast(revision AS BIGINT)) AS created_at
    FROM revisions GROUP BY memory_id
)
SELECT memory_id, artifact_id AS native_id,
       list_transform([scope_id, family, artifact_id], lambda part: {type: 'text', value: part})
           AS native_key,
       family, text, scope_id AS tenant_id,
       tier_of(family) AS tier, coalesce(document ->> '$.kind', family) AS kind,
       if(lifecycle_state IN ('deprecated', 'retired'), 'revoked', 'live') AS state,
       CASE WHEN merged_into_id IS NOT NULL THEN 'merged into ' || merged_into_id
            WHEN replacement_artifact_id IS NOT NULL THEN 'replaced by ' || replacement_artifact_id
            WHEN lifecycle_state = 'deprecated' THEN 'forgotten'
            WHEN lifecycle_state = 'retired' THEN 'retired' END AS revoked_reason,
       created_at, written_at AS updated_at, locator,
       json_object(
           'scope_id', scope_id, 'scope_title', title, 'parent_scope_id', parent_scope_id,
           'family', family, 'revision', try_cast(revision AS BIGINT),
           'state_version', try_cast(governance_generation AS BIGINT),
           'lifecycle_state', lifecycle_state, 'merged_into_id', merged_into_id,
           'created_by', created_by, 'content', document::JSON
       )::TEXT AS extra
FROM revisions r
JOIN pc_artifact_heads USING (scope_id, family, artifact_id, revision)
LEFT JOIN started USING (memory_id) LEFT JOIN pc_scopes USING (scope_id)
WHERE fault IS NULL ORDER BY r.position
"""

WRITES = """
WITH cited AS (
    SELECT scope_id, family, artifact_id, revision,
           list({
               sha256: sha256(body), uri: uri, size: octet_length(body)::BIGINT,
               tool_name: NULL::TEXT, tool_call_id: NULL::TEXT,
               grade: 'recorded', reason: NULL::TEXT
           } ORDER BY try_cast(ordinal AS BIGINT)) AS sources,
           list({
               source_sha256: sha256(body), definition_scope: scope_id,
               definition_name: source_type, definition_version: definition_version,
               definition_fingerprint: definition_fingerprint
           } ORDER BY try_cast(ordinal AS BIGINT)) AS definitions,
           list(extra ORDER BY try_cast(ordinal AS BIGINT)) AS described
    FROM pc_artifact_lineage_sources JOIN sources USING (scope_id, source_type, source_id)
    WHERE NOT is_synthetic AND fault IS NULL GROUP BY ALL
)
SELECT memory_id || '@' || revision AS write_id, memory_id, 'history' AS basis,
       revision AS sequence, written_at, if(revision = '1', 'add', 'update') AS operation,
       'admit' AS decision, scope_id AS tenant_id, sha256(text) AS stored_sha256, sources, locator,
       definitions, json_object(
           'created_by', created_by, 'restored_from_revision', restored_from_revision,
           'rollback_reason', rollback_reason, 'sources', described
       )::TEXT AS extra
FROM revisions LEFT JOIN cited USING (scope_id, family, artifact_id, revision) ORDER BY position
"""

# A revision names its own predecessor too, which is history and no derivation.
DERIVATIONS = """
SELECT DISTINCT * FROM (
    SELECT id_of(scope_id, upstream_family, upstream_artifact_id) AS parent_id,
           id_of(scope_id, family, artifact_id) AS child_id
    FROM pc_artifact_lineage_artifacts
    UNION ALL
    SELECT id_of(source_scope_id, source_family, source_artifact_id),
           id_of(target_scope_id, target_family, target_artifact_id)
    FROM pc_artifact_publications
) WHERE parent_id <> child_id ORDER BY ALL
"""

PAYLOADS = """
SELECT sha256(body) AS source_sha256, body, arg_min(extra, position)::TEXT AS extra
FROM sources WHERE NOT is_synthetic AND fault IS NULL GROUP BY body ORDER BY min(position)
"""

# Search answers from the projection, so its text counts even where no active revision has it.
STRAY_PROJECTIONS = f"""
SELECT id_of(scope_id, '{ATOMIC}', artifact_id) AS memory_id, text, scope_id AS tenant_id,
       'pc_atomic_memory_current row ' || position AS locator
FROM pc_atomic_memory_current ANTI JOIN (
    SELECT scope_id, artifact_id, text
    FROM revisions JOIN pc_artifact_heads USING (scope_id, family, artifact_id, revision)
    WHERE family = '{ATOMIC}' AND lifecycle_state = 'active'
) USING (scope_id, artifact_id, text)
"""

RESIDUE = f"""
SELECT memory_id, coalesce(encode(text), raw) AS text, scope_id AS tenant_id, locator, written_at,
       tier_of(family) AS tier,
       'pc_artifacts (' || if(fault IS NULL, 'old revision', 'unreadable content') || ')' AS place
FROM revisions WHERE NOT is_head OR fault IS NOT NULL
UNION ALL BY NAME
SELECT * REPLACE (encode(text) AS text), 'pc_atomic_memory_current' AS place
FROM ({STRAY_PROJECTIONS})
UNION ALL BY NAME
SELECT body AS text, scope_id AS tenant_id, 'pc_sources row ' || position AS locator,
       'pc_sources (unreadable payload)' AS place
FROM sources WHERE fault IS NOT NULL
UNION ALL BY NAME
SELECT coalesce(encode(text), raw) AS text, scope_id AS tenant_id,
       'pc_candidate_versions row ' || position AS locator,
       'pc_candidate_versions (proposal)' AS place
FROM pc_candidate_versions
UNION ALL BY NAME
SELECT encode(text) AS text, scope_id AS tenant_id,
       'pc_memory_entry_versions row ' || position AS locator,
       'pc_memory_entry_versions (entry of the older format)' AS place
FROM pc_memory_entry_versions
ORDER BY place, locator
"""

# (the snapshot's table, the effect, a query for `locator` and `reason`)
PROBLEMS: tuple[tuple[str, Effect, str], ...] = (
    (
        "memories",
        "lost",
        """SELECT locator, memory_id, fault AS reason FROM revisions
           WHERE is_head AND fault IS NOT NULL
           UNION ALL
           SELECT 'pc_artifact_heads row ' || position, id_of(scope_id, family, artifact_id),
                  'its current revision is missing or unreadable'
           FROM pc_artifact_heads
           ANTI JOIN pc_artifacts USING (scope_id, family, artifact_id, revision)
           UNION ALL
           SELECT min(locator), memory_id, 'it has revisions but no row in pc_artifact_heads'
           FROM revisions ANTI JOIN pc_artifact_heads USING (scope_id, family, artifact_id)
           GROUP BY memory_id""",
    ),
    (
        "writes",
        "partial",
        """SELECT locator, memory_id, fault AS reason FROM revisions
           WHERE NOT is_head AND fault IS NOT NULL
           UNION ALL
           SELECT 'pc_artifact_lineage_sources row ' || position,
                  id_of(scope_id, family, artifact_id), 'the source that it names is missing'
           FROM pc_artifact_lineage_sources
           ANTI JOIN sources USING (scope_id, source_type, source_id)""",
    ),
    (
        "payloads",
        "lost",
        """SELECT 'pc_sources row ' || position AS locator, fault AS reason FROM sources
           WHERE fault IS NOT NULL""",
    ),
    (
        "memories",
        "notice",
        f"""SELECT locator, memory_id,
                   'search returns a text that no active revision has' AS reason
            FROM ({STRAY_PROJECTIONS})""",
    ),
)
