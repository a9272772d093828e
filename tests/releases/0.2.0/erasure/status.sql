-- memaudit plan acbf56ce82072849.
-- Counts the rows that revoke.sql would change. Changes nothing.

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
