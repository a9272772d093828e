"""Judges an item of a file's list together with its lead-in, which is an entry of its own."""

from collections.abc import Iterator
from datetime import datetime

from memaudit.policy.outcome import Outcome
from memaudit.policy.row.batch import evaluate_rows
from memaudit.policy.row.sql import Probe
from memaudit.policy.schema.rule import ROW_COLUMNS
from memaudit.snapshot.reader import Snapshot

# The `field` of such a match.
WITH_LEAD_IN = "(lead-in)"

_BATCH_ROWS = 20_000
# Each item has a copy of this much, in whole words: no mask would know half a key.
_LEAD_IN_CHARACTERS = 300

# `lead_in_at` is the number with which the lead-in's locator ends: a line, or the end of a span.
_PAIRS = rf"""
WITH items AS (FROM memories WHERE contains(extra, '"lead_in_at"')), placed AS (
    SELECT *, regexp_extract(locator, '^(.*?)(?:\[\d+)?:(\d+)\]?$', ['whole', 'at']) AS place
    FROM memories SEMI JOIN items USING (container)
), leads AS (
    SELECT DISTINCT ON (place) place, memory_id AS lead_in,
           regexp_extract(right(' ' || text, {_LEAD_IN_CHARACTERS}), '\s([^\n]*)$', 1) AS opening
    FROM placed ORDER BY memory_id
)
SELECT * EXCLUDE (opening) REPLACE (opening || chr(10) || '- ' || text AS text) FROM (
    SELECT memory_id AS subject, {", ".join(ROW_COLUMNS)}, content_sha256, locator, extra,
           NULL::TIMESTAMPTZ AS touched_at, '{WITH_LEAD_IN}' AS field, lead_in, opening
    FROM placed item JOIN leads
      ON leads.place.whole = item.place.whole AND leads.place.at = (extra ->> 'lead_in_at')
)
"""


def run_on_list_items(
    snapshot: Snapshot, probes: list[Probe], as_of: datetime
) -> Iterator[Outcome]:
    """The findings count these matches, less those that either entry has by itself."""
    prose = [probe for probe in probes if probe.rule.row and probe.rule.row.prose]
    pairs = snapshot.batches(_PAIRS, _BATCH_ROWS)
    for rule_id, _, matches in evaluate_rows(prose, as_of, pairs):
        if len(matches):
            yield Outcome(rule_id, {}, matches)
