"""Measures the three ways to treat the rows that were written before the log."""

from collections.abc import Mapping

from memaudit.plans.models import Plan
from memaudit.plans.select.request import RetrofitOption
from memaudit.plans.select.row_classes import free_text_slots, has_no_log
from memaudit.policy.findings.table import RuleResult
from memaudit.policy.schema.policy import Policy
from memaudit.retrofit.options_models import Option, Retrieval, Today
from memaudit.retrofit.recall import hit_rate
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.text.mask import mask
from memaudit.text.wording import counted, when

_LIVE = """(
    SELECT memory_id, user_id, class <> 'attributed' AS unattributable
    FROM memories m JOIN coverage USING (memory_id) WHERE m.state = 'live'
)"""

_TODAY = f"""
SELECT count(*) AS rows, count(DISTINCT user_id) AS users,
       count(*) FILTER (unattributable) AS unattributable
FROM {_LIVE}
"""

_COST = f"""
SELECT coalesce(sum(revoked), 0) AS rows,
       count(user_id) FILTER (revoked > 0) AS users_touched,
       count(user_id) FILTER (revoked = held) AS users_left_with_nothing,
       coalesce(sum(remaining), 0) AS unattributable_remaining
FROM (
    SELECT user_id, count(*) AS held, count(*) FILTER (goes) AS revoked,
           count(*) FILTER (unattributable AND NOT goes) AS remaining
    FROM (SELECT *, memory_id IN (SELECT memory_id FROM {{targets}}) AS goes FROM {_LIVE})
    GROUP BY user_id
)
"""


def count_today(snapshot: Snapshot) -> Today:
    return Today(**snapshot.row(_TODAY))


def measure(
    snapshot: Snapshot,
    name: RetrofitOption,
    plan: Plan,
    targets: Relation,
    policy: Policy,
    retrieval: Retrieval,
) -> Option:
    return Option(
        name=name,
        selects=mask(_selects(snapshot, name, policy)),
        plan_id=plan.plan_id,
        **snapshot.row(_COST.format(targets=targets)),
        to_review=len(plan.review),
        hit_rate=hit_rate(snapshot, targets) if retrieval.status == "measured" else None,
        warnings=plan.warnings if plan.revoke else [],
    )


def blind_spots(snapshot: Snapshot, results: Mapping[str, RuleResult]) -> list[str]:
    """What would make an option look cheaper, or more thorough, than it is."""
    manifest = snapshot.manifest
    found = []
    if unreadable := snapshot.value(
        "SELECT count(*) FROM problems "
        "WHERE effect IN ('lost', 'partial') AND table_name <> 'recalls'"
    ):
        found.append(
            f"{counted(unreadable, 'record')} could not be read in full, so the counts may be off."
        )
    # A rule that looks for blocked hosts or sources has nothing to do until some are listed.
    skipped = [
        rule_id
        for rule_id, result in results.items()
        if result.action == "deny" and result.not_assessed and not rule_id.startswith("blocked-")
    ]
    if skipped:
        found.append(f"rescore leaves rows that these rules did not assess: {', '.join(skipped)}.")
    tables = [name for name, recipe in manifest.recipes.items() if recipe.kind == "table"]
    if len(tables) == 1 and len(manifest.recipes) > 1:
        found.append(
            f"The options cover every memory in this case, but only {mask(tables[0])} can be "
            "migrated: the other stores will still have no write log."
        )
    if manifest.rows("memories") and not manifest.supplies("memories", "user_id"):
        found.append("The store names no users, so none are counted.")
    if snapshot.value("SELECT EXISTS (FROM writes WHERE basis <> 'log')"):
        found.append(
            "Only a write log counts as attribution here. `trace` may know more about a row "
            "from the store's history or transcripts."
        )
    return found


def _selects(snapshot: Snapshot, name: RetrofitOption, policy: Policy) -> str:
    if name == "rescore":
        return f"Live rows, logged or not, that the policy {policy.version} would deny."
    if name == "free-text":
        if not policy.slots:
            return "Every unlogged live row: the policy declares no slots, so all are free text."
        if free := free_text_slots(policy):
            return f"Unlogged live rows in the free-text slots: {', '.join(free)}."
        return "Nothing: the policy marks no slot as free_text."
    if has_no_log(snapshot):
        return "Every live row, dated or not: the store has no write log yet."
    if boundary := snapshot.value("SELECT lineage_from()"):
        return f"Unlogged live rows dated before {when(boundary)}."
    return "Every dated, unlogged live row: the log never covered writes as a rule."
