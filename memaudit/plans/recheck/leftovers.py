"""Where the text of a plan's targets is still stored, and where it was sought in vain."""

import polars as pl

from memaudit.lineage.text_hashes import load_plain, plain_column
from memaudit.plans.recheck.models import Residue
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask_all

_BATCH_ROWS = 30_000
_MOST_QUOTED = 10_000

_STORED = """
SELECT memory_id, coalesce(place, 'residue') AS place, user_id, locator, content_sha256, text
FROM residue
UNION ALL
SELECT memory_id, concat(container, ' (', state, ' rows)'), user_id, locator, content_sha256, text
FROM memories WHERE state <> 'live' AND text <> ''
"""

_REMAINS = """
CREATE TABLE remains AS
SELECT s.* REPLACE (coalesce(own.memory_id, same.memory_id) AS memory_id),
       same.memory_id AS text_of
FROM stored s LEFT JOIN targets own ON own.memory_id = s.memory_id
LEFT JOIN target_texts same ON same.plain_sha256 = s.plain_sha256 AND s.is_distinctive
"""

# A connector lists old text as residue, but not the history of a text that a row still has.
_CURRENT_HISTORY = """
INSERT INTO remains BY NAME
SELECT memory_id, place FROM (
    SELECT memory_id, stored_sha256 AS content_sha256,
           coalesce(nullif(regexp_extract(locator, '(\\S+) row [0-9]+$', 1), ''), basis) AS place
    FROM writes SEMI JOIN targets USING (memory_id) WHERE basis <> 'log'
)
SEMI JOIN memories USING (memory_id, content_sha256)
ANTI JOIN remains USING (memory_id, content_sha256, place)
"""

# The baseline has no text to search with, but the store often still has it.
_RECOVERED = f"""
SELECT text_of, min(text) AS text
FROM ({_STORED}) JOIN (
    SELECT DISTINCT content_sha256, text_of FROM remains WHERE text_of NOT NULL
) USING (content_sha256)
GROUP BY text_of ORDER BY text_of LIMIT {_MOST_QUOTED}
"""

_BY_PLACE = """
SELECT place, count(*) AS records, list_sort(list(DISTINCT memory_id)) AS memory_ids,
       list_sort(list_distinct(list(user_id))) AS users, count(*) - count(user_id) AS owner_unknown
FROM remains WHERE memory_id NOT NULL GROUP BY place ORDER BY place
"""

_NOT_FOUND_IN = """
SELECT container || if(
    container IN (SELECT container FROM memories SEMI JOIN copies USING (memory_id)),
    ' (live rows, but for the copies listed)', ' (live rows)'
) AS place FROM (
    SELECT unnest($containers::VARCHAR[]) AS container UNION SELECT container FROM memories
    EXCEPT SELECT container FROM memories WHERE state = 'live' AND memory_id IN (
        SELECT memory_id FROM targets UNION SELECT memory_id FROM copies WHERE is_new
    )
) WHERE container NOT NULL
UNION
-- While a row has the text, a connector may leave its other copies out of the residue.
SELECT place FROM remains GROUP BY place HAVING count(memory_id) = 0 AND NOT EXISTS (
    FROM memories
    WHERE memory_id IN (SELECT memory_id FROM targets UNION SELECT memory_id FROM copies)
)
ORDER BY place
"""


def find_residue(snapshot: Snapshot) -> tuple[list[Residue], list[str]]:
    """The residue by place, and the places that have nothing of the targets."""
    load_plain(snapshot, "stored", _STORED)
    snapshot.db.execute(_REMAINS)
    snapshot.db.execute(_CURRENT_HISTORY)
    if snapshot.manifest.rows("residue"):
        _add_quotations(snapshot)
    residue = [
        Residue(**mask_all(row), memory_ids=mask_column(pl.Series(ids)).to_list())
        for row in snapshot.rows(_BY_PLACE)
        for ids in [row.pop("memory_ids")]
    ]
    clear = snapshot.frame(_NOT_FOUND_IN, containers=list(snapshot.manifest.recipes))
    return residue, mask_column(clear["place"]).to_list()


def _add_quotations(snapshot: Snapshot) -> None:
    """A message or a transcript holds a target's text within other text."""
    recovered = snapshot.frame(_RECOVERED)
    if recovered.is_empty():
        return
    wanted = recovered.select("text_of", quoted=plain_column(recovered["text"]))
    for rows in snapshot.batches("SELECT content_sha256, text FROM residue", _BATCH_ROWS):
        found = pl.lit(plain_column(rows["text"])).str.extract_many(wanted["quoted"].to_list())
        quoting = rows.select("content_sha256", quoted=found.list.first())
        snapshot.load("_quoting", quoting.join(wanted, "quoted"))
        snapshot.db.execute(
            "UPDATE remains r SET memory_id = q.text_of FROM _quoting q "
            "WHERE r.memory_id IS NULL AND r.content_sha256 = q.content_sha256"
        )
