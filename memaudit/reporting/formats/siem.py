"""Every finding as a flat row, and the stamp that lets a row stand alone in a SIEM."""

from collections.abc import Iterator

import polars as pl

from memaudit.policy.findings.table import SCHEMA
from memaudit.policy.schema.rule import SEVERITIES
from memaudit.reporting.formats.rows import Batches
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.columns import mask_column

BATCH_ROWS = 25_000
# What a baseline remembers of a group is not about this scan.
_COLUMNS = [name for name in SCHEMA.names if not name.startswith("reported_")]
_IN_ORDER = f"""
SELECT {", ".join(_COLUMNS)} FROM findings
ORDER BY list_position({literals(SEVERITIES)}, severity) DESC, rule_id, subject, finding_id
"""


def findings(snapshot: Snapshot, *, show_secrets: bool) -> Iterator[pl.DataFrame]:
    """Most severe first, suppressed ones too. The first batch is empty, and gives the columns."""
    yield snapshot.frame(f"{_IN_ORDER} LIMIT 0")
    # The other columns are stored masked.
    exposed = [] if show_secrets else ["subject", "suppression_reason", "suppression_owner"]
    for batch in snapshot.batches(_IN_ORDER, BATCH_ROWS):
        yield batch.with_columns(mask_column(batch[name]) for name in exposed)


def stamped(batches: Batches, event: str, summary: Summary) -> Iterator[pl.DataFrame]:
    """`time` is the scan's as-of time, so that a report is the same whenever it is rendered."""
    for rows in batches:
        own = [name for name in rows.columns if name not in ("snapshot_digest", "policy_sha256")]
        yield rows.with_columns(
            format=pl.lit(1),
            event=pl.lit(f"memaudit.{event}"),
            time=pl.lit(summary.as_of),
            snapshot_digest=pl.lit(summary.snapshot_digest),
            policy_sha256=pl.lit(summary.policy_sha256),
        ).select("format", "event", "time", *own, "snapshot_digest", "policy_sha256")
