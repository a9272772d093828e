"""Reads a soft-delete flag or a status column as a memory's state."""

import polars as pl

from memaudit.connectors.ingest.columns import as_text
from memaudit.connectors.ingest.intake import Intake
from memaudit.store.values import REVOKED_STATES, SET, UNSET


def with_state(rows: pl.DataFrame, intake: Intake) -> pl.DataFrame:
    """A value that is not understood leaves the memory live, where the rules see it."""
    state = pl.lit(None, pl.String)
    if "state" in rows.columns:
        word = as_text(rows["state"]).str.strip_chars().str.to_lowercase()
        state = (
            pl.when(word.is_in(REVOKED_STATES))
            .then(pl.lit("revoked"))
            .when(word == "expired")
            .then(pl.lit("expired"))
        )
    if "deleted" in rows.columns:
        flag = as_text(rows["deleted"])
        is_set = flag.str.contains(SET) & ~flag.str.contains(UNSET)
        is_odd = ~(is_set | flag.str.contains(UNSET))
        reason = "the deleted flag is neither true nor false, so the memory counts as live"
        intake.flag("memories", rows.filter(is_odd), reason, "notice")
        state = pl.when(is_set).then(pl.lit("revoked")).otherwise(state)
    return rows.with_columns(state=state)
