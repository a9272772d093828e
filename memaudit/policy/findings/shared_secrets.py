"""Says, on each finding of a secret, where else the same secret is."""

from collections import defaultdict

import polars as pl

from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.fold import fold
from memaudit.text.mask import secret_spans

_PLACES_NAMED = 5


def shared_secrets(snapshot: Snapshot, matches: Relation) -> Relation:
    """A `remark` for each `rule_id` and `content_sha256` whose secret is also somewhere else."""
    found = snapshot.frame(
        f"""
        SELECT rule_id, content_sha256, min(text) AS text,
               list(DISTINCT coalesce(locator, subject)) AS places
        FROM {matches} WHERE text NOT NULL AND content_sha256 NOT NULL GROUP BY ALL
        """
    )
    secrets = [
        {(rule_id, fold(text[start:end])) for start, end, _ in secret_spans(text)}
        for rule_id, text in found.select("rule_id", "text").iter_rows()
    ]
    places: dict[tuple[str, str], set[str]] = defaultdict(set)
    for own, where in zip(secrets, found["places"].to_list(), strict=True):
        for secret in own:
            places[secret].update(where)
    remarks = {secret: _remark(where) for secret, where in places.items() if len(where) > 1}
    shared = [min((remarks[s] for s in own if s in remarks), default=None) for own in secrets]
    masked = mask_column(pl.Series("remark", shared, pl.String))
    rows = found.select("rule_id", "content_sha256").with_columns(remark=masked)
    return snapshot.keep(rows.drop_nulls(), "shared_secrets")


def _remark(places: set[str]) -> str:
    named = ", ".join(sorted(places)[:_PLACES_NAMED]) + (
        ", ..." if len(places) > _PLACES_NAMED else ""
    )
    return f" One secret is in {len(places):,} places ({named}): rotate it."
