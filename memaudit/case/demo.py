"""The whole story on the sample incident: audit, trace, plan."""

import runpy
import shutil
from pathlib import Path
from typing import NamedTuple

from memaudit.case.api import Case, silent
from memaudit.case.folder import CaseFolder
from memaudit.connectors.acquire import Options, acquire
from memaudit.lineage.link.run import link
from memaudit.lineage.trace.models import Trace
from memaudit.plans.models import Plan
from memaudit.reporting.incident.models import AuditReport
from memaudit.resources import SAMPLE_DATA
from memaudit.systems import built_in


class Demo(NamedTuple):
    report: AuditReport
    trace: Trace
    plan: Plan
    pages: dict[str, Path]


def run_demo(path: Path) -> Demo:
    """The store is left in the case, so that the plan can be tried on it."""
    folder, store = CaseFolder(path), path / "sample.db"
    with folder.creating() as scratch:
        answers = runpy.run_path(str(SAMPLE_DATA / "generate.py"))["build"](store)
        acquire([str(store)], folder.snapshot, scratch, Options(built_in(), link), silent)
    pages = {
        "audit": folder.report,
        "trace": path / "trace.html",
        "plan": path / "plan/report.html",
    }
    case = Case(path)
    case.scan(shutil.copyfile(SAMPLE_DATA / "policy.yaml", path / "policy.yaml"))
    report = case.report(pages["audit"])
    # Like a responder, the demo is handed one suspicious memory and finds the rest itself.
    trace = case.trace(answers["suspect"], report=pages["trace"])
    plan = case.plan(path / "plan", sources=trace.source.sha256 or ())
    return Demo(report, trace, plan, pages)
