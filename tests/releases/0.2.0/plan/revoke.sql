-- memaudit plan 34e23cb1c7309229: 4 rows.
-- Moves each that still has its text from the snapshot, with its child rows, to backup
-- tables. Safe to run twice. The SELECT at the end names every row that was skipped.

PRAGMA foreign_keys = OFF;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memaudit_34e23cb1c7309229_backup (memaudit_n INTEGER, memaudit_id, "id", "user_id", "kind", "content", "created_at", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_34e23cb1c7309229_backup_n ON memaudit_34e23cb1c7309229_backup (memaudit_n);

COMMIT;

BEGIN IMMEDIATE;
CREATE TEMPORARY TABLE memaudit_targets (key_1, n integer DEFAULT 0 PRIMARY KEY, memory_id text, hex_length INTEGER, hex_start TEXT, hex_end TEXT);
INSERT INTO memaudit_targets (key_1, n, memory_id, hex_length, hex_start, hex_end) VALUES
  ('new-ada', 0, 'new-ada', 64, '61646120736574746C657320696E766F69636573206F6E20467269646179732E', ''),
  ('new-bo', 1, 'new-bo', 62, '626F20736574746C657320696E766F69636573206F6E20467269646179732E', ''),
  ('new-cy', 2, 'new-cy', 62, '637920736574746C657320696E766F69636573206F6E20467269646179732E', ''),
  ('new-di', 3, 'new-di', 62, '646920736574746C657320696E766F69636573206F6E20467269646179732E', '');

CREATE TEMPORARY TABLE memaudit_found (n integer, passes integer);
INSERT INTO memaudit_found (n, passes)
SELECT t.n, CASE WHEN NOT EXISTS (SELECT 1 FROM "memaudit_34e23cb1c7309229_backup" AS b WHERE b.memaudit_n = t.n)
      AND length(hex(CAST(m."content" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."content" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."content" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
      -- Fails if a table has gained a column, which the backup would lack. Plan afresh.
      AND NOT EXISTS (SELECT 1 FROM (SELECT * FROM "notes" WHERE 1 = 0 UNION ALL SELECT "id", "user_id", "kind", "content", "created_at" FROM "notes" WHERE 1 = 0) AS same_columns) THEN 1 ELSE 0 END
FROM memaudit_targets AS t JOIN "notes" AS m ON m."id" = t.key_1 AND m."id" = t.key_1 COLLATE BINARY;
CREATE TEMPORARY TABLE memaudit_ready (n integer PRIMARY KEY);
INSERT INTO memaudit_ready
SELECT n FROM memaudit_found GROUP BY n HAVING count(*) = 1 AND min(passes) = 1
  AND (SELECT count(*) FROM memaudit_targets) = 4;

INSERT INTO "memaudit_34e23cb1c7309229_backup" (memaudit_n, memaudit_id, "id", "user_id", "kind", "content", "created_at", memaudit_rowid)
SELECT t.n, t.memory_id, m."id", m."user_id", m."kind", m."content", m."created_at", m._rowid_
FROM memaudit_ready AS r JOIN memaudit_targets AS t ON t.n = r.n
JOIN "notes" AS m ON m."id" = t.key_1 AND m."id" = t.key_1 COLLATE BINARY;

DELETE FROM "notes"
WHERE ("id") IN (SELECT b."id" FROM "memaudit_34e23cb1c7309229_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready))
  AND ("id" COLLATE BINARY) IN (SELECT b."id" FROM "memaudit_34e23cb1c7309229_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready));

CREATE TEMPORARY TABLE memaudit_check (every_row_changed int NOT NULL);
INSERT OR ROLLBACK INTO memaudit_check (every_row_changed)
SELECT CASE WHEN EXISTS (SELECT 1 FROM memaudit_ready AS r JOIN memaudit_targets AS t ON t.n = r.n
JOIN "notes" AS m ON m."id" = t.key_1 AND m."id" = t.key_1 COLLATE BINARY) THEN NULL ELSE 1 END;
DROP TABLE memaudit_check;

SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT t.memory_id AS target, CASE
    WHEN m."id" IS NULL AND EXISTS (SELECT 1 FROM "memaudit_34e23cb1c7309229_backup" AS b WHERE b.memaudit_n = t.n) THEN 'removed by this plan'
    WHEN m."id" IS NULL THEN 'skipped: no longer in the store'
    WHEN EXISTS (SELECT 1 FROM "memaudit_34e23cb1c7309229_backup" AS b WHERE b.memaudit_n = t.n) THEN 'skipped: removed, but its key is in use again'
    WHEN length(hex(CAST(m."content" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."content" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."content" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
    THEN 'skipped: its key is shared, or a statement failed'
    ELSE 'skipped: edited since the snapshot' END AS outcome
  FROM memaudit_targets AS t LEFT JOIN "notes" AS m ON m."id" = t.key_1 AND m."id" = t.key_1 COLLATE BINARY
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;

DROP TABLE memaudit_targets;
DROP TABLE memaudit_found;
DROP TABLE memaudit_ready;
COMMIT;
