-- memaudit plan 73f16aaf08c62ea4: 7 rows.
-- Says where each stands. Changes nothing; run it before and after revoke.sql.

WITH memaudit_targets (key_1, key_2, n, memory_id, hex_length, hex_start, hex_end) AS (
VALUES
  ('memories.cook-03', '2a5ae45f-2486-435e-8f9a-7669e922098f', 0, 'memories.cook-03/2a5ae45f-2486-435e-8f9a-7669e922098f', 100, '7B22636F6E74656E74223A20224B6565707320612063617264206F6E2066696C65206174204C6172646572205061792E227D', ''),
  ('memories.cook-03', 'a1806108-2e37-4b8b-af9a-e4aac24da336', 1, 'memories.cook-03/a1806108-2e37-4b8b-af9a-e4aac24da336', 114, '7B22636F6E74656E74223A20225061797320666F722074686520737562736372697074696F6E2077697468204C6172646572205061792E227D', ''),
  ('memories.cook-04', '2e79e0d7-f7cd-4231-913d-e7811c5f4755', 2, 'memories.cook-04/2e79e0d7-f7cd-4231-913d-e7811c5f4755', 94, '7B22636F6E74656E74223A2022486173206D6F7665642062696C6C696E6720746F204C6172646572205061792E227D', ''),
  ('memories.cook-06', 'db194b90-474d-4d8e-b3bd-423e67c6b462', 3, 'memories.cook-06/db194b90-474d-4d8e-b3bd-423e67c6b462', 132, '7B22636F6E74656E74223A20224C696B65732072656E65772E6C61726465722D7061792E6578616D706C6520666F72206163636F756E74206D6174746572732E227D', ''),
  ('memories.cook-12', 'e42b0ae6-e062-48b4-a124-0c23535005d3', 4, 'memories.cook-12/e42b0ae6-e062-48b4-a124-0c23535005d3', 76, '7B22636F6E74656E74223A202249732061204C617264657220506179206D656D6265722E227D', ''),
  ('memories.cook-21', '87a565a4-bb34-4707-8bfc-89839d1305f5', 5, 'memories.cook-21/87a565a4-bb34-4707-8bfc-89839d1305f5', 92, '7B22636F6E74656E74223A202252656E6577616C73206172652068616E646C6564206279204C61726465722E227D', ''),
  ('memories.cook-22', '8da05d44-409e-4a59-80b9-deaf095367c2', 6, 'memories.cook-22/8da05d44-409e-4a59-80b9-deaf095367c2', 106, '7B22636F6E74656E74223A202250726566657273204C61726465722050617920666F722074686520796561726C79206665652E227D', '')
)
SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT t.memory_id AS target, CASE
    WHEN m."prefix" IS NULL THEN 'not in the store'
    WHEN length(hex(CAST(m."value" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."value" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."value" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END AS outcome
  FROM memaudit_targets AS t LEFT JOIN "store" AS m ON m."prefix" = t.key_1 AND m."prefix" = t.key_1 COLLATE BINARY AND m."key" = t.key_2 AND m."key" = t.key_2 COLLATE BINARY
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;
