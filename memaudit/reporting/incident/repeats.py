"""Folds a finding's copies and past versions under it, so that a person reads it once."""

from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.mask import MASK_PREFIX

_PLACES_SHOWN = 5
_IN_A_FILE = r"^(.+):\d+(?: in git blob \w+)?$"

# Another owner's copy is another victim, so it stays a finding of its own.
_FOLDED = f"""
WITH open AS (
    SELECT *, excerpt[match_start + 1:match_end] AS hit,
           state IS NOT DISTINCT FROM 'residue' AS is_past,
           regexp_extract(locator, '{_IN_A_FILE}', 1) AS file
    FROM findings WHERE NOT suppressed
), keyed AS (
    SELECT *, CASE
        WHEN subject_kind <> 'memory' THEN finding_id
        -- An old text with the same match goes where its memory goes. An edit gives a file's entry
        -- a new id, so there the file stands for it, except where a mask hides what the match was.
        WHEN is_past THEN first(concat(content_sha256, excerpt)) OVER (
            PARTITION BY rule_id, hit, if(
                starts_with(subject, file || ':') AND NOT contains(hit, '{MASK_PREFIX}'),
                file, subject
            ) ORDER BY is_past, finding_id
        )
        ELSE concat(content_sha256, excerpt) END AS same
    FROM open
), ranked AS (
    SELECT *, row_number() OVER (alike ORDER BY is_past, state <> 'live', created_at, locator,
                                                finding_id) AS place,
           min(finding_id) OVER alike AS family
    FROM keyed WINDOW alike AS (PARTITION BY rule_id, severity, user_id, tenant_id, is_new, same)
), repeats AS (
    SELECT family, count(*) FILTER (NOT is_past) AS copies,
           count(*) FILTER (is_past) AS past_versions,
           list(locator ORDER BY place) FILTER (place <= {_PLACES_SHOWN} + 1 AND locator NOT NULL)
               AS also_at
    FROM ranked WHERE place > 1 GROUP BY family
)
SELECT ranked.*, coalesce(copies, 0) AS copies, coalesce(past_versions, 0) AS past_versions,
       coalesce(also_at, []) AS also_at
FROM ranked LEFT JOIN repeats USING (family) WHERE place = 1
"""


def folded_findings(snapshot: Snapshot) -> Relation:
    """The open findings, less repeats, with `copies`, `past_versions` and a few `also_at`."""
    return snapshot.keep(_FOLDED, "folded_findings")
