"""What `demo` prints for a person."""

from memaudit.case.demo import Demo
from memaudit.cli.screens.audit import print_verdict_and_findings
from memaudit.cli.screens.plan import print_plan_groups
from memaudit.cli.screens.trace import print_effects, print_passages
from memaudit.cli.terminal import heading, say, verbatim


def print_demo(result: Demo) -> None:
    app, logged = result
    say("1. Audit a made-up cooking assistant. It has checkpoints, but no write log", "bold cyan")
    print_verdict_and_findings(app.report)
    say()
    say("2. Trace one memory", "bold cyan")
    say(f"│ {app.trace.memory.text}", indent=2)
    say()
    say(app.trace.conclusion, "bold")
    print_passages(app.trace)
    print_effects(app.trace)
    say()
    say("3. Plan the revocation", "bold cyan")
    print_plan_groups(app.plan)
    say()
    say("4. With a write log, as this travel assistant has, the source is recorded", "bold cyan")
    say(logged.report.verdict)
    say(logged.trace.conclusion)
    heading("Open these in a browser")
    for name, page in result.pages.items():
        verbatim(f"{name:<10} {page}", indent=2)
