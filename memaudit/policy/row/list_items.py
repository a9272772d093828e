"""Judges an item of a file's list together with its lead-in, which is an entry of its own."""

from datetime import datetime

from memaudit.policy.outcome import Outcome
from memaudit.policy.row.batch import evaluate_rows
from memaudit.policy.row.sql import Probe
from memaudit.policy.schema.rule import ROW_COLUMNS
from memaudit.snapshot.reader import Snapshot

_BATCH_ROWS = 20_000
# Each item has a copy of this much, in whole words: no mask would know half a key.
_LEAD_IN_CHARACTERS = 300
_OF_THE_ITEM = ", ".join(name for name in ROW_COLUMNS if name != "text")

# `lead_in_at` is the number with which the lead-in's locator ends: a line, or the end of a span.
_WHOLE, _NUMBER = (rf"regexp_extract(locator, '^(.*?)(?:\[\d+)?:(\d+)\]?$', {n})" for n in (1, 2))
_PAIRS = rf"""
WITH items AS (
    SELECT *, regexp_extract(extra, '"lead_in_at": ?"?(\d+)', 1) AS number
    FROM memories WHERE contains(extra, '"lead_in_at"') AND number <> ''
), leads AS (
    SELECT DISTINCT ON (whole, number) {_WHOLE} AS whole, {_NUMBER} AS number, memory_id AS lead_in,
           regexp_extract(right(' ' || text, {_LEAD_IN_CHARACTERS}), '\s([^\n]*)$', 1) AS opening
    FROM memories SEMI JOIN items USING (container) ORDER BY memory_id
)
SELECT memory_id AS subject, opening || chr(10) || '- ' || text AS text, {_OF_THE_ITEM},
       content_sha256, locator, extra, NULL::TIMESTAMPTZ AS touched_at,
       '(lead-in)' AS field, lead_in
FROM items JOIN leads ON whole = {_WHOLE} AND leads.number = items.number
"""


def run_on_list_items(snapshot: Snapshot, probes: list[Probe], as_of: datetime) -> list[Outcome]:
    """The findings count these matches, less those that either entry has by itself."""
    prose = [probe for probe in probes if probe.rule.row and probe.rule.row.prose]
    return evaluate_rows(prose, as_of, snapshot.batches(_PAIRS, _BATCH_ROWS))
