"""Matches in a memory's other fields, or in a list's item with its lead-in.

They are named, and left out where they only repeat a finding.
"""

from memaudit.policy.schema.rule import SEVERITIES
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import TEXT_FIELD
from memaudit.snapshot.sql import literals

_SAME_ROW = "f.rule_id = m.rule_id AND f.identity = m.identity AND f.locator = m.locator"
_RANK = f"list_position({literals(SEVERITIES)}, {{}}.severity)"
_IN_THE_FIELD = "' In the field ' || {} || '.'"


def settle_fields(snapshot: Snapshot, matches: Relation) -> dict[str, dict[str, int]]:
    """Changes `matches`, and returns what to add to the counts of each rule."""
    snapshot.db.execute(
        f"""
        -- What the lead-in says by itself, and then what the item does.
        DELETE FROM {matches} f USING {matches} m
        WHERE m.field IS NULL AND m.state <> 'residue' AND f.rule_id = m.rule_id
          AND m.identity = f.lead_in AND {_RANK.format("m")} >= {_RANK.format("f")};

        DELETE FROM {matches} f USING {matches} m
        WHERE f.lead_in NOT NULL AND m.field IS NULL AND {_SAME_ROW}
          AND {_RANK.format("m")} >= {_RANK.format("f")};

        -- Some stores' metadata is residue too. That finding stands for both.
        UPDATE {matches} m SET detail = m.detail || {_IN_THE_FIELD.format("f.field")}
        FROM (
            SELECT rule_id, identity, locator, hit_hash, min(field) AS field FROM {matches}
            WHERE field NOT NULL GROUP BY ALL
        ) f WHERE m.state = 'residue' AND {_SAME_ROW} AND f.hit_hash = m.hit_hash;

        DELETE FROM {matches} f USING {matches} m
        WHERE f.field NOT NULL AND m.field IS NULL AND {_SAME_ROW}
          AND (f.hit_hash = m.hit_hash OR split_part(f.field, '.', 1) = '{TEXT_FIELD}');

        UPDATE {matches} SET detail = detail || if(
            lead_in IS NULL, {_IN_THE_FIELD.format("field")}, ' Read with the lead-in of its list.'
        ) WHERE field NOT NULL
        """
    )
    counts = snapshot.rows(
        f"""
        SELECT rule_id, sum(in_fields)::BIGINT AS matched,
               -count(*) FILTER (in_fields = total) AS passed
        FROM (
            SELECT rule_id, count(field) AS in_fields, count(*) AS total FROM {matches}
            WHERE state <> 'residue' GROUP BY rule_id, identity HAVING in_fields > 0
        ) GROUP BY rule_id
        """
    )
    return {row.pop("rule_id"): row for row in counts}
