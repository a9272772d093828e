"""Masks, in stored findings, the values that the release which wrote them did not know."""

from pathlib import Path

import polars as pl

from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.secrets import known

_QUOTING = ("detail", "excerpt", "user_id", "tenant_id", "kind", "locator", "admitted_under")


def remask_findings(snapshot: Snapshot, file: Path) -> None:
    """Replaces `findings`, which is a view of `file`. The file stays as it is."""
    values = [value for secrets in known.in_force() for value in secrets.kinds]
    stored = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    holds_one = pl.any_horizontal(pl.col(*_QUOTING).str.contains_any(values))
    if not values or not stored.select(holds_one.any()).collect().item():
        return
    rows = stored.collect()
    is_in_place = mask_column(rows["excerpt"]) == rows["excerpt"]
    rows = rows.with_columns(
        *(mask_column(rows[name]) for name in _QUOTING),
        *(pl.when(is_in_place).then(name).alias(name) for name in ("match_start", "match_end")),
    )
    snapshot.publish(snapshot.keep(rows, "findings"), "findings")
