"""The report of a plan that erases a person. It quotes nothing of theirs, so it is no copy."""

import shlex
from pathlib import Path

from memaudit.documents import Document
from memaudit.plans.models import Erasure, Plan
from memaudit.reporting.incident.advice import command
from memaudit.reporting.incident.models import Step
from memaudit.text.wording import counted


class ErasureReport(Document):
    verdict: str
    next_steps: list[Step]
    plan: Plan


def erasure_report(folder: Path, plan: Plan) -> ErasureReport:
    assert plan.erasure is not None
    return ErasureReport(
        verdict=_verdict(plan, plan.erasure),
        next_steps=_steps(folder, plan, plan.erasure),
        plan=plan,
    )


def _verdict(plan: Plan, erasure: Erasure) -> str:
    records = counted(sum(each.records for each in erasure.found), "record")
    found = f"One person has {records} in {counted(len(erasure.found), 'place')}"
    if not any(method.apply for method in plan.methods):
        return f"{found}. No script can erase them: this plan lists what you must do."
    if erasure.by_hand:
        steps = counted(len(erasure.by_hand), "step")
        return f"{found}. This plan erases what a script can, and leaves {steps} to you."
    return f"{found}. This plan erases them all."


def _steps(folder: Path, plan: Plan, erasure: Erasure) -> list[Step]:
    steps = [Step(advice="End their sessions and close their account, or more will be written.")]
    place = shlex.quote(str(folder))
    for method in plan.methods:
        part = f"In {method.store}: " if method.store and len(plan.methods) > 1 else ""
        steps += [
            Step(advice=part + advice, command=run.replace("{plan}", place))
            for advice, run in (
                ("See what it would take. This changes nothing.", method.check),
                (f"Apply it. {method.does} It cannot be undone.", method.apply),
            )
            if run
        ]
    if erasure.by_hand:
        steps.append(
            Step(advice="Do what is left to you. plan.json has the sessions and locators.")
        )
    if erasure.spared:
        steps.append(Step(advice="Read the records of others, and remove what tells of them."))
    return [
        *steps,
        Step(
            advice="Take a new snapshot, and check that nothing of them is left.",
            command=command("recheck", folder, "NEW_CASE"),
        ),
        Step(advice="See to the copies that no snapshot shows. Then delete this case."),
    ]
