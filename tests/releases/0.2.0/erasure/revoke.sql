-- memaudit plan acbf56ce82072849.
-- Erases one person. There is no rollback. Safe to run twice. The SELECT at the end counts what is left.

PRAGMA foreign_keys = OFF;
PRAGMA secure_delete = ON;

BEGIN IMMEDIATE;

DROP TRIGGER IF EXISTS memory_write_log_no_update;

DELETE FROM "source_payloads" AS m
WHERE CAST(m."source_sha256" AS BLOB) IN (
  SELECT CAST(m."source_sha256" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."source_sha256" AS BLOB) IS NOT NULL AND (CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0) AND NOT (CAST(m."source_sha256" AS BLOB) IN (
  SELECT CAST(m."source_sha256" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."source_sha256" AS BLOB) IS NOT NULL AND ((CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0) IS NOT TRUE AND CAST(m."source_sha256" AS BLOB) IN (
  SELECT CAST(m."source_sha256" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."source_sha256" AS BLOB) IS NOT NULL AND (CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0)));

DELETE FROM "memory_quarantine" AS m
WHERE CAST(m."write_id" AS BLOB) IN (
  SELECT CAST(m."write_id" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."write_id" AS BLOB) IS NOT NULL AND ((CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0
  OR CAST(m."actor_user_id" AS BLOB) IN (CAST('bo' AS BLOB)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0));

DELETE FROM "notes" AS m
WHERE (CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')));

UPDATE "memory_write_log" AS m
SET "memory_id" = CASE WHEN "memory_id" IS NULL THEN "memory_id" ELSE 'erased' END,
    "subject_user_id" = NULL,
    "actor_user_id" = NULL,
    "tenant_id" = NULL,
    "session_id" = NULL,
    "turn_index" = NULL,
    "tool_name" = NULL,
    "tool_call_id" = NULL,
    "source_uri" = NULL,
    "source_sha256" = CASE WHEN "source_sha256" IS NULL THEN "source_sha256" ELSE X'0000000000000000000000000000000000000000000000000000000000000000' END,
    "source_bytes" = NULL,
    "candidate_sha256" = NULL,
    "stored_sha256" = NULL,
    "extractor_model" = NULL,
    "prompt_version" = NULL,
    "slot" = NULL,
    "rule_hits" = '["erased", "plan:acbf56ce82072849"]',
    "classifier" = NULL,
    "settles_write_id" = NULL,
    "settled_by" = NULL,
    "settled_reason" = NULL,
    "definition_scope" = NULL,
    "definition_name" = NULL,
    "definition_version" = NULL,
    "definition_fingerprint" = NULL,
    "evidence_authority" = NULL,
    "evidence_verification" = NULL,
    "evidence_version" = NULL,
    "write_id" = CASE WHEN instr(lower("write_id"), lower('bo')) > 0 THEN 'erased-' || substr(hex(randomblob(12)), 1, 24) ELSE "write_id" END,
    "admitted_at" = "admitted_at"
WHERE (CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0;

UPDATE "memory_write_log" AS m
SET "actor_user_id" = 'erased',
    "session_id" = NULL,
    "admitted_at" = "admitted_at"
WHERE CAST(m."actor_user_id" AS BLOB) IN (CAST('bo' AS BLOB)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0;

DELETE FROM "memory_derivations" AS m
WHERE CAST(m."child_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."child_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE) AND NOT EXISTS (SELECT 1 FROM "memory_write_log" AS w WHERE w.memory_id = m.child_id);

CREATE TRIGGER memory_write_log_no_update BEFORE UPDATE ON memory_write_log
BEGIN SELECT RAISE(ABORT, 'memory_write_log is append-only'); END;

COMMIT;

PRAGMA wal_checkpoint(TRUNCATE);

SELECT 'source_payloads' AS place, count(*) AS theirs FROM "source_payloads" AS m
WHERE CAST(m."source_sha256" AS BLOB) IN (
  SELECT CAST(m."source_sha256" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."source_sha256" AS BLOB) IS NOT NULL AND (CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0) AND NOT (CAST(m."source_sha256" AS BLOB) IN (
  SELECT CAST(m."source_sha256" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."source_sha256" AS BLOB) IS NOT NULL AND ((CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0) IS NOT TRUE AND CAST(m."source_sha256" AS BLOB) IN (
  SELECT CAST(m."source_sha256" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."source_sha256" AS BLOB) IS NOT NULL AND (CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0)));
SELECT 'memory_quarantine' AS place, count(*) AS theirs FROM "memory_quarantine" AS m
WHERE CAST(m."write_id" AS BLOB) IN (
  SELECT CAST(m."write_id" AS BLOB) FROM "memory_write_log" AS m
  WHERE CAST(m."write_id" AS BLOB) IS NOT NULL AND ((CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0
  OR CAST(m."actor_user_id" AS BLOB) IN (CAST('bo' AS BLOB)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0));
SELECT 'notes' AS place, count(*) AS theirs FROM "notes" AS m
WHERE (CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')));
SELECT 'memory_write_log' AS place, count(*) AS theirs FROM "memory_write_log" AS m
WHERE ((CAST(m."subject_user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."subject_user_id" AS BLOB)), 0) = 0 AND CAST(m."memory_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."memory_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0
  OR CAST(m."actor_user_id" AS BLOB) IN (CAST('bo' AS BLOB)) AND coalesce(length(CAST(m."tenant_id" AS BLOB)), 0) = 0);
SELECT 'memory_derivations' AS place, count(*) AS theirs FROM "memory_derivations" AS m
WHERE CAST(m."child_id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB)) AND CAST(m."child_id" AS BLOB) NOT IN (
    SELECT CAST(m."id" AS BLOB) FROM "notes" AS m
    WHERE CAST(m."id" AS BLOB) IN (CAST('new-bo' AS BLOB), CAST('old-2' AS BLOB), CAST('old-3' AS BLOB))
      AND ((CAST(m."user_id" AS BLOB) IN (CAST('bo' AS BLOB))
  OR coalesce(length(CAST(m."user_id" AS BLOB)), 0) = 0 AND (m."id") IN (VALUES ('new-bo'), ('old-2'), ('old-3')))) IS NOT TRUE) AND NOT EXISTS (SELECT 1 FROM "memory_write_log" AS w WHERE w.memory_id = m.child_id);
