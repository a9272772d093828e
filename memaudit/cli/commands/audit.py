"""Commands that make a case, check it and score it."""

import itertools
from typing import TYPE_CHECKING, Any

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, FAILED, INCOMPLETE, note_case

if TYPE_CHECKING:
    from pathlib import Path

    from memaudit.reporting.incident.models import AuditReport


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="CASE",
    type=click.Path(),
    help="A new folder.  [default: memaudit-demo]",
)
@options.as_json
def demo(output: str | None, as_json: bool) -> None:
    """Audit, trace and plan on a sample incident."""
    from pathlib import Path

    from memaudit.case.demo import run_demo
    from memaudit.cli import terminal
    from memaudit.cli.screens import audit as screens

    names = (f"memaudit-demo-{n}" if n > 1 else "memaudit-demo" for n in itertools.count(1))
    path = Path(output or next(name for name in names if not Path(name).exists()))
    result = run_demo(path)
    note_case(path)
    if as_json:
        pages = {name: str(page) for name, page in result.pages.items()}
        terminal.print_json({"case": str(path), "verdict": result.report.verdict, "pages": pages})
    else:
        screens.demo(result)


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

    from memaudit.case import api
    from memaudit.case.baselines import load_baseline
    from memaudit.cli import terminal

    if settings["baseline"] is not None:
        for doubt in load_baseline(Path(settings["baseline"]), Path(output)).doubts_before(stores):
            terminal.message(f"memaudit: {doubt}")
    with terminal.progress() as progress:
        report = api.audit(stores, output, progress=progress, **settings)
    note_case(output)
    return _conclude(report, Path(output), fail_on, as_json)


@click.command()
@options.acquisition
@options.resources
@options.as_json
def snapshot(stores: tuple[str, ...], output: str, as_json: bool, **settings: Any) -> int:
    """Copy a store into a new case, changing nothing in it."""
    from memaudit.case.api import Case
    from memaudit.cli import terminal
    from memaudit.cli.screens import audit as screens
    from memaudit.reporting.incident.build import masked
    from memaudit.reporting.summary import Problems

    with terminal.progress() as progress:
        case = Case.create(stores, output, progress=progress, **settings)
    note_case(output)
    counts = case.query("SELECT effect, count(*) FROM problems GROUP BY 1")
    problems, manifest = Problems(**dict(counts.rows())), masked(case.manifest)
    if as_json:
        more = {"digest": case.digest, "problems": problems.model_dump()}
        terminal.print_json(manifest.model_dump(mode="json") | more)
    else:
        screens.snapshot(manifest, case.digest, problems, case.path)
    return INCOMPLETE if problems.unreadable else DONE


@click.command()
@options.case
@click.option("--digest", metavar="SHA256", help="The digest noted when the snapshot was taken.")
@options.as_json
def verify(case: str, digest: str | None, as_json: bool) -> int:
    """Check the snapshot for changed, missing and added files."""
    from memaudit.cli import terminal
    from memaudit.cli.screens import audit as screens

    result = options.open_case(case).verify(digest)
    (terminal.print_json if as_json else screens.verification)(result)
    return DONE if result.ok else FAILED


@click.command()
@options.case
@options.scanning
@options.resources
@options.dask
@options.as_json
def scan(case: str, fail_on: str, as_json: bool, **settings: Any) -> int:
    """Re-score a case against a policy, and rewrite its report."""
    from memaudit.case.folder import CaseFolder
    from memaudit.cli import terminal

    opened = options.open_case(case)
    with CaseFolder(opened.path).locked():  # Or the report could be of another run's scan.
        with terminal.progress() as progress:
            opened.scan(progress=progress, **settings)
        report = opened.report(opened.path / "report.html")
    return _conclude(report, opened.path, fail_on, as_json)


def _conclude(report: "AuditReport", case: "Path", fail_on: Any, as_json: bool) -> int:
    from memaudit.cli import terminal
    from memaudit.cli.screens import audit as screens

    summary = report.summary
    if as_json:
        terminal.print_json(summary)
    else:
        screens.audit(report, case)
    if summary.problems.unreadable:
        return INCOMPLETE
    return FAILED if fail_on != "never" and summary.findings_at_least(fail_on) else DONE
