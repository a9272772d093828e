"""Turns the outcomes of rules into findings: masked, with stable ids and their admissions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from memaudit.policy.findings.in_fields import settle_fields
from memaudit.policy.findings.shared_secrets import shared_secrets
from memaudit.policy.findings.table import SCHEMA, RuleResult, result_of
from memaudit.policy.outcome import Outcome
from memaudit.policy.schema.rule import Rule
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import TEXT
from memaudit.text.columns import mask_column

# Masking and inserting a batch have a fixed cost.
_BATCH_ROWS = 20_000

# `identity` is the subject before masking. The last three say which field a match is in, if any.
_MATCHES = pa.schema(
    [
        *SCHEMA,
        *((name, TEXT) for name in ("identity", "text")),
        ("hit_hash", pa.uint64()),
        *((name, TEXT) for name in ("field", "field_text", "lead_in")),
    ]
)

# A group that states no size cannot be seen to grow, so what is said of it is its content.
_FINDING_ID = """
left(sha256(to_json([
    rule_id, subject_kind, identity,
    if(subject_kind = 'memory' OR coalesce(group_rows, group_users) NOT NULL,
       content_sha256, sha256(concat(detail, excerpt))),
    if(state = 'residue', locator, field || ':' || sha256(field_text))
])::VARCHAR), 20)
"""


class Findings(NamedTuple):
    """`rows` has the columns of the findings table. `results` are by the id of the rule."""

    rows: Relation
    results: dict[str, RuleResult]


def build_findings(snapshot: Snapshot, rules: list[Rule], outcomes: Iterable[Outcome]) -> Findings:
    """Matches go into DuckDB as they come, where they can spill."""
    by_id = {rule.id: rule for rule in rules}
    counts = {rule.id: Counter[str]() for rule in rules}
    with snapshot.temporary(_MATCHES.empty_table(), "matches") as matches:
        for outcome in _batched(outcomes):
            counts[outcome.rule_id].update(outcome.counts)
            if len(outcome.matches):
                snapshot.append(matches, _masked(by_id[outcome.rule_id], outcome.matches))
        if snapshot.value(f"SELECT count(field) FROM {matches}"):
            for rule_id, more in settle_fields(snapshot, matches).items():
                counts[rule_id].update(more)
                counts[rule_id] = +counts[rule_id]
        rows = _completed(snapshot, matches)
    results = {rule.id: result_of(rule, reason=None, **counts[rule.id]) for rule in rules}
    return Findings(rows, results)


def _batched(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """The same outcomes, with the matches of each rule in fewer and larger frames."""
    waiting: dict[str, list[pl.DataFrame]] = {}
    for rule_id, counts, matches in outcomes:
        yield Outcome(rule_id, counts, pl.DataFrame())
        if len(matches):
            waiting.setdefault(rule_id, []).append(matches)
            if sum(map(len, waiting[rule_id])) >= _BATCH_ROWS:
                yield Outcome(rule_id, {}, pl.concat(waiting.pop(rule_id), how="diagonal"))
    for rule_id, frames in waiting.items():
        yield Outcome(rule_id, {}, pl.concat(frames, how="diagonal"))


def _masked(rule: Rule, matches: pl.DataFrame) -> pl.DataFrame:
    # The id of a memory stays whole, since plans and verdicts find the row by it.
    exposed = ["detail", "user_id", "tenant_id", "kind", "locator", "field"]
    exposed += [] if rule.subject_kind == "memory" else ["subject"]
    # A rule on pages names by its hash a source that has no address.
    subject_kind = pl.lit(rule.subject_kind)
    if rule.subject_kind == "uri":
        is_hash = pl.col("subject_kind") == "source"
        subject_kind = pl.when(is_hash).then("subject_kind").otherwise(subject_kind)
    return matches.with_columns(
        *(mask_column(matches[name]) for name in exposed if name in matches.columns),
        identity=pl.col("subject"),
        rule_id=pl.lit(rule.id),
        severity="severity" if rule.row else pl.lit(rule.severity),
        action=pl.lit(rule.action),
        subject_kind=subject_kind,
    )


def _completed(snapshot: Snapshot, matches: Relation) -> Relation:
    if not snapshot.value(f"SELECT count(*) FROM {matches}"):
        return snapshot.keep(SCHEMA.empty_table(), "findings")
    own_hash = "coalesce(sha256(field_text), content_sha256)"
    texts = snapshot.view(
        f"SELECT * REPLACE ({own_hash} AS content_sha256) FROM {matches}", "texts"
    )
    return snapshot.keep(
        f"""
        SELECT m.* EXCLUDE (identity, text, hit_hash, field, field_text, lead_in) REPLACE (
            {_FINDING_ID} AS finding_id, detail || coalesce(remark, '') AS detail,
            a.version AS admitted_under, false AS suppressed,
            group_rows AS reported_rows, group_users AS reported_users
        )
        FROM {matches} m
        LEFT JOIN {shared_secrets(snapshot, texts)} s (of_rule, of_text)
               ON of_rule = rule_id AND of_text = {own_hash}
        LEFT JOIN {_admissions(snapshot)} a
               ON a.memory_id = if(subject_kind = 'memory' AND state <> 'residue', subject, NULL)
        """,
        "findings",
    )


def _admissions(snapshot: Snapshot) -> Relation:
    """Each `memory_id`, with the masked `version` of the policy that admitted it."""
    stored = snapshot.frame("SELECT DISTINCT admitted_under FROM provenance")
    masked = snapshot.keep(stored.with_columns(version=mask_column(stored.to_series())), "versions")
    return snapshot.view(
        f"SELECT memory_id, version FROM provenance JOIN {masked} USING (admitted_under)",
        "admissions",
    )
