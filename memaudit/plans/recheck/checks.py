"""Checks a plan against a later snapshot."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from memaudit.documents import read_json
from memaudit.errors import MemauditError
from memaudit.lineage.text_hashes import hash_normalised_text
from memaudit.plans.models import AWAITING_OPT_IN, Plan
from memaudit.plans.recheck import changes, verdicts
from memaudit.plans.recheck.leftovers import find_leftovers
from memaudit.plans.recheck.models import Copy, NewWrite, Recheck, Removal, Targets
from memaudit.plans.recheck.planned_state import (
    FILE_NAME,
    Header,
    PlannedState,
    load_planned_state,
    read_header,
)
from memaudit.plans.recheck.same_store import parts_missing, require_later, require_same_store
from memaudit.plans.recheck.threads import find_threads
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask
from memaudit.text.wording import counted

_NEVER_READ = [
    "backups, replicas and what the plan saved for its rollback",
    "free pages, caches and indexes kept elsewhere",
]
_CONVERSATIONS = "conversations that have loaded a memory"
# A conversation holds no memories, so one that cannot be read fails nothing.
_UNREADABLE = """
SELECT count(*) - count(*) FILTER (table_name = 'events') AS records,
       count(*) FILTER (table_name = 'events') AS events
FROM problems WHERE effect IN ('lost', 'partial')
"""


def read_plan(folder: Path) -> tuple[Plan, Header]:
    if not (folder / "plan.json").is_file():
        raise MemauditError(f"{folder} is not a plan. Give the plan's folder, then the later case.")
    plan = read_json(Plan, folder / "plan.json")
    return plan, read_header(folder / FILE_NAME, plan.plan_id)


def recheck(
    snapshot: Snapshot,
    folder: Path,
    plan: Plan,
    header: Header,
    state_file: Relation,
    *,
    not_read: Mapping[str, bool],
    accept_removals: bool,
) -> Recheck:
    """`state_file` is a view of the plan's baseline.parquet, and `header` is that file's.

    `not_read` has the unread places that an agent may load: false for those that a policy accepts.
    """
    manifest = snapshot.manifest
    require_later(snapshot, plan)
    planned = load_planned_state(snapshot, state_file, header)
    doubts = require_same_store(snapshot, plan, planned)
    live = hash_normalised_text(snapshot, changes.LIVE_TEXTS)
    copies = changes.live_copies(snapshot, planned, live)
    companions = companions_of(snapshot, folder)

    fates = changes.target_fates(snapshot, planned, live, companions)
    targets = Targets(**dict(fates.group_by("fate").agg("memory_id").rows()))
    removed, expected = removals(snapshot, plan, planned, companions)
    written = changes.new_writes(snapshot, planned, plan.snapshot_at)
    writes = [NewWrite(**row) for row in _masked(written)]
    returned = _copies(snapshot, copies, "is_new")
    copies_left = _copies(snapshot, copies, "NOT is_new AND role = 'other'")
    users = [each.value for each in plan.filters if each.kind == "user"]
    leftovers = find_leftovers(snapshot, planned, copies, users)
    unreadable, unread_events = snapshot.row(_UNREADABLE).values()
    if unread_events:
        unread = counted(unread_events, "conversation record")
        doubts.append(f"{unread} could not be read, and may hide a thread or a new write's source.")
    has_text = snapshot.value(f"SELECT count(plain_sha256) > 0 FROM {planned.targets}")
    left_live = _left_live(snapshot, plan, planned)
    weak = changes.new_writes(snapshot, planned, plan.snapshot_at, weak=True)
    checks = [
        verdicts.on_targets(targets),
        verdicts.on_other_rows(len(removed), len(expected), accepted=accept_removals),
        verdicts.on_new_writes(len(writes), header, manifest),
        verdicts.on_returned(len(returned), has_text=has_text),
        verdicts.on_retrievable(leftovers.retrievable, parts_missing(snapshot, plan), header),
        *verdicts.on_same_source(plan.likely_sources, left_live),
        verdicts.on_readable(unreadable, sum(not_read.values())),
    ]
    return Recheck(
        plan_id=plan.plan_id,
        planned_at=plan.snapshot_at,
        snapshot_digest=snapshot.digest,
        snapshot_at=manifest.started_at,
        held=all(check.result != "failed" for check in checks),
        verdict=verdicts.overall(checks, len(copies_left), len(not_read), len(left_live)),
        checks=checks,
        targets=targets,
        removed=removed,
        removed_with_targets=expected,
        new_writes=writes,
        returned=returned,
        copies_left=copies_left,
        residue=leftovers.residue,
        retrievable=leftovers.retrievable,
        threads=find_threads(snapshot, planned.targets, planned.quoting_events, live),
        left_live=left_live,
        unreadable=unreadable,
        not_found_in=leftovers.not_found_in,
        not_supplied=[
            *map(mask, manifest.not_supplied),
            *_NEVER_READ,
            *([] if manifest.rows("events") else [_CONVERSATIONS]),
        ],
        not_read=list(not_read),
        notices=[*doubts, *verdicts.on_weak_writes([row["memory_id"] for row in _masked(weak)])],
    )


def companions_of(snapshot: Snapshot, folder: Path) -> Relation:
    ids = pl.DataFrame({"id": list(_companion_ids(folder))}, {"id": pl.String})
    return snapshot.keep(ids, "companions")


def removals(
    snapshot: Snapshot, plan: Plan, planned: PlannedState, companions: Relation
) -> tuple[list[Removal], list[str]]:
    """The other rows that are gone, and those of them that the plan takes with its targets."""
    missing = changes.removed_rows(snapshot, planned, companions, plan.snapshot_at)
    removed = [Removal(**row) for row in _masked(missing.remove("is_expected").drop("is_expected"))]
    expected = [row["memory_id"] for row in _masked(missing.filter("is_expected"))]
    return removed, expected


def _left_live(snapshot: Snapshot, plan: Plan, planned: PlannedState) -> list[str]:
    """The rows that the plan only listed, though its source accounts for them, and that stand."""
    listed = [row.memory_id for row in plan.review if row.code in ("same_source", *AWAITING_OPT_IN)]
    query = f"""
        SELECT shown_id FROM {planned.rows} p JOIN memories m USING (memory_id)
        WHERE shown_id IN (SELECT unnest($listed::TEXT[])) AND state = 'live'
          AND prefix(m.content_sha256, p.content_sha256) ORDER BY 1
        """
    return snapshot.frame(query, listed=listed)["shown_id"].to_list()


def _copies(snapshot: Snapshot, copies: Relation, which: str) -> list[Copy]:
    query = f"SELECT memory_id, user_id, text_of FROM {copies} WHERE {which} ORDER BY memory_id"
    return [Copy(**row) for row in _masked(snapshot.frame(query))]


def _masked(rows: pl.DataFrame) -> list[dict[str, Any]]:
    return rows.with_columns(map(mask_column, rows.select(pl.selectors.string()))).to_dicts()


def _companion_ids(folder: Path) -> Iterator[str]:
    """The ids of records that go along with a target, such as a topic's index line."""
    for path in sorted([*folder.glob("targets.jsonl"), *folder.glob("*/targets.jsonl")]):
        with path.open("rb") as lines:
            try:
                for line in lines:
                    if b'"also"' in line:
                        yield from json.loads(line).get("also", [])
            except (ValueError, AttributeError, TypeError):
                raise MemauditError(f"{path} is damaged. Write the plan again.") from None
