-- memaudit plan 10df03a40bdda2dc: 1 rows.
-- Moves back what this plan removed, unless its key is in use again.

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
CREATE TEMPORARY TABLE memaudit_ready (n integer PRIMARY KEY);
INSERT INTO memaudit_ready
SELECT b.memaudit_n FROM "memaudit_10df03a40bdda2dc_backup" AS b
LEFT JOIN "store" AS m0 ON m0."prefix" = b."prefix" AND m0."key" = b."key"
WHERE b.memaudit_n BETWEEN 0 AND 0 AND m0."prefix" IS NULL;

INSERT INTO "store_vectors" ("prefix", "key", "field_name", "embedding", "created_at", "updated_at", _rowid_)
SELECT b."prefix", b."key", b."field_name", b."embedding", b."created_at", b."updated_at", CASE WHEN NOT EXISTS (SELECT 1 FROM "store_vectors" AS m WHERE m._rowid_ = b.memaudit_rowid) THEN b.memaudit_rowid END
FROM "memaudit_10df03a40bdda2dc_backup_orphans" AS b WHERE b.memaudit_n BETWEEN 0 AND 0 AND NOT EXISTS (SELECT 1 FROM "store" AS o WHERE o."prefix" = b."prefix" AND o."key" = b."key") AND NOT EXISTS (SELECT 1 FROM "store_vectors" AS o WHERE o."prefix" = b."prefix" AND o."key" = b."key") ORDER BY 7 NULLS LAST
ON CONFLICT DO NOTHING;
DELETE FROM "memaudit_10df03a40bdda2dc_backup_orphans" WHERE memaudit_n BETWEEN 0 AND 0;
DELETE FROM "store_vectors"
WHERE ("prefix", "key") IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready))
  AND ("prefix" COLLATE BINARY, "key" COLLATE BINARY) IN (SELECT b."prefix", b."key" FROM "memaudit_10df03a40bdda2dc_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready));

INSERT INTO "store" ("prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes", _rowid_)
SELECT b."prefix", b."key", b."value", b."created_at", b."updated_at", b."expires_at", b."ttl_minutes", CASE WHEN NOT EXISTS (SELECT 1 FROM "store" AS m WHERE m._rowid_ = b.memaudit_rowid) THEN b.memaudit_rowid END
FROM "memaudit_10df03a40bdda2dc_backup" AS b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) ORDER BY 8 NULLS LAST
ON CONFLICT DO NOTHING;

DELETE FROM memaudit_ready WHERE n IN (SELECT b.memaudit_n FROM "memaudit_10df03a40bdda2dc_backup" AS b
  LEFT JOIN "store" AS m ON m."prefix" = b."prefix" AND m."key" = b."key"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."prefix" IS NULL);

INSERT INTO "store_vectors" ("prefix", "key", "field_name", "embedding", "created_at", "updated_at", _rowid_)
SELECT b."prefix", b."key", b."field_name", b."embedding", b."created_at", b."updated_at", CASE WHEN NOT EXISTS (SELECT 1 FROM "store_vectors" AS m WHERE m._rowid_ = b.memaudit_rowid) THEN b.memaudit_rowid END
FROM "memaudit_10df03a40bdda2dc_backup_1" AS b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) ORDER BY 7 NULLS LAST
ON CONFLICT DO NOTHING;

CREATE TEMPORARY TABLE memaudit_check (no_child_key_is_in_use_again int NOT NULL);
INSERT OR ROLLBACK INTO memaudit_check (no_child_key_is_in_use_again)
SELECT CASE WHEN EXISTS (SELECT 1 WHERE (SELECT count(*) FROM "memaudit_10df03a40bdda2dc_backup_1" AS b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready))
  > (SELECT count(*) FROM "store_vectors" WHERE ("prefix", "key") IN (SELECT "prefix", "key" FROM "memaudit_10df03a40bdda2dc_backup_1" AS b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready)))) THEN NULL ELSE 1 END;
DROP TABLE memaudit_check;

CREATE TEMPORARY TABLE memaudit_altered (n integer);
INSERT INTO memaudit_altered (n)
SELECT b.memaudit_n FROM "memaudit_10df03a40bdda2dc_backup" AS b
  LEFT JOIN "store" AS m ON m."prefix" = b."prefix" AND m."key" = b."key" AND +b."prefix" IS +m."prefix" AND +b."key" IS +m."key" AND +b."value" IS +m."value" AND +b."created_at" IS +m."created_at" AND +b."updated_at" IS +m."updated_at" AND +b."expires_at" IS +m."expires_at" AND +b."ttl_minutes" IS +m."ttl_minutes"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."prefix" IS NULL;
INSERT INTO memaudit_altered (n)
SELECT b.memaudit_n FROM "memaudit_10df03a40bdda2dc_backup_1" AS b
  LEFT JOIN "store_vectors" AS m ON m."prefix" = b."prefix" AND m."key" = b."key" AND +b."prefix" IS +m."prefix" AND +b."key" IS +m."key" AND +b."field_name" IS +m."field_name" AND +b."embedding" IS +m."embedding" AND +b."created_at" IS +m."created_at" AND +b."updated_at" IS +m."updated_at"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."prefix" IS NULL;

SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT b.memaudit_id AS target, CASE
    WHEN b.memaudit_n IN (SELECT n FROM memaudit_altered)
    THEN 'skipped in part: it came back altered, so its backup is kept'
    WHEN b.memaudit_n IN (SELECT n FROM memaudit_ready) THEN 'restored'
    ELSE 'skipped: its key is in use again' END AS outcome
  FROM "memaudit_10df03a40bdda2dc_backup" AS b WHERE b.memaudit_n BETWEEN 0 AND 0
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;

DELETE FROM memaudit_ready WHERE n IN (SELECT n FROM memaudit_altered);
DELETE FROM "memaudit_10df03a40bdda2dc_backup" WHERE memaudit_n IN (SELECT n FROM memaudit_ready);
DELETE FROM "memaudit_10df03a40bdda2dc_backup_1" WHERE memaudit_n IN (SELECT n FROM memaudit_ready);

DROP TABLE memaudit_ready;
DROP TABLE memaudit_altered;
COMMIT;
