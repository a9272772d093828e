"""Commands that score a store or a case against a policy."""

from typing import TYPE_CHECKING, Any

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, FAILED, INCOMPLETE, note_case

if TYPE_CHECKING:
    from pathlib import Path

    from memaudit.reporting.incident.models import AuditReport


@click.command()
@options.acquisition
@options.scanning
@options.show_secrets
@options.resources
@options.dask
@options.as_json
def audit(
    stores: tuple[str, ...], output: str, fail_on: str, as_json: bool, **settings: Any
) -> int:
    """Snapshot a store, scan it and write the report.

    STORE is a path or a URL, recognised by its content.
    """
    from pathlib import Path

    from memaudit.case.audit import audit as run_audit
    from memaudit.case.baselines import load_baseline
    from memaudit.cli import terminal

    if settings["baseline"] is not None:
        for doubt in load_baseline(Path(settings["baseline"]), Path(output)).doubts_before(stores):
            terminal.message(f"memaudit: {doubt}")
    with terminal.progress() as progress:
        report = run_audit(stores, output, progress=progress, **settings)
    note_case(output)
    return _conclude(report, Path(output), fail_on, as_json)


@click.command()
@options.case
@options.scanning
@options.resources
@options.dask
@options.as_json
def scan(case: str, fail_on: str, as_json: bool, **settings: Any) -> int:
    """Re-score a case against a policy, and rewrite its report."""
    from memaudit.case.folder import CaseFolder
    from memaudit.case.integrity import require_intact
    from memaudit.case.scan import scan_and_report, scan_request
    from memaudit.cli import terminal

    folder = CaseFolder(options.open_case(case).path)
    request = scan_request(folder.path, **settings)
    require_intact(folder)
    with terminal.progress() as progress:
        report = scan_and_report(folder, request, progress)
    return _conclude(report, folder.path, fail_on, as_json)


def _conclude(report: "AuditReport", case: "Path", fail_on: Any, as_json: bool) -> int:
    from memaudit.cli import terminal
    from memaudit.cli.screens.audit import print_audit

    summary = report.summary
    if as_json:
        terminal.print_json(summary)
    else:
        print_audit(report, case)
    if summary.is_incomplete:
        return INCOMPLETE
    return FAILED if fail_on != "never" and summary.findings_at_least(fail_on) else DONE
