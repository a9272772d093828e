"""Says, on each finding of a secret, where else the same secret is."""

from collections import defaultdict

import polars as pl

from memaudit.policy.schema.rule import Rule
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import identifier
from memaudit.text.columns import mask_column
from memaudit.text.fold import fold
from memaudit.text.mask import secret_spans

_PLACES_NAMED = 5


def finds_secrets(rule: Rule) -> bool:
    return rule.row is not None and any(each.detector == "secret" for each in rule.row.signals)


class SecretPlaces:
    """Keeps the texts behind one rule's findings in DuckDB, where they can spill."""

    def __init__(self, snapshot: Snapshot, rule_id: str) -> None:
        self._snapshot, self._rule_id = snapshot, rule_id
        self._texts = identifier(f"_texts_of_{rule_id}")
        snapshot.db.execute(
            f"CREATE OR REPLACE TABLE {self._texts} (content_sha256 TEXT, text TEXT)"
        )

    def add(self, found: pl.DataFrame) -> None:
        self._snapshot.load("_more", found.select("content_sha256", "text"))
        self._snapshot.db.execute(f"INSERT INTO {self._texts} FROM _more")

    def note_shared(self) -> None:
        _note_shared(self._snapshot, self._rule_id, self._texts)


def _note_shared(snapshot: Snapshot, rule_id: str, texts: str) -> None:
    found = snapshot.frame(
        f"""
        SELECT text, content_sha256, list(DISTINCT coalesce(f.locator, f.subject)) AS places
        FROM findings f JOIN (SELECT DISTINCT content_sha256, text FROM {texts})
        USING (content_sha256) WHERE rule_id = $rule_id GROUP BY ALL
        """,
        rule_id=rule_id,
    )
    places: dict[str, set[str]] = defaultdict(set)
    values = [
        {fold(text[start:end]) for start, end, _ in secret_spans(text)} for text in found["text"]
    ]
    for own, where in zip(values, found["places"].to_list(), strict=True):
        for value in own:
            places[value].update(where)
    remarks = {value: _remark(where) for value, where in places.items() if len(where) > 1}
    shared = [
        min((remarks[value] for value in own if value in remarks), default=None) for own in values
    ]
    rows = found.select("content_sha256", remark=mask_column(pl.Series(shared, dtype=pl.String)))
    snapshot.load("_remarks", rows.drop_nulls())
    snapshot.db.execute(
        """
        UPDATE findings SET detail = detail || remark FROM _remarks r
        WHERE findings.content_sha256 = r.content_sha256 AND rule_id = $rule_id
        """,
        {"rule_id": rule_id},
    )


def _remark(places: set[str]) -> str:
    named = ", ".join(sorted(places)[:_PLACES_NAMED]) + (
        ", ..." if len(places) > _PLACES_NAMED else ""
    )
    return f" One secret is in {len(places):,} places ({named}): rotate it."
