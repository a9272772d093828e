"""What `demo` prints for a person."""

from memaudit.case.demo import Demo
from memaudit.cli.screens.audit import print_verdict_and_findings
from memaudit.cli.screens.plan import print_plan_groups
from memaudit.cli.screens.trace import print_attribution
from memaudit.cli.terminal import heading, say, verbatim


def print_demo(result: Demo) -> None:
    say("1. Audit the memory store of a made-up travel assistant", "bold cyan")
    print_verdict_and_findings(result.report)
    say()
    say("2. Trace one suspicious memory", "bold cyan")
    print_attribution(result.trace)
    say()
    say("3. Plan the revocation", "bold cyan")
    print_plan_groups(result.plan)
    heading("Open these in a browser")
    for name, page in result.pages.items():
        verbatim(f"{name:<6} {page}", indent=2)
