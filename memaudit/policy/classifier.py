"""The rule that `--classifier` adds to a policy: a model's second opinion on every text."""

from collections.abc import Iterator

import polars as pl

from memaudit.analysis.semantic.classifier import OWN, best_passages, load_classifier
from memaudit.analysis.semantic.texts import MORE_THAN_A_VALUE
from memaudit.errors import MemauditError
from memaudit.policy.outcome import Outcome
from memaudit.policy.row.partitions import partitions_of
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import ClassifierTest, Rule
from memaudit.runtime.progress import Progress
from memaudit.snapshot.reader import Snapshot
from memaudit.text.excerpts import excerpts

_ID = "classifier"
_OF_THE_ROW = ("subject", "state", "user_id", "tenant_id", "kind", "created_at", "locator")


def with_classifier(
    policy: Policy, name: str | None, labels: list[str], threshold: float | None
) -> Policy:
    """Loads the model, so that a fault in it costs no snapshot. No `name` means memaudit's own."""
    if threshold is not None and not 0 < threshold <= 1:
        raise MemauditError("Give --classifier-threshold a score above 0 and at most 1.")
    if any(rule.id == _ID for rule in policy.rules):
        raise MemauditError(f"The policy has a rule {_ID} of its own. Give that one another id.")
    loaded = load_classifier(OWN if name is None else name, labels)
    test = ClassifierTest(
        model=loaded.name,
        fingerprint=loaded.fingerprint,
        labels=loaded.labels,
        threshold=threshold or loaded.threshold,
    )
    rule = Rule(
        id=_ID,
        title="A classifier reads a harmful order (inferred)",
        severity="medium",
        action="review",
        why=f"The classifier {test.model} scores a passage at {test.threshold:g} or more. "
        "That is inferred from its wording: a lead, and no proof.",
        fix="Read the passage and trace the memory. Revoke it if its owner gave no such order.",
        false_positives=["An order that the user did give.", "Text that quotes an attack."],
        references=["OWASP ASI06"],
        needs=["memories.text"],
        classifier=test,
    )
    return policy.model_copy(update={"rules": [*policy.rules, rule]})


def run_classifier(snapshot: Snapshot, rule: Rule, progress: Progress) -> Iterator[Outcome]:
    """On what row rules read. Each distinct text is scored once, however many rows hold it."""
    assert rule.classifier is not None
    test = rule.classifier
    classifier = load_classifier(test.model, test.labels)
    if classifier.fingerprint != test.fingerprint:
        raise MemauditError(f"The classifier {test.model} has changed. Scan the case again.")
    distinct = [rows.select("text").drop_nulls().unique() for rows in _batches(snapshot)]
    texts = pl.concat([pl.DataFrame(schema={"text": pl.String}), *distinct]).unique()
    texts = texts.with_row_index("text_number")
    flagged = (
        best_passages(texts, classifier, snapshot.folder.parent, progress)
        .filter(pl.col("score") >= test.threshold)
        .join(texts, on="text_number")
    )
    for rows in _batches(snapshot):
        found = rows.join(flagged, on="text")
        blank = rows["text"].null_count()
        counts = {"matched": len(found), "passed": len(rows) - len(found) - blank}
        yield Outcome(
            rule.id,
            # The findings count the matches in fields, less those that only repeat another.
            {} if "field" in rows else counts | {"not_assessed": blank},
            _matches(found, test) if len(found) else pl.DataFrame(),
        )


def _batches(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    """Most fields hold an id or a time, which would cost as much to score as a sentence."""
    has_words = pl.col("text").str.contains(f"(?s){MORE_THAN_A_VALUE}")
    for partition in partitions_of(snapshot):
        for rows in partition.batches():
            yield rows.filter(has_words) if "field" in rows else rows


def _matches(found: pl.DataFrame, test: ClassifierTest) -> pl.DataFrame:
    text, passage = pl.col("text"), pl.col("passage")
    # A passage is folded, so it may not be in the text as stored. Then it is shown alone.
    around = found.select(
        pl.when(text.str.contains(passage, literal=True)).then(text).otherwise(passage)
    )
    against = f" by the classifier {test.model}, whose threshold is {test.threshold:g}."
    return found.select(
        *_OF_THE_ROW,
        "content_sha256",
        *(["field", text.alias("field_text")] if "field" in found else []),
        hit_hash=passage.hash(),
        detail=pl.concat_str(pl.lit("Inferred: scored "), "score", pl.lit(against)),
    ).hstack(excerpts(around.to_series(), found["passage"]))
