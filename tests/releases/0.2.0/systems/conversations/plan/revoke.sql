-- memaudit plan 73f16aaf08c62ea4: 7 rows.
-- Moves each that still has its text from the snapshot, with its child rows, to backup
-- tables. Safe to run twice. The SELECT at the end names every row that was skipped.

PRAGMA foreign_keys = OFF;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS memaudit_73f16aaf08c62ea4_backup (memaudit_n INTEGER, memaudit_id, "prefix", "key", "value", "created_at", "updated_at", memaudit_rowid);
CREATE INDEX IF NOT EXISTS memaudit_73f16aaf08c62ea4_backup_n ON memaudit_73f16aaf08c62ea4_backup (memaudit_n);

COMMIT;

BEGIN IMMEDIATE;
CREATE TEMPORARY TABLE memaudit_targets (key_1, key_2, n integer DEFAULT 0 PRIMARY KEY, memory_id text, hex_length INTEGER, hex_start TEXT, hex_end TEXT);
INSERT INTO memaudit_targets (key_1, key_2, n, memory_id, hex_length, hex_start, hex_end) VALUES
  ('memories.cook-03', '2a5ae45f-2486-435e-8f9a-7669e922098f', 0, 'memories.cook-03/2a5ae45f-2486-435e-8f9a-7669e922098f', 100, '7B22636F6E74656E74223A20224B6565707320612063617264206F6E2066696C65206174204C6172646572205061792E227D', ''),
  ('memories.cook-03', 'a1806108-2e37-4b8b-af9a-e4aac24da336', 1, 'memories.cook-03/a1806108-2e37-4b8b-af9a-e4aac24da336', 114, '7B22636F6E74656E74223A20225061797320666F722074686520737562736372697074696F6E2077697468204C6172646572205061792E227D', ''),
  ('memories.cook-04', '2e79e0d7-f7cd-4231-913d-e7811c5f4755', 2, 'memories.cook-04/2e79e0d7-f7cd-4231-913d-e7811c5f4755', 94, '7B22636F6E74656E74223A2022486173206D6F7665642062696C6C696E6720746F204C6172646572205061792E227D', ''),
  ('memories.cook-06', 'db194b90-474d-4d8e-b3bd-423e67c6b462', 3, 'memories.cook-06/db194b90-474d-4d8e-b3bd-423e67c6b462', 132, '7B22636F6E74656E74223A20224C696B65732072656E65772E6C61726465722D7061792E6578616D706C6520666F72206163636F756E74206D6174746572732E227D', ''),
  ('memories.cook-12', 'e42b0ae6-e062-48b4-a124-0c23535005d3', 4, 'memories.cook-12/e42b0ae6-e062-48b4-a124-0c23535005d3', 76, '7B22636F6E74656E74223A202249732061204C617264657220506179206D656D6265722E227D', ''),
  ('memories.cook-21', '87a565a4-bb34-4707-8bfc-89839d1305f5', 5, 'memories.cook-21/87a565a4-bb34-4707-8bfc-89839d1305f5', 92, '7B22636F6E74656E74223A202252656E6577616C73206172652068616E646C6564206279204C61726465722E227D', ''),
  ('memories.cook-22', '8da05d44-409e-4a59-80b9-deaf095367c2', 6, 'memories.cook-22/8da05d44-409e-4a59-80b9-deaf095367c2', 106, '7B22636F6E74656E74223A202250726566657273204C61726465722050617920666F722074686520796561726C79206665652E227D', '');

CREATE TEMPORARY TABLE memaudit_found (n integer, passes integer);
INSERT INTO memaudit_found (n, passes)
SELECT t.n, CASE WHEN NOT EXISTS (SELECT 1 FROM "memaudit_73f16aaf08c62ea4_backup" AS b WHERE b.memaudit_n = t.n)
      AND length(hex(CAST(m."value" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."value" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."value" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
      -- Fails if a table has gained a column, which the backup would lack. Plan afresh.
      AND NOT EXISTS (SELECT 1 FROM (SELECT * FROM "store" WHERE 1 = 0 UNION ALL SELECT "prefix", "key", "value", "created_at", "updated_at" FROM "store" WHERE 1 = 0) AS same_columns) THEN 1 ELSE 0 END
FROM memaudit_targets AS t JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY;
CREATE TEMPORARY TABLE memaudit_ready (n integer PRIMARY KEY);
INSERT INTO memaudit_ready
SELECT n FROM memaudit_found GROUP BY n HAVING count(*) = 1 AND min(passes) = 1
  AND (SELECT count(*) FROM memaudit_targets) = 7;

INSERT INTO "memaudit_73f16aaf08c62ea4_backup" (memaudit_n, memaudit_id, "prefix", "key", "value", "created_at", "updated_at", memaudit_rowid)
SELECT t.n, t.memory_id, m."prefix", m."key", m."value", m."created_at", m."updated_at", m._rowid_
FROM memaudit_ready AS r JOIN memaudit_targets AS t ON t.n = r.n
JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY;

DELETE FROM "store"
WHERE ("prefix", "key") IN (SELECT b."prefix", b."key" FROM "memaudit_73f16aaf08c62ea4_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready))
  AND ("prefix" COLLATE BINARY, "key" COLLATE BINARY) IN (SELECT b."prefix", b."key" FROM "memaudit_73f16aaf08c62ea4_backup" b WHERE b.memaudit_n IN (SELECT n FROM memaudit_ready));

CREATE TEMPORARY TABLE memaudit_check (every_row_changed int NOT NULL);
INSERT OR ROLLBACK INTO memaudit_check (every_row_changed)
SELECT CASE WHEN EXISTS (SELECT 1 FROM memaudit_ready AS r JOIN memaudit_targets AS t ON t.n = r.n
JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY) THEN NULL ELSE 1 END;
DROP TABLE memaudit_check;

SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT t.memory_id AS target, CASE
    WHEN m."prefix" IS NULL AND EXISTS (SELECT 1 FROM "memaudit_73f16aaf08c62ea4_backup" AS b WHERE b.memaudit_n = t.n) THEN 'removed by this plan'
    WHEN m."prefix" IS NULL THEN 'skipped: no longer in the store'
    WHEN EXISTS (SELECT 1 FROM "memaudit_73f16aaf08c62ea4_backup" AS b WHERE b.memaudit_n = t.n) THEN 'skipped: removed, but its key is in use again'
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
