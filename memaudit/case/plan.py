"""Writes a plan's folder from a case, and rechecks one on a later case."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from memaudit.case import stages
from memaudit.case.folder import CaseFolder, drafting
from memaudit.case.renderers import renderers_for
from memaudit.case.selecting import opened_for, with_listed_ids
from memaudit.documents import to_json
from memaudit.errors import MemauditError
from memaudit.plans.build import build_plan
from memaudit.plans.erasure.build import build_erasure
from memaudit.plans.erasure.recheck import recheck_erasure
from memaudit.plans.models import Plan
from memaudit.plans.recheck.checks import companions_of, read_plan, recheck
from memaudit.plans.recheck.models import Recheck
from memaudit.plans.recheck.planned_state import (
    FILE_NAME,
    load_planned_state,
    write_other_rows,
    write_planned_state,
)
from memaudit.plans.recheck.same_store import require_later
from memaudit.plans.renderers.base import Content
from memaudit.plans.retrievable import copies_to_plan
from memaudit.plans.select.request import Request
from memaudit.plans.select.selection import Selection, select_rows
from memaudit.plans.select.selectors import Members
from memaudit.reporting.erasure import erasure_report
from memaudit.reporting.formats import html
from memaudit.reporting.incident import build
from memaudit.reporting.unread import judged
from memaudit.snapshot.reader import Relation, Snapshot


def write_plan(
    case: CaseFolder, folder: Path, request: Request, members: Callable[[Snapshot], Members]
) -> Plan:
    request = with_listed_ids(case, request)
    with opened_for(case, request) as (snapshot, policy):
        selection = select_rows(snapshot, request, members(snapshot), policy)
        return save_plan(snapshot, request, selection, case.path, folder, into=folder)


def save_plan(
    snapshot: Snapshot,
    request: Request,
    selection: Selection,
    case: Path,
    folder: Path,
    *,
    into: Path,
) -> Plan:
    """The plan's commands name `folder`, which is where `into` will end up."""
    copies = copies_to_plan(snapshot, selection.targets, request.filters.users)
    plan, files = build_plan(
        snapshot, request, selection, copies.rows, renderers_for(snapshot.manifest)
    )
    page = html.render(build.plan_report(snapshot, case, folder, plan, selection.rows))
    with drafting(into) as draft:
        _write_files(draft, plan, page, files)
        write_planned_state(snapshot, plan.plan_id, selection, copies, draft / FILE_NAME)
    return plan


def write_erasure(case: CaseFolder, folder: Path, request: Request) -> Plan:
    users, tenants = request.filters.users, request.filters.tenants
    rest = replace(request, delete=False, filters=replace(request.filters, users=(), tenants=()))
    if len(users) != 1 or len(tenants) > 1 or rest != Request():
        raise MemauditError(
            "--erase takes all that is one person's. Give one --user, at most one --tenant, "
            "and no other selector or filter."
        )
    with stages.opened(case) as snapshot:
        renderers = renderers_for(snapshot.manifest)
        plan, files, erased = build_erasure(
            snapshot, users[0], next(iter(tenants), None), renderers
        )
        page = html.render(erasure_report(folder, plan))
        with drafting(folder) as draft:
            _write_files(draft, plan, page, files)
            write_other_rows(snapshot, plan.plan_id, erased, draft / FILE_NAME)
    return plan


def _write_files(draft: Path, plan: Plan, page: str, files: Mapping[str, Content]) -> None:
    for name, content in {**files, "plan.json": to_json(plan), "report.html": page}.items():
        path = draft / name
        if not path.resolve().is_relative_to(draft.resolve()):
            raise ValueError(f"{name!r} lies outside the plan")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines([content] if isinstance(content, str) else content)


def recheck_plan(
    case: CaseFolder, folder: Path, *, accept_removals: bool, accept_review: bool = False
) -> Recheck:
    plan, header = read_plan(folder)
    state = Relation("_planned_state")
    with stages.opened(case, {state: folder / FILE_NAME}) as snapshot:
        if plan.erasure:
            require_later(snapshot, plan)
            return recheck_erasure(
                snapshot,
                plan,
                load_planned_state(snapshot, state, header),
                companions_of(snapshot, folder),
                accept_removals=accept_removals,
                accept_review=accept_review,
            )
        accepted = case.results()[1].accept_unread if case.is_scanned else ()
        unread = judged(snapshot.manifest.unread, accepted)
        return recheck(
            snapshot,
            folder,
            plan,
            header,
            state,
            not_read={each.place: each.is_open for each in unread if each.loadable},
            accept_removals=accept_removals,
        )
