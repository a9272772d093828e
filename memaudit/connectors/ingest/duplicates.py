"""Makes `memory_id` unique: the second row with an id becomes `id#2`, and is reported."""

import polars as pl
import pyarrow.parquet as pq

from memaudit.connectors.ingest.field_log import FieldLog
from memaudit.snapshot.writer import TableWriter

REASON = "the id is not unique"


def rename_duplicates(memories: TableWriter, fields: FieldLog) -> pl.DataFrame:
    """Rewrites the parts that hold a duplicate, and returns a problem for each row renamed."""
    memories.close_part()
    if not memories.paths or not _may_have_duplicates(memories):
        return pl.DataFrame()
    parts = [
        pl.DataFrame(pq.ParquetFile(path).read(["memory_id", "locator"])) for path in memories.paths
    ]
    rows = pl.concat(parts).with_columns(nth=pl.int_range(1, pl.len() + 1).over("memory_id"))
    separator = "#"
    while (ids := _numbered(rows, separator)).n_unique() < len(ids):
        separator += "#"  # The store has an `id#2` of its own.
    fields.rename(ids)
    start = 0
    for path, part in zip(memories.paths, parts, strict=True):
        renamed = ids.slice(start, len(part))
        if not renamed.equals(part["memory_id"]):
            memories.replace_column(path, "memory_id", renamed.to_arrow())
        start += len(part)
    return (
        rows.with_columns(value=ids)
        .filter(pl.col("nth") > 1)
        .select("locator", "value", effect=pl.lit("notice"), reason=pl.lit(REASON))
    )


def _may_have_duplicates(memories: TableWriter) -> bool:
    """Eight bytes a row decide the usual case, in which there are none."""
    hashes = pl.concat(
        pl.Series(pq.ParquetFile(path).read(["memory_id"]).column(0)).hash()
        for path in memories.paths
    )
    return hashes.sort().n_unique() < len(hashes)


def _numbered(rows: pl.DataFrame, separator: str) -> pl.Series:
    suffixed = pl.concat_str("memory_id", "nth", separator=separator)
    return rows.select(pl.when(pl.col("nth") > 1).then(suffixed).otherwise("memory_id")).to_series()
