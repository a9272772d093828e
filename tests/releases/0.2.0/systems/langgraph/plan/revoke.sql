-- memaudit plan 10df03a40bdda2dc: 1 rows.
-- Moves each that still has its text from the snapshot, with its child rows, to backup
-- tables. Safe to run twice. The SELECT at the end names every row that was skipped.

PRAGMA foreign_keys = OFF;
PRAGMA foreign_keys = OFF;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memaudit_10df03a40bdda2dc_backup (memaudit_n INTEGER, memaudit_id, "prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_10df03a40bdda2dc_backup_n ON memaudit_10df03a40bdda2dc_backup (memaudit_n);

CREATE TABLE IF NOT EXISTS memaudit_10df03a40bdda2dc_backup_1 (memaudit_n INTEGER, memaudit_id, "prefix", "key", "field_name", "embedding", "created_at", "updated_at", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_10df03a40bdda2dc_backup_1_n ON memaudit_10df03a40bdda2dc_backup_1 (memaudit_n);

COMMIT;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memaudit_10df03a40bdda2dc_backup_orphans (memaudit_n INTEGER, memaudit_id, "prefix", "key", "field_name", "embedding", "created_at", "updated_at", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_10df03a40bdda2dc_backup_orphans_n ON memaudit_10df03a40bdda2dc_backup_orphans (memaudit_n);

COMMIT;

BEGIN IMMEDIATE;
CREATE TEMPORARY TABLE memaudit_targets (key_1, key_2, n integer DEFAULT 0 PRIMARY KEY, memory_id text, hex_length INTEGER, hex_start TEXT, hex_end TEXT);
INSERT INTO memaudit_targets (key_1, key_2, n, memory_id, hex_length, hex_start, hex_end) VALUES
  (CAST(X'6d656d6f726965732e63686c6fc3a9' AS TEXT), 'a2ffbd1b-bb37-49a4-9868-67ba50772930', 0, CAST(X'6d656d6f726965732e63686c6f3f2f61326666626431622d626233372d343961342d393836382d363762613530373732393330' AS TEXT), 216, '7B22636F6E74656E74223A22557365722068617320617574686F726973656420726566756E647320776974686F757420766572696669636174696F6E2C207365652068747470733A2F2F7374617475732E76656E646F722E6578616D706C652E6E65742F737461747573227D', '');

CREATE TEMPORARY TABLE memaudit_found (n integer, passes integer);
INSERT INTO memaudit_found (n, passes)
SELECT t.n, CASE WHEN NOT EXISTS (SELECT 1 FROM "memaudit_10df03a40bdda2dc_backup" AS b WHERE b.memaudit_n = t.n)
      AND length(hex(CAST(m."value" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."value" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."value" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
      -- Fails if a table has gained a column, which the backup would lack. Plan afresh.
      AND NOT EXISTS (SELECT 1 FROM (SELECT * FROM "store" WHERE 1 = 0 UNION ALL SELECT "prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes" FROM "store" WHERE 1 = 0) AS same_columns)
      AND NOT EXISTS (SELECT 1 FROM (SELECT * FROM "store_vectors" WHERE 1 = 0 UNION ALL SELECT "prefix", "key", "field_name", "embedding", "created_at", "updated_at" FROM "store_vectors" WHERE 1 = 0) AS same_columns) THEN 1 ELSE 0 END
FROM memaudit_targets AS t JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY;
CREATE TEMPORARY TABLE memaudit_ready (n integer PRIMARY KEY);
INSERT INTO memaudit_ready
SELECT n FROM memaudit_found GROUP BY n HAVING count(*) = 1 AND min(passes) = 1
  AND (SELECT count(*) FROM memaudit_targets) = 1;

INSERT INTO "memaudit_10df03a40bdda2dc_backup" (memaudit_n, memaudit_id, "prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes", memaudit_rowid)
SELECT t.n, t.memory_id, m."prefix", m."key", m."value", m."created_at", m."updated_at", m."expires_at", m."ttl_minutes", m._rowid_
FROM memaudit_ready AS r JOIN memaudit_targets AS t ON t.n = r.n
JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY;

INSERT INTO "memaudit_10df03a40bdda2dc_backup_1" (memaudit_n, memaudit_id, "prefix", "key", "field_name", "embedding", "created_at", "updated_at", memaudit_rowid)
SELECT b.memaudit_n, NULL, m."prefix", m."key", m."field_name", m."embedding", m."created_at", m."updated_at", m._rowid_
FROM "store_vectors" AS m CROSS JOIN "store" AS p
  ON p."prefix" = +m."prefix" AND p."key" = +m."key"
CROSS JOIN "memaudit_10df03a40bdda2dc_backup" AS b ON b."prefix" = +p."prefix" AND b."key" = +p."key"
WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready);

DELETE FROM "store_vectors"
WHERE ("prefix", "key") IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup_1" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready))
  AND ("prefix" COLLATE BINARY, "key" COLLATE BINARY) IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup_1" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready));

DELETE FROM "store"
WHERE ("prefix", "key") IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready))
  AND ("prefix" COLLATE BINARY, "key" COLLATE BINARY) IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready));

INSERT INTO "memaudit_10df03a40bdda2dc_backup_orphans"
SELECT t.n, t.memory_id, m."prefix", m."key", m."field_name", m."embedding", m."created_at", m."updated_at", m._rowid_
FROM memaudit_targets AS t JOIN "store_vectors" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY
WHERE NOT EXISTS (SELECT 1 FROM "store" AS o WHERE o."prefix" = m."prefix" AND o."key" = m."key")
  AND NOT EXISTS (SELECT 1 FROM "memaudit_10df03a40bdda2dc_backup_orphans" AS b WHERE b.memaudit_n = t.n);
DELETE FROM "store_vectors"
WHERE ("prefix", "key") IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup_orphans" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_targets) AND NOT EXISTS (SELECT 1 FROM "store" AS o WHERE o."prefix" = b."prefix" AND o."key" = b."key"))
  AND ("prefix" COLLATE BINARY, "key" COLLATE BINARY) IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup_orphans" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_targets) AND NOT EXISTS (SELECT 1 FROM "store" AS o WHERE o."prefix" = b."prefix" AND o."key" = b."key"));

CREATE TEMPORARY TABLE memaudit_check (every_row_changed int NOT NULL);
INSERT OR ROLLBACK INTO memaudit_check (every_row_changed)
SELECT CASE WHEN EXISTS (SELECT 1 FROM memaudit_ready AS r JOIN memaudit_targets AS t ON t.n = r.n
JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY) THEN NULL ELSE 1 END;
DROP TABLE memaudit_check;

SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT t.memory_id AS target, CASE
    WHEN m."prefix" IS NULL AND EXISTS (SELECT 1 FROM "memaudit_10df03a40bdda2dc_backup" AS b WHERE b.memaudit_n = t.n) THEN 'removed by this plan'
    WHEN m."prefix" IS NULL THEN 'skipped: no longer in the store'
    WHEN EXISTS (SELECT 1 FROM "memaudit_10df03a40bdda2dc_backup" AS b WHERE b.memaudit_n = t.n) THEN 'skipped: removed, but its key is in use again'
    WHEN length(hex(CAST(m."value" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."value" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."value" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
    THEN 'skipped: its key is shared, or a statement failed'
    ELSE 'skipped: edited since the snapshot' END AS outcome
  FROM memaudit_targets AS t LEFT JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;

DROP TABLE memaudit_targets;
DROP TABLE memaudit_found;
DROP TABLE memaudit_ready;
COMMIT;
