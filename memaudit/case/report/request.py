"""Which report is asked for, in which format. The CLI imports this, so it loads no data library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from memaudit.errors import MemauditError
from memaudit.reporting.formats import FORMATS, Format

if TYPE_CHECKING:
    from pathlib import Path

Kind = Literal["incident", "compliance", "person", "response"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class ReportRequest:
    """Refuses an option that would be ignored: its user would think that it had been applied."""

    kind: Kind = "incident"
    format: Format = "html"
    user: str | None = None
    tenant: str | None = None
    plans: Sequence[Path] = ()
    after: Path | None = None
    accept_removals: bool = False
    since: datetime | None = None
    until: datetime | None = None
    seed: int | None = None
    sample: int | None = None
    redact: bool = False
    key: Path | None = None
    show_secrets: bool = False

    def __post_init__(self) -> None:
        for name, given, known in (("kind", self.kind, KINDS), ("format", self.format, FORMATS)):
            if given not in known:
                raise MemauditError(f"There is no {name} {given!r}. Use one of {', '.join(known)}.")
        for flag, value, *kinds in (
            ("--user", self.user, "person"),
            ("--tenant", self.tenant, "person"),
            ("--plan", self.plans or None, "compliance", "response"),
            ("--after", self.after, "response"),
            ("--accept-removals", self.accept_removals or None, "response"),
            ("--since", self.since, "compliance"),
            ("--until", self.until, "compliance"),
            ("--seed", self.seed, "compliance"),
            ("--sample", self.sample, "compliance"),
            ("--show-secrets", self.show_secrets or None, "incident"),
            ("--format sarif", self.format == "sarif" or None, "incident"),
            ("--format github", self.format == "github" or None, "incident"),
            ("--format xlsx", self.format == "xlsx" or None, "compliance"),
        ):
            if value is not None and self.kind not in kinds:
                raise MemauditError(
                    f"{flag} does not apply to the {self.kind} report. "
                    f"Leave it out, or use --kind {' or '.join(kinds)}."
                )
        if self.kind == "person" and self.user is None:
            raise MemauditError("The person report is about one user. Give --user ID.")
        if self.kind == "response" and len(self.plans) != 1:
            raise MemauditError("The response report is about one plan. Give --plan PLAN once.")
        if self.accept_removals and self.after is None:
            raise MemauditError("--accept-removals is for the recheck. Add --after CASE.")
        if self.key is not None and not self.redact:
            raise MemauditError("--key alone redacts nothing. Add --redact.")
        if self.redact and self.show_secrets:
            raise MemauditError("--redact and --show-secrets conflict. Give one of them.")
