"""Builds the response report from an incident's relations, which may have been redacted."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from memaudit.lineage.timeline import EVENTS
from memaudit.plans.models import Plan, Selector
from memaudit.plans.recheck.models import Check, Recheck
from memaudit.reporting.incident.samples import samples
from memaudit.reporting.redaction.columns import REDACTED
from memaudit.reporting.redaction.snapshot import is_redacted
from memaudit.reporting.response import answers, models
from memaudit.reporting.response.facts import Incident
from memaudit.reporting.response.flow import flow_of
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.columns import mask_column
from memaudit.text.excerpts import excerpts
from memaudit.text.mask import mask, mask_all
from memaudit.text.wording import counted
from memaudit.version import __version__

EFFECTS_LISTED = 500
_LISTED, _SAMPLES = 100, 5
_BATCH_ROWS = 25_000
# Their words hold only counts, whatever the result.
_CHECKS_WITHOUT_NAMES = ("targets", "other_rows", "new_writes", "returned", "readable")

# `recorded` sorts last, so the least of some grades is recorded only if all of them are.
_ORIGINS = """
SELECT memory_id, coalesce(uri, source_sha256) AS source, uri, source_sha256,
       coalesce(max(grade), 'inferred') AS grade
FROM {events} WHERE stage = 'fetch' AND source NOT NULL GROUP BY ALL
"""
_SOURCES = f"""
SELECT min(uri) AS uri, if(count(DISTINCT source_sha256) = 1, min(source_sha256), NULL) AS sha256,
       min(grade) AS grade, count(DISTINCT source_sha256) AS versions,
       count(DISTINCT memory_id) AS memories
FROM {{origins}} GROUP BY source ORDER BY memories DESC, source LIMIT {_LISTED}
"""
_ACTS = """
SELECT "at", kind, grade, min(user_id) AS user_id, session_id, sequence, tool_name, child_id,
       min(text) AS text, list(memory_id ORDER BY memory_id) AS memory_ids
FROM {events} WHERE stage = 'effect' GROUP BY ALL
"""
_USERS = """
SELECT user_id, count(owned) AS memories, min(written_at) AS first_written,
       count(DISTINCT loaded_in) AS loads, count(*) FILTER (kind = 'reply') AS replies,
       count(*) FILTER (kind = 'tool_call') AS tool_calls
FROM (
    SELECT user_id, memory_id AS owned, written_at FROM {memories} LEFT JOIN (
        SELECT memory_id, min("at") AS written_at FROM {events} WHERE stage = 'write' GROUP BY ALL
    ) USING (memory_id)
    UNION ALL BY NAME
    SELECT user_id, coalesce(session_id, '') AS loaded_in FROM {events} WHERE stage = 'load'
    UNION ALL BY NAME SELECT user_id, kind FROM {acts}
) GROUP BY user_id
"""
_COUNTS = """
FROM (
    SELECT count(*) AS memories, count(DISTINCT user_id) AS owners, count(has_source) AS sourced,
           count(*) FILTER (is_derived AND has_source IS NULL) AS derived
    FROM {memories} LEFT JOIN (SELECT DISTINCT memory_id, true AS has_source FROM {origins})
        USING (memory_id)
), (SELECT count(DISTINCT source) AS sources FROM {origins}), (
    SELECT count(user_id) AS users, coalesce(sum(loads), 0) AS loads,
           count(user_id) FILTER (loads > 0) AS users_loading,
           coalesce(sum(replies), 0) AS replies, coalesce(sum(tool_calls), 0) AS tool_calls,
           count(user_id) FILTER (replies + tool_calls > 0) AS users_answered
    FROM {users}
), (
    SELECT count(DISTINCT child_id) AS later_memories, count(DISTINCT child_id) FILTER (
        child_id NOT IN (SELECT memory_id FROM {memories} WHERE disposition <> 'review')
    ) AS later_unplanned FROM {acts}
)
"""
_IS_ACT = "kind IN ('reply', 'tool_call')"
_MILESTONES = {
    "first_fetch": ("First fetch that led to one of the memories", "kind = 'fetched'", "ASC"),
    "first_write": ("First memory written", "stage = 'write'", "ASC"),
    "last_write": ("Last memory written", "stage = 'write'", "DESC"),
    "first_load": ("First load by a later conversation", "stage = 'load'", "ASC"),
    "last_load": ("Last load", "stage = 'load'", "DESC"),
    "first_effect": ("First reply or tool call that they account for", _IS_ACT, "ASC"),
    "last_effect": ("Last such reply or tool call", _IS_ACT, "DESC"),
}
_FLAGGED_ELSEWHERE = """
SELECT count(DISTINCT subject) FROM findings
WHERE subject_kind = 'memory' AND state = 'live' AND severity IN ('high', 'critical')
  AND NOT suppressed AND subject NOT IN (SELECT memory_id FROM {memories})
"""


def build_response(
    snapshot: Snapshot, summary: Summary, incident: Incident
) -> models.ResponseReport:
    manifest, redacted = snapshot.manifest, is_redacted(summary)
    names = {"memories": incident.memories, "events": incident.events}
    for name, query in (("origins", _ORIGINS), ("acts", _ACTS), ("users", _USERS)):
        names[name] = snapshot.keep(query.format(**names), name)

    def rows(query: str) -> list[dict[str, Any]]:
        return [mask_all(row) for row in snapshot.rows(query.format(**names))]

    varied = "row_number() OVER (PARTITION BY text ORDER BY created_at, memory_id)"
    order = f"is_derived, {varied}, created_at, memory_id"
    # A row for review may have been corrected since.
    surest = "disposition <> 'review' OR bool_and(disposition = 'review') OVER ()"
    examples = samples(
        snapshot, f"FROM {incident.memories} QUALIFY {surest} ORDER BY {order} LIMIT {_SAMPLES}"
    )
    effects = _effects(snapshot, names["acts"])
    story = answers.Story(
        plan=incident.plan,
        outcome=_outcome(incident.recheck, redacted) if incident.recheck else None,
        counts=models.Counts(**snapshot.row(_COUNTS.format(**names))),
        sources=[models.Source(**row) for row in rows(_SOURCES)],
        milestones={each.name: each for each in _milestones(snapshot, incident)},
        summary=summary,
        has_loads=manifest.rows("recalls") > 0,
        flagged_elsewhere=snapshot.value(_FLAGGED_ELSEWHERE.format(**names)),
    )
    worst_first = "replies + tool_calls DESC, loads DESC, memories DESC, first_written, user_id"
    return models.ResponseReport(
        verdict=answers.verdict(story),
        redacted=redacted,
        answers=answers.answers(story, *([], []) if redacted else (examples, effects)),
        unknowns=list(answers.unknowns(story)),
        counts=story.counts,
        flow=flow_of(snapshot, names, story),
        sources=story.sources,
        passage=None if redacted else incident.passage,
        samples=examples,
        milestones=sorted(story.milestones.values(), key=lambda each: each.at),
        users=[
            models.User(**row)
            for row in rows(f"FROM {{users}} ORDER BY {worst_first} LIMIT {_LISTED}")
        ],
        effects=effects,
        plan=_plan_view(incident.plan, redacted),
        outcome=story.outcome,
        stores=[mask(store.location) for store in manifest.stores],
        ticket=mask_all(manifest.ticket),
        operator=mask(manifest.operator),
        snapshot_at=manifest.started_at,
        snapshot_digest=summary.snapshot_digest,
        policy_sha256=summary.policy_sha256,
        tool_version=__version__,
    )


def event_batches(snapshot: Snapshot, incident: Incident) -> Iterator[pl.DataFrame]:
    """Every event, in order. The first batch is empty, and gives the columns."""
    stage = f"list_position({literals(EVENTS)}, stage)"
    query = f'FROM {incident.events} ORDER BY "at", {stage}, COLUMNS(*)'
    yield _shown(snapshot.frame(f"{query} LIMIT 0"))
    yield from map(_shown, snapshot.batches(query, _BATCH_ROWS))


def _shown(rows: pl.DataFrame) -> pl.DataFrame:
    texts, rest = rows["text"], rows.drop("text")
    cut = excerpts(texts, texts.clear(len(texts)))["excerpt"] if len(rows) else texts
    return rest.with_columns(*map(mask_column, rest.select(pl.selectors.string())), excerpt=cut)


def _effects(snapshot: Snapshot, acts: str) -> list[models.Effect]:
    """What reached a user comes before what was only remembered."""
    rows = snapshot.frame(
        f"SELECT * EXCLUDE (sequence) FROM {acts} "
        f"ORDER BY kind = 'memory', \"at\", session_id, sequence, child_id LIMIT {EFFECTS_LISTED}"
    )
    return [
        models.Effect(**row | {"memory_ids": mask_all(row["memory_ids"][:_SAMPLES])})
        for row in _shown(rows).to_dicts()
    ]


def _milestones(snapshot: Snapshot, incident: Incident) -> Iterator[models.Milestone]:
    for name, (says, which, order) in _MILESTONES.items():
        for row in snapshot.rows(
            f"""SELECT "at", coalesce(grade, 'inferred') AS grade FROM {incident.events}
            WHERE "at" NOT NULL AND {which} ORDER BY "at" {order}, grade DESC LIMIT 1"""
        ):
            yield models.Milestone(name=name, says=says, **row)
    taken = [("snapshot", "Snapshot from which the plan was made", incident.plan.snapshot_at)]
    if incident.recheck:
        taken.append(("recheck", "Snapshot on which it was checked", incident.recheck.snapshot_at))
    for name, says, at in taken:
        yield models.Milestone(name=name, says=says, at=at, grade="recorded")


def _plan_view(plan: Plan, redacted: bool) -> models.PlanView:
    def spelled(selectors: list[Selector]) -> list[Selector]:
        return [
            Selector(kind=each.kind, value=REDACTED if redacted else mask(each.value))
            for each in selectors[:_LISTED]
        ]

    return models.PlanView(
        plan_id=plan.plan_id,
        revoke=len(plan.revoke),
        review=len(plan.review),
        selectors=spelled(plan.selectors),
        filters=spelled(plan.filters),
        groups=plan.groups,
        warnings=_sentences(plan.warnings, "warning", redacted),
    )


def _outcome(recheck: Recheck, redacted: bool) -> models.Outcome:
    def shown(check: Check) -> Check:
        is_safe = check.name in _CHECKS_WITHOUT_NAMES or check.result == "passed"
        withheld = f"The details of the check {check.name} are withheld."
        return check if is_safe or not redacted else check.model_copy(update={"says": withheld})

    targets = recheck.targets
    return models.Outcome(
        held=recheck.held,
        verdict=recheck.verdict,
        snapshot_digest=recheck.snapshot_digest,
        snapshot_at=recheck.snapshot_at,
        removed=len(targets.gone) + len(targets.revoked) + len(targets.expired),
        checks=list(map(shown, recheck.checks)),
        leftovers=[*answers.leftovers(recheck), *_sentences(recheck.notices, "doubt", redacted)],
    )


def _sentences(sentences: list[str], noun: str, redacted: bool) -> list[str]:
    """Any of them may name a page, a table or a memory."""
    if redacted and sentences:
        return [f"Withheld: {counted(len(sentences), noun)}, which the plain report has."]
    return list(map(mask, sentences[:_LISTED]))
