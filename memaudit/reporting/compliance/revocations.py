"""The checks of `recheck`, as the evidence of a control."""

from collections.abc import Iterator, Sequence

from memaudit.plans.recheck.models import Check, Recheck
from memaudit.reporting.compliance.controls import Control
from memaudit.reporting.compliance.models import Evidence, Outcome
from memaudit.text.wording import counted, when

COMMAND = "memaudit recheck PLAN CASE"


def evidence_of(rechecks: Sequence[Recheck], control: Control) -> list[Evidence]:
    """That other rows went too is a fault of the plan, but leaves nothing of an erased person."""
    return [
        Evidence(outcome=_outcome(each, check), why=check.says, items=1, examples=[each.plan_id])
        for each in rechecks
        for check in each.checks
        if check.name != "other_rows" or "erasures" not in control.needs
    ]


def notes_on(rechecks: Sequence[Recheck]) -> Iterator[str]:
    for each in rechecks:
        left = sum(place.records for place in each.residue)
        residue = [f"Its text is left in {counted(left, 'record')} of residue."] if left else []
        opening = f"Plan {each.plan_id} of {when(each.planned_at)}: {each.verdict}"
        yield " ".join([opening, *each.notices, *residue])


def is_conclusive(recheck: Recheck) -> bool:
    """A plan without targets, or one that may be of another store, holds whatever was done."""
    return not recheck.notices and bool(recheck.erasure or any(ids for _, ids in recheck.targets))


def _outcome(recheck: Recheck, check: Check) -> Outcome:
    if check.name == "review" and check.result == "failed":
        return "not assessed"  # Only a person can judge the records of others.
    return (
        "not assessed" if check.result == "passed" and not is_conclusive(recheck) else check.result
    )
