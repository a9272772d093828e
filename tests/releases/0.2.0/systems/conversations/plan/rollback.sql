-- memaudit plan 73f16aaf08c62ea4: 7 rows.
-- Moves back what this plan removed, unless its key is in use again.

BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memaudit_73f16aaf08c62ea4_backup (memaudit_n INTEGER, memaudit_id, "prefix", "key", "value", "created_at", "updated_at", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_73f16aaf08c62ea4_backup_n ON memaudit_73f16aaf08c62ea4_backup (memaudit_n);

COMMIT;

BEGIN IMMEDIATE;
CREATE TEMPORARY TABLE memaudit_ready (n integer PRIMARY KEY);
INSERT INTO memaudit_ready
SELECT b.memaudit_n FROM "memaudit_73f16aaf08c62ea4_backup" AS b
LEFT JOIN "store" AS m0 ON m0."prefix" = b."prefix" AND m0."key" = b."key"
WHERE b.memaudit_n BETWEEN 0 AND 6 AND m0."prefix" IS NULL;

INSERT INTO "store" ("prefix", "key", "value", "created_at", "updated_at", _rowid_)
SELECT b."prefix", b."key", b."value", b."created_at", b."updated_at", CASE WHEN NOT EXISTS (SELECT 1 FROM "store" AS m WHERE m._rowid_ = b.memaudit_rowid) THEN b.memaudit_rowid END
FROM "memaudit_73f16aaf08c62ea4_backup" AS b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) ORDER BY 6 NULLS LAST
ON CONFLICT DO NOTHING;

DELETE FROM memaudit_ready WHERE n IN (SELECT b.memaudit_n FROM "memaudit_73f16aaf08c62ea4_backup" AS b
  LEFT JOIN "store" AS m ON m."prefix" = b."prefix" AND m."key" = b."key"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."prefix" IS NULL);

CREATE TEMPORARY TABLE memaudit_altered (n integer);
INSERT INTO memaudit_altered (n)
SELECT b.memaudit_n FROM "memaudit_73f16aaf08c62ea4_backup" AS b
  LEFT JOIN "store" AS m ON m."prefix" = b."prefix" AND m."key" = b."key" AND +b."prefix" IS +m."prefix" AND +b."key" IS +m."key" AND +b."value" IS +m."value" AND +b."created_at" IS +m."created_at" AND +b."updated_at" IS +m."updated_at"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."prefix" IS NULL;

SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT b.memaudit_id AS target, CASE
    WHEN b.memaudit_n IN (SELECT n FROM memaudit_altered)
    THEN 'skipped in part: it came back altered, so its backup is kept'
    WHEN b.memaudit_n IN (SELECT n FROM memaudit_ready) THEN 'restored'
    ELSE 'skipped: its key is in use again' END AS outcome
  FROM "memaudit_73f16aaf08c62ea4_backup" AS b WHERE b.memaudit_n BETWEEN 0 AND 6
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;

DELETE FROM memaudit_ready WHERE n IN (SELECT n FROM memaudit_altered);
DELETE FROM "memaudit_73f16aaf08c62ea4_backup" WHERE memaudit_n IN (SELECT n FROM memaudit_ready);

DROP TABLE memaudit_ready;
DROP TABLE memaudit_altered;
COMMIT;
