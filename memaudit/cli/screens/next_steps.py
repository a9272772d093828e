"""The advice with which several screens end."""

from memaudit.cli.terminal import heading, say, verbatim
from memaudit.reporting.incident.models import Step


def print_next_steps(steps: list[Step]) -> None:
    heading("Next")
    for step in steps:
        say(step.advice, indent=2)
        if step.command:
            verbatim(step.command, "cyan", indent=4)
