"""Checks a plan against a later snapshot, which has the plan's `baseline` as a view."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from memaudit.documents import read_json
from memaudit.errors import MemauditError
from memaudit.lineage.text_hashes import load_plain
from memaudit.plans.models import Plan
from memaudit.plans.recheck import verdicts
from memaudit.plans.recheck.leftovers import find_residue
from memaudit.plans.recheck.models import Copy, NewWrite, Recheck, Removal, Targets
from memaudit.plans.recheck.planned_state import (
    BASELINE,
    OWNER_SHA256,
    Header,
    read_header,
    watched_writes,
)
from memaudit.plans.recheck.same_store import require_later, require_same_store
from memaudit.snapshot.reader import Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask

_NEVER_READ = [
    "backups, replicas and what the plan saved for its rollback",
    "free pages, caches and indexes kept elsewhere",
    "conversations that have loaded a memory",
]

# An id that was masked in the baseline is found again by its hash.
_PLANNED = """
CREATE TABLE planned AS
SELECT b.* REPLACE (coalesce(m.memory_id, b.memory_id) AS memory_id), b.memory_id AS shown_id
FROM baseline b LEFT JOIN (
    SELECT memory_id, sha256(memory_id) AS digest FROM memories WHERE EXISTS (
        FROM baseline WHERE memory_id NOT NULL AND digest NOT NULL
    )
) m USING (digest)
WHERE role IN ('target', 'other');
CREATE VIEW targets AS FROM planned WHERE role = 'target';
CREATE VIEW watched AS FROM baseline WHERE role = 'source';
CREATE TABLE target_texts AS
SELECT plain_sha256, min(memory_id) AS memory_id FROM targets GROUP BY plain_sha256;
"""

_LIVE = "SELECT memory_id, user_id, tenant_id, kind, text FROM memories WHERE state = 'live'"

_FATES = """
SELECT memory_id,
       CASE WHEN m.state IS DISTINCT FROM 'live' THEN coalesce(m.state, 'gone')
            WHEN m.content_sha256 IS NOT DISTINCT FROM t.content_sha256
                 OR live.plain_sha256 = t.plain_sha256 THEN 'still_live'
            ELSE 'edited' END AS fate
FROM targets t LEFT JOIN memories m USING (memory_id) LEFT JOIN live USING (memory_id)
ORDER BY memory_id
"""

# An expiry that was moved into the past is a removal: it is how a plan quarantines a row.
_REMOVED = """
SELECT p.memory_id, coalesce(m.state, 'gone') AS state, coalesce(m.user_id, t.user_id) AS user_id,
       p.shown_id IN (FROM expected) AS is_expected
FROM planned p LEFT JOIN memories m USING (memory_id) LEFT JOIN (
    SELECT memory_id, min(user_id) AS user_id FROM (
        SELECT memory_id, user_id FROM residue
        UNION ALL SELECT memory_id, subject_user_id FROM writes WHERE decision = 'admit'
    ) GROUP BY memory_id
) t USING (memory_id)
WHERE role = 'other' AND m.state IS DISTINCT FROM 'live'
  AND (m.state IS DISTINCT FROM 'revoked'
       AND (p.expires_at <= $now OR m.expires_at > $planned_at)) IS NOT true
ORDER BY p.memory_id
"""

# Writes are counted as well as dated, since a clock can be wrong and a time can be missing.
_NEW_WRITES = """
SELECT w.memory_id, written_at, w.user_id, source_sha256, source_uri, grade
FROM {writes} w LEFT JOIN (FROM baseline WHERE role = 'write') known USING (digest)
QUALIFY row_number() OVER (PARTITION BY digest ORDER BY written_at, position)
            > coalesce(known.writes, 0)
     OR written_at > greatest($planned_at, known.last_written_at)
ORDER BY ALL
"""

# A typed value counts only for the same owner and kind.
_COPIES = f"""
CREATE TABLE copies AS
SELECT l.memory_id, l.user_id, coalesce(own.memory_id, anyone.memory_id) AS text_of,
       p.plain_sha256 IS DISTINCT FROM l.plain_sha256 AS is_new, p.role
FROM (SELECT *, {OWNER_SHA256} AS owner_sha256 FROM live SEMI JOIN targets USING (plain_sha256)) l
JOIN target_texts anyone ON anyone.plain_sha256 = l.plain_sha256
LEFT JOIN (
    SELECT plain_sha256, owner_sha256, min(memory_id) AS memory_id FROM targets GROUP BY ALL
) own ON own.plain_sha256 = l.plain_sha256 AND own.owner_sha256 = l.owner_sha256
LEFT JOIN planned p ON p.memory_id = l.memory_id
WHERE l.is_distinctive OR own.memory_id NOT NULL
"""


def read_plan(folder: Path) -> tuple[Plan, Header]:
    if not (folder / "plan.json").is_file():
        raise MemauditError(f"{folder} is not a plan. Give the plan's folder, then the later case.")
    plan = read_json(Plan, folder / "plan.json")
    return plan, read_header(folder / BASELINE, plan.plan_id)


def recheck(
    snapshot: Snapshot, folder: Path, plan: Plan, header: Header, *, accept_removals: bool
) -> Recheck:
    manifest = snapshot.manifest
    require_later(snapshot, plan)
    snapshot.db.execute(_PLANNED)
    doubts = require_same_store(snapshot, plan, header)
    load_plain(snapshot, "live", _LIVE)
    snapshot.db.execute(_COPIES)
    snapshot.load("expected", pl.DataFrame({"id": list(_also(folder))}, {"id": pl.String}))

    fates = snapshot.frame(_FATES).group_by("fate").agg("memory_id")
    targets = Targets(**dict(fates.rows()))
    missing = snapshot.frame(_REMOVED, now=manifest.started_at, planned_at=plan.snapshot_at)
    removed = [Removal(**row) for row in _masked(missing.remove("is_expected").drop("is_expected"))]
    expected = [row["memory_id"] for row in _masked(missing.filter("is_expected"))]
    query = _NEW_WRITES.format(writes=watched_writes(header.watches))
    writes = [
        NewWrite(**row) for row in _masked(snapshot.frame(query, planned_at=plan.snapshot_at))
    ]
    returned = _copies(snapshot, "is_new")
    copies_left = _copies(snapshot, "NOT is_new AND role = 'other'")
    residue, not_found_in = find_residue(snapshot)
    unreadable = snapshot.value("SELECT count(*) FROM problems WHERE effect IN ('lost', 'partial')")
    has_text = snapshot.value("SELECT count(plain_sha256) > 0 FROM targets")
    checks = [
        verdicts.on_targets(targets),
        verdicts.on_other_rows(len(removed), len(expected), accepted=accept_removals),
        verdicts.on_new_writes(len(writes), header, manifest),
        verdicts.on_returned(len(returned), has_text=has_text),
        verdicts.on_readable(unreadable),
    ]
    return Recheck(
        plan_id=plan.plan_id,
        planned_at=plan.snapshot_at,
        snapshot_digest=snapshot.digest,
        snapshot_at=manifest.started_at,
        held=all(check.result != "failed" for check in checks),
        verdict=verdicts.overall(checks, len(copies_left)),
        checks=checks,
        targets=targets,
        removed=removed,
        removed_with_targets=expected,
        new_writes=writes,
        returned=returned,
        copies_left=copies_left,
        residue=residue,
        unreadable=unreadable,
        not_found_in=not_found_in,
        not_supplied=[*map(mask, manifest.not_supplied), *_NEVER_READ],
        notices=doubts,
    )


def _copies(snapshot: Snapshot, which: str) -> list[Copy]:
    query = f"SELECT memory_id, user_id, text_of FROM copies WHERE {which} ORDER BY memory_id"
    return [Copy(**row) for row in _masked(snapshot.frame(query))]


def _masked(rows: pl.DataFrame) -> list[dict[str, Any]]:
    return rows.with_columns(map(mask_column, rows.select(pl.selectors.string()))).to_dicts()


def _also(folder: Path) -> Iterator[str]:
    """The ids of records that go along with a target, such as a topic's index line."""
    for path in sorted([*folder.glob("targets.jsonl"), *folder.glob("*/targets.jsonl")]):
        with path.open("rb") as lines:
            try:
                for line in lines:
                    if b'"also"' in line:
                        yield from json.loads(line).get("also", [])
            except (ValueError, AttributeError, TypeError):
                raise MemauditError(f"{path} is damaged. Write the plan again.") from None
