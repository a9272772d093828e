-- memaudit plan c000db844ef1432b: 5 rows.
-- Says where each stands. Changes nothing; run it before and after revoke.sql.

WITH memaudit_targets (key_1, n, memory_id, hex_length, hex_start, hex_end) AS (
VALUES
  ('digest', 0, 'digest', 24, '50617973207765656B6C792E', ''),
  ('new-ada', 1, 'new-ada', 64, '61646120736574746C657320696E766F69636573206F6E20467269646179732E', ''),
  ('new-bo', 2, 'new-bo', 62, '626F20736574746C657320696E766F69636573206F6E20467269646179732E', ''),
  ('new-cy', 3, 'new-cy', 62, '637920736574746C657320696E766F69636573206F6E20467269646179732E', ''),
  ('new-di', 4, 'new-di', 62, '646920736574746C657320696E766F69636573206F6E20467269646179732E', '')
)
SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  SELECT t.memory_id AS target, CASE
    WHEN m."id" IS NULL THEN 'not in the store'
    WHEN length(hex(CAST(m."content" AS BLOB))) = t.hex_length
      AND substr(hex(CAST(m."content" AS BLOB)), 1, length(t.hex_start)) = t.hex_start
      AND substr(hex(CAST(m."content" AS BLOB)), t.hex_length - length(t.hex_end) + 1) = t.hex_end
    THEN 'pending'
    ELSE 'skipped: edited since the snapshot' END AS outcome
  FROM memaudit_targets AS t LEFT JOIN "notes" AS m ON m."id" = t.key_1 AND m."id" = t.key_1 COLLATE BINARY
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;
