"""Commands that seal a case, and verify a case or a sealed file."""

from pathlib import Path

import click

from memaudit.cli import options
from memaudit.cli.outcome import DONE, FAILED


@click.command()
@options.case
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(), required=True, help="A new zip file."
)
@options.as_json
def seal(case: str, output: str, as_json: bool) -> None:
    """Put a case into one file, with one digest over all of it.

    The file is a zipped BagIt bag of the evidence, policy, results and reports.
    """
    from memaudit.cli import terminal
    from memaudit.cli.screens.custody import print_seal

    with terminal.progress() as progress:
        sealed = options.open_case(case).seal(output, progress=progress)
    (terminal.print_json if as_json else print_seal)(sealed)


@click.command()
@options.case
@click.option(
    "--digest", metavar="SHA256", help="As `seal` printed it, or for a folder, `snapshot`."
)
@click.option(
    "--reperform", is_flag=True, help="Also scan a copy by the case's own policy, and compare."
)
@options.resources
@options.as_json
def verify(case: str, digest: str | None, reperform: bool, as_json: bool) -> int:
    """Check a case for changed, missing and added files.

    CASE is a sealed file, all of which is checked, or a folder, whose snapshot is.
    """
    from memaudit.case.custody.verify import verify_case
    from memaudit.cli import terminal
    from memaudit.cli.screens.custody import print_verification

    if not Path(case).is_file():
        options.open_case(case)
    with terminal.progress() as progress:
        result = verify_case(Path(case), digest, progress, reperform=reperform)
    if as_json:
        terminal.print_json(result)
    else:
        print_verification(result, was_to_reperform=reperform)
    return DONE if result.ok else FAILED
