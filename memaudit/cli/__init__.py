"""The `memaudit` command: parse, call the API, print.

Commands import what they need when they run, so that `--help` loads no data library.
"""

import click

from memaudit.cli.commands import (
    audit,
    boundary,
    compare,
    completion,
    custody,
    demo,
    examine,
    explain,
    lookup,
    plan,
    report,
    retrofit,
    rules,
    snapshot,
    sweep,
    timeline,
    trace,
    triage,
)
from memaudit.cli.outcome import Program
from memaudit.version import __version__


@click.group(
    cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="memaudit")
def main() -> None:
    """Forensics and audit for the memory stores of LLM agents.

    Start with `memaudit demo`, then run `memaudit audit STORE -o CASE` on your own store.

    \b
    Exit status:
      0  done
      1  a finding at or above --fail-on, a hit, or a failed check
      2  could not run
      3  ran, but part of the store was unreadable or not read
    """


for command in (
    demo.demo,
    audit.audit,
    snapshot.snapshot,
    custody.verify,
    audit.scan,
    triage.suppress,
    boundary.boundary,
    examine.clusters,
    examine.search,
    explain.explain,
    sweep.sweep,
    trace.trace,
    timeline.timeline,
    examine.query,
    plan.plan,
    compare.recheck,
    compare.diff,
    retrofit.retrofit,
    report.report,
    custody.seal,
    lookup.lookup,
    rules.rules,
    completion.completion,
):
    main.add_command(command)
