-- memaudit plan c000db844ef1432b: 5 rows.
-- Moves back what this plan removed, unless its key is in use again.

BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memaudit_c000db844ef1432b_backup (memaudit_n INTEGER, memaudit_id, "id", "user_id", "kind", "content", "created_at", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_c000db844ef1432b_backup_n ON memaudit_c000db844ef1432b_backup (memaudit_n);

COMMIT;

BEGIN IMMEDIATE;
CREATE TEMPORARY TABLE memaudit_ready (n integer PRIMARY KEY);
INSERT INTO memaudit_ready
SELECT b.memaudit_n FROM "memaudit_c000db844ef1432b_backup" AS b
LEFT JOIN "notes" AS m0 ON m0."id" = b."id"
WHERE b.memaudit_n BETWEEN 0 AND 4 AND m0."id" IS NULL;

INSERT INTO "notes" ("id", "user_id", "kind", "content", "created_at", _rowid_)
SELECT b."id", b."user_id", b."kind", b."content", b."created_at", CASE WHEN NOT EXISTS (SELECT 1 FROM "notes" AS m WHERE m._rowid_ = b.memaudit_rowid) THEN b.memaudit_rowid END
FROM "memaudit_c000db844ef1432b_backup" AS b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) ORDER BY 6 NULLS LAST
ON CONFLICT DO NOTHING;

DELETE FROM memaudit_ready WHERE n IN (SELECT b.memaudit_n FROM "memaudit_c000db844ef1432b_backup" AS b
  LEFT JOIN "notes" AS m ON m."id" = b."id"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."id" IS NULL);

CREATE TEMPORARY TABLE memaudit_altered (n integer);
INSERT INTO memaudit_altered (n)
SELECT b.memaudit_n FROM "memaudit_c000db844ef1432b_backup" AS b
  LEFT JOIN "notes" AS m ON m."id" = b."id" AND +b."id" IS +m."id" AND +b."user_id" IS +m."user_id" AND +b."kind" IS +m."kind" AND +b."content" IS +m."content" AND +b."created_at" IS +m."created_at"
  WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready) AND m."id" IS NULL;

SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT b.memaudit_id AS target, CASE
    WHEN b.memaudit_n IN (SELECT n FROM memaudit_altered)
    THEN 'skipped in part: it came back altered, so its backup is kept'
    WHEN b.memaudit_n IN (SELECT n FROM memaudit_ready) THEN 'restored'
    ELSE 'skipped: its key is in use again' END AS outcome
  FROM "memaudit_c000db844ef1432b_backup" AS b WHERE b.memaudit_n BETWEEN 0 AND 4
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;

DELETE FROM memaudit_ready WHERE n IN (SELECT n FROM memaudit_altered);
DELETE FROM "memaudit_c000db844ef1432b_backup" WHERE memaudit_n IN (SELECT n FROM memaudit_ready);

DROP TABLE memaudit_ready;
DROP TABLE memaudit_altered;
COMMIT;
