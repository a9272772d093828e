"""Takes the case's path out of an audit report that is to be written."""

import shlex
from pathlib import Path

from memaudit.reporting.incident.models import AuditReport


def portable(report: AuditReport, case: Path) -> AuditReport:
    """With CASE in its commands: a written report must not depend on where the case lay."""

    def anywhere(command: str) -> str:
        program, verb, arguments = command.split(" ", 2)
        rest = f"{arguments} ".removeprefix(f"{shlex.quote(str(case))} ")
        return command if rest == f"{arguments} " else f"{program} {verb} CASE {rest}"[:-1]

    steps = [
        step.model_copy(update={"command": step.command and anywhere(step.command)})
        for step in report.next_steps
    ]
    return report.model_copy(
        update={"next_steps": steps, "findings_command": anywhere(report.findings_command)}
    )
