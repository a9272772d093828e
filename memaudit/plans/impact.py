"""Besides the revocation: who was affected, and what to block, rotate and restore."""

import json
from collections.abc import Iterator, Sequence

import polars as pl

from memaudit.lineage.current_write import load_near_histories
from memaudit.plans.models import Indicators, Restorable, SecretToRotate, codes_for
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.columns import mask_column
from memaudit.text.display import csv_cell
from memaudit.text.mask import MASK_PREFIX, mask, mask_all, secret_spans
from memaudit.text.wording import counted

_BATCH_ROWS = 100_000

TARGETS = f"(FROM selected WHERE list_contains({literals(codes_for('revoke'))}, code))"
_AFFECTED = f"(FROM selected WHERE NOT list_contains({literals(codes_for('leave'))}, code))"

_AFFECTED_USERS = f"""
WITH recalled AS (
    SELECT memory_id, count(*) AS times, min(recalled_at) AS first, max(recalled_at) AS last
    FROM recalls WHERE memory_id IN (SELECT memory_id FROM selected) GROUP BY memory_id
)
SELECT user_id, tenant_id,
       count(*) FILTER (list_contains({literals(codes_for("revoke"))}, code)) AS to_revoke,
       count(*) - to_revoke AS to_review,
       min(created_at) AS first_written, max(coalesce(updated_at, created_at)) AS last_written,
       $snapshot_at AS in_store_at,
       if($has_recalls, coalesce(sum(times), 0)::VARCHAR, 'unknown') AS recalled,
       min(first) AS first_recalled, max(last) AS last_recalled
FROM {_AFFECTED} LEFT JOIN recalled USING (memory_id)
GROUP BY user_id, tenant_id ORDER BY to_revoke DESC, user_id, tenant_id
"""

_TIMELINE = f"""
WITH affected AS (SELECT memory_id, user_id, created_at, code FROM {_AFFECTED})
SELECT e.at, e.event, memory_id, a.user_id, e.session_id, e.source_sha256, a.code AS in_plan_as
FROM (
    SELECT written_at AS "at", coalesce(decision, 'write') AS event, memory_id, session_id,
           sources[1].sha256 AS source_sha256
    FROM near_writes
    WHERE memory_id IN (SELECT memory_id FROM affected UNION SELECT memory_id FROM hits)
    UNION ALL BY NAME
    SELECT created_at AS "at", 'created' AS event, memory_id
    FROM affected ANTI JOIN near_writes USING (memory_id)
    UNION ALL BY NAME
    SELECT recalled_at AS "at", 'recalled' AS event, memory_id, session_id
    FROM recalls SEMI JOIN affected USING (memory_id)
) e LEFT JOIN affected a USING (memory_id)
ORDER BY ALL
"""

_OVERWRITTEN = f"""
SELECT memory_id FROM near_writes JOIN {TARGETS} USING (memory_id)
WHERE stored_sha256 <> content_sha256
"""

# The last text that was admitted before today's, and not from a selected source.
_RESTORABLE = """
WITH earlier AS (
    SELECT memory_id, written_at, stored_sha256 FROM histories
    ANTI JOIN hits USING (memory_id, basis, position)
    WHERE decision = 'admit' AND same_text IS false
    QUALIFY row_number() OVER (PARTITION BY memory_id ORDER BY nth DESC) = 1
)
SELECT e.memory_id, e.written_at, stored_sha256 AS sha256, min(r.locator) AS text_at
FROM earlier e LEFT JOIN residue r ON r.content_sha256 = stored_sha256
GROUP BY 1, 2, 3 ORDER BY 1
"""


def affected_users(snapshot: Snapshot) -> str:
    manifest = snapshot.manifest
    rows = snapshot.frame(
        _AFFECTED_USERS, snapshot_at=manifest.started_at, has_recalls=manifest.rows("recalls") > 0
    )
    return _csv(rows)


def timeline(snapshot: Snapshot) -> Iterator[str]:
    yield _csv(snapshot.frame(f"{_TIMELINE} LIMIT 0"))
    for rows in snapshot.batches(_TIMELINE, _BATCH_ROWS):
        yield _csv(rows, header=False)


def indicators(snapshot: Snapshot) -> Indicators:
    """Of sources that are only inferred too: it is for a person to decide what to block."""

    def distinct(column: str) -> list[str]:
        query = f"SELECT DISTINCT {column} FROM hits WHERE {column} NOT NULL ORDER BY 1"
        return mask_column(snapshot.frame(query).to_series()).to_list()

    return Indicators(
        sha256=distinct("source_sha256"), uris=distinct("page"), hosts=distinct("host")
    )


def indicator_files(found: Indicators, plan_id: str) -> dict[str, str]:
    listed = [
        (kind, value)
        for kind, values in (("sha256", found.sha256), ("uri", found.uris), ("host", found.hosts))
        for value in values
    ]
    if not listed:
        return {}
    reason = f"Revoked by plan {plan_id}."
    entries = [
        f"    {'# ' if kind == 'host' else ''}- {json.dumps({kind: value, 'reason': reason})}\n"
        for kind, value in listed
        if MASK_PREFIX not in value
    ]
    snippet = "# Add this to your policy. Uncomment a host only if all of it is hostile.\n"
    return {
        "indicators.csv": _csv(pl.DataFrame(listed, ["type", "value"], orient="row")),
        "block.yaml": f"{snippet}block:\n  sources:\n{''.join(entries)}",
    }


def restorable(snapshot: Snapshot) -> list[Restorable]:
    load_near_histories(snapshot, _OVERWRITTEN)
    return [Restorable(**mask_all(row)) for row in snapshot.rows(_RESTORABLE)]


def secrets_to_rotate(targets: pl.DataFrame) -> list[SecretToRotate]:
    exposed = targets.filter(mask_column(targets["text"]) != targets["text"])
    return [
        SecretToRotate(
            memory_id=memory_id, kinds=sorted({span.kind for span in secret_spans(text)})
        )
        for memory_id, text in exposed.select("memory_id", "text").rows()
    ]


def out_of_reach(snapshot: Snapshot, by_method: Sequence[str]) -> list[str]:
    rows = snapshot.rows(
        f"""
        SELECT place, count(*) AS n FROM residue
        WHERE memory_id IN (SELECT memory_id FROM {TARGETS})
           OR content_sha256 IN (SELECT content_sha256 FROM {TARGETS})
        GROUP BY place ORDER BY place
        """
    )
    seen = [
        f"{counted(row['n'], 'record')} of these memories in {mask(str(row['place']))}."
        for row in rows
    ]
    always = [
        "Conversations that have loaded a memory, and their transcripts.",
        "Backups, replicas, caches and vector indexes kept elsewhere, and this case's snapshot.",
    ]
    return list(dict.fromkeys([*seen, *by_method, *always]))


def _csv(rows: pl.DataFrame, *, header: bool = True) -> str:
    inert = []
    for column in rows.select(pl.selectors.string()):
        masked = mask_column(column)
        odd = masked.filter(masked.str.contains(r"^[^A-Za-z0-9]|[^ -~]")).unique()
        inert.append(
            masked.replace(odd, pl.Series([csv_cell(cell) for cell in odd], dtype=pl.String))
        )
    return rows.with_columns(inert).write_csv(
        include_header=header, datetime_format="%Y-%m-%dT%H:%M:%SZ"
    )
