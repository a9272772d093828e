"""The whole story on two sample incidents: audit, trace, plan."""

import runpy
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from memaudit.case.api import Case, silent
from memaudit.case.folder import CaseFolder
from memaudit.connectors.acquire import Options, acquire
from memaudit.lineage.link.run import link
from memaudit.lineage.trace.models import Trace
from memaudit.plans.models import Plan
from memaudit.reporting.incident.models import AuditReport
from memaudit.resources import SAMPLE_DATA
from memaudit.systems import built_in


class Story(NamedTuple):
    report: AuditReport
    trace: Trace
    plan: Plan
    pages: dict[str, Path]


class Demo(NamedTuple):
    """`app` has only its conversations; `logged` has a write log."""

    app: Story
    logged: Story

    @property
    def pages(self) -> dict[str, Path]:
        return {f"app {name}": page for name, page in self.app.pages.items()} | self.logged.pages


def run_demo(path: Path) -> Demo:
    """Each store is left in its case, so that the plan can be tried on it."""
    logged = _story(path / "sample.db", "generate.py", "policy.yaml", _plan_source)
    return Demo(_story(path / "app/agent.db", "chat_app.py", None, _plan_page), logged)


def _story(
    store: Path, generator: str, policy: str | None, plan: Callable[[Case, Trace], Plan]
) -> Story:
    path = store.parent
    folder = CaseFolder(path)
    with folder.creating() as scratch:
        answers: dict[str, Any] = runpy.run_path(str(SAMPLE_DATA / generator))["build"](store)
        acquire([str(store)], folder.snapshot, scratch, Options(built_in(), link), silent)
    pages = {
        "audit": folder.report,
        "trace": path / "trace.html",
        "plan": path / "plan/report.html",
    }
    case = Case(path)
    case.scan(shutil.copyfile(SAMPLE_DATA / policy, path / policy) if policy else None)
    report = case.report(pages["audit"])
    # Like a responder, the demo is handed one suspicious memory and finds the rest itself.
    trace = case.trace(str(answers["suspect"]), report=pages["trace"])
    return Story(report, trace, plan(case, trace), pages)


def _plan_source(case: Case, trace: Trace) -> Plan:
    return case.plan(case.path / "plan", sources=trace.source.sha256 or ())


def _plan_page(case: Case, trace: Trace) -> Plan:
    return case.plan(case.path / "plan", uris=trace.source.uri or (), include_inferred=True)
