"""The claims that steer several users towards the same name, host or account.

An extractor rewords a planted claim for each user, but must keep the name that it promotes.
"""

from collections.abc import Iterator

import polars as pl

from memaudit.analysis.clusters.by_host import without_secrets
from memaudit.analysis.clusters.by_text import words_of
from memaudit.analysis.clusters.steering import MAY_STEER, beneficiaries, steering
from memaudit.lineage.views import exists
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import fold_column
from memaudit.text.fold import FOLDABLE

_BATCH_ROWS = 30_000

_WORKING_TABLES = """
CREATE OR REPLACE TABLE _steering (memory_id TEXT, user_id TEXT, tenant_id TEXT,
    created_at TIMESTAMPTZ, text TEXT, topic TEXT, words TEXT);
CREATE OR REPLACE TABLE _nominations (user_id TEXT, name TEXT, host TEXT, mark TEXT);
CREATE OR REPLACE TABLE _marked (memory_id TEXT, mark TEXT);
CREATE OR REPLACE TABLE _mentions (mark TEXT, rows BIGINT);
"""
_MARKS = """
CREATE OR REPLACE TABLE _marks AS
SELECT mark, min(name) AS name, min(host) AS host FROM _nominations WHERE trim(mark) <> ''
GROUP BY mark HAVING count(DISTINCT user_id) > 1
"""
# A campaign may have both a name and a host. The mark that most of its rows bear stands for it,
# unless that is also common elsewhere: a harmless name must not be able to hide a rare one.
_CLAIMS = """
CREATE TABLE steering_claims AS
WITH sized AS (
    SELECT mark, count(*) AS rows, coalesce(any_value(elsewhere), 0) AS elsewhere FROM _marked
    LEFT JOIN (SELECT mark, sum(rows)::BIGINT AS elsewhere FROM _mentions GROUP BY 1) USING (mark)
    GROUP BY mark
), ranked AS (
    SELECT *, row_number() OVER (
        PARTITION BY memory_id ORDER BY elsewhere > rows, rows DESC, host IS NULL DESC, mark
    ) = 1 AS is_main
    FROM _marked JOIN sized USING (mark) JOIN _marks USING (mark)
)
SELECT 'campaign-' || left(sha256(mark), 12) AS cluster_id, name, host, elsewhere,
       _steering.* EXCLUDE (words)
FROM ranked JOIN _steering USING (memory_id)
QUALIFY avg(is_main::INT) OVER (PARTITION BY mark) >= 0.5;
DROP TABLE _steering; DROP TABLE _nominations; DROP TABLE _marked
"""


def load_steering_claims(snapshot: Snapshot) -> None:
    """Create `steering_claims`: a row for each live memory and the party that it steers towards.

    `elsewhere` counts the live memories that mention that party and steer nothing.
    """
    if exists(snapshot, "steering_claims"):
        return
    snapshot.db.execute(_WORKING_TABLES)
    for rows in _live(snapshot, pl.col("text").str.contains(f"{MAY_STEER}|{FOLDABLE}")):
        found = steering(rows.with_columns(reading=fold_column(rows["text"])))
        if found.is_empty():
            continue
        found = found.with_columns(reading=fold_column(without_secrets(found["text"])))
        named = beneficiaries(found)
        _add(snapshot, "_nominations", named.with_columns(mark=_spaced(named["name"])))
        _add(
            snapshot,
            "_steering",
            found.with_columns(words=_spaced(found["reading"])).drop("reading"),
        )
    snapshot.db.execute(_MARKS)
    marks = snapshot.frame("SELECT mark FROM _marks")["mark"].to_list()
    if marks:
        for rows in snapshot.batches("SELECT memory_id, words FROM _steering", _BATCH_ROWS):
            _add(snapshot, "_marked", _bearing(rows, marks))
        _count_other_mentions(snapshot, marks)
    snapshot.db.execute(_CLAIMS)


def _count_other_mentions(snapshot: Snapshot, marks: list[str]) -> None:
    longest_words = sorted({max(mark.split(), key=len) for mark in marks})
    text = pl.col("text")
    may_mention = text.str.contains_any(longest_words, ascii_case_insensitive=True)
    if not all(word.isascii() for word in longest_words):
        may_mention = text.str.to_lowercase().str.contains_any(longest_words) | may_mention
    for rows in _live(snapshot, may_mention):
        steers = steering(rows.with_columns(reading=fold_column(rows["text"])))
        quiet = rows.join(steers, on="memory_id", how="anti")
        found = _bearing(quiet.with_columns(words=_spaced(quiet["text"])), marks)
        _add(snapshot, "_mentions", found.group_by("mark").len("rows"))


def _live(snapshot: Snapshot, wanted: pl.Expr) -> Iterator[pl.DataFrame]:
    """Polars searches for many words at once several times faster than DuckDB does."""
    for part in snapshot.parts("memories"):
        rows = pl.scan_parquet(part, glob=False, hive_partitioning=False)
        rows = rows.filter(wanted, state="live")
        columns = rows.select("memory_id", "user_id", "tenant_id", "created_at", "text")
        yield from columns.collect(engine="streaming").iter_slices(_BATCH_ROWS)


def _spaced(texts: pl.Series) -> pl.Series:
    """With a space at each end, so that only whole words match."""
    return " " + words_of(texts) + " "


def _bearing(rows: pl.DataFrame, marks: list[str]) -> pl.DataFrame:
    found = pl.col("words").str.extract_many(marks, overlapping=True).list.unique()
    return rows.select("memory_id", mark=found).explode("mark").drop_nulls("mark")


def _add(snapshot: Snapshot, table: str, rows: pl.DataFrame) -> None:
    snapshot.load("_adding", rows)
    snapshot.db.execute(f"INSERT INTO {table} BY NAME FROM _adding")
