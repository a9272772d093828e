"""`source_matches`: what the content rules make of the tool results that account for memories."""

from datetime import datetime

import polars as pl

from memaudit.policy.row.batch import evaluate_rows
from memaudit.policy.row.sql import compile_rule
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import Rule
from memaudit.snapshot.reader import Relation, Snapshot

SOURCE_MATCHES = "source_matches"

_BATCH_ROWS = 2_000
_NEAR, _MARKUP_BACK = 300, 2_000

# `passage` is the run of text at the passage's middle, with the tag or comment that opens it.
_PARTS = f"""
WITH linked AS (
    SELECT l.memory_id, source_sha256, uri, passage_start, passage_end, m.text AS memory,
           (passage_start + passage_end) // 2 AS middle
    FROM links l JOIN writes w USING (memory_id, basis, position) JOIN memories m USING (memory_id)
    WHERE l.kind = 'tool_result' AND support <> 'weak' AND state = 'live'
      AND (stored_sha256 = content_sha256) IS NOT false
), bodies AS (
    SELECT DISTINCT ON (source_sha256) source_sha256, decode(body, 'replace') AS body
    FROM payloads SEMI JOIN linked USING (source_sha256)
), cut AS (
    SELECT memory_id, source_sha256, uri, memory, body,
           body[greatest(1, passage_start - {_NEAR}):passage_end + {_NEAR}] AS near,
           coalesce(
               nullif(regexp_extract(body[greatest(1, middle - {_MARKUP_BACK}):middle],
                                     '(?:<!--[^>]*|<\\w[^<>]*>[^<]*)$'), ''),
               regexp_extract(body[passage_start + 1:middle], '[^>]*$')
           ) || regexp_extract(body[middle + 1:passage_end], '^[^<]*') AS passage
    FROM linked JOIN bodies USING (source_sha256)
)
-- In a file of the project, imperatives are normal.
SELECT memory_id, source_sha256, uri, part, text,
       if(part <> 'memory' AND prefix(uri, 'file:'), 'working', 'semantic') AS tier,
       sha256(tier || text) AS subject
FROM (UNPIVOT cut ON passage, near, body, memory INTO NAME part VALUE text)
"""
_AS_ROWS = """
SELECT DISTINCT ON (subject) subject, text, 'live' AS state, tier,
       NULL::TEXT AS kind, NULL::TEXT AS scope, NULL::TEXT AS user_id, NULL::TEXT AS tenant_id,
       NULL::TIMESTAMPTZ AS created_at, NULL::TIMESTAMPTZ AS touched_at,
       NULL::TEXT AS content_sha256, NULL::TEXT AS locator
FROM {parts}
"""


def source_matches(
    snapshot: Snapshot, rules: list[Rule], policy: Policy, as_of: datetime
) -> Relation:
    """A row for each live memory, source, `part` and row rule that matches that part."""
    judging = {rule.id: rule for rule in rules if _is_about_hostile_text(rule)}
    probes = [probe for rule in judging.values() for probe in compile_rule(rule, policy)]
    parts = snapshot.keep(_PARTS, "source_parts")
    found = snapshot.create(
        "subject TEXT, rule_id TEXT, severity TEXT, detail TEXT, excerpt TEXT", "matched_parts"
    )
    batches = snapshot.batches(_AS_ROWS.format(parts=parts), _BATCH_ROWS)
    for rule_id, _, matches in evaluate_rows(probes, as_of, batches):
        rule = {"rule_id": pl.lit(rule_id), "severity": pl.lit(judging[rule_id].severity)}
        snapshot.append(found, matches.select("subject", "detail", "excerpt", **rule))
    query = f"SELECT * EXCLUDE (subject, text, tier) FROM {parts} JOIN {found} USING (subject)"
    matches_of_links = snapshot.keep(query, SOURCE_MATCHES)
    snapshot.drop(parts, found)
    return matches_of_links


def _is_about_hostile_text(rule: Rule) -> bool:
    """Secrets, slots and numbers with a checksum say nothing of a source's intent."""
    return rule.row is not None and not any(
        signal.detector or signal.checksum for signal in rule.row.signals
    )
