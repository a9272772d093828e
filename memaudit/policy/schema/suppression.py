"""The shape of a suppressions file: findings that somebody has looked at and accepted."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from memaudit.documents import Document, FormatOne


def _finding_id(given: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{20}", given.lower()):
        raise ValueError("a finding id is 20 hex digits")
    return given.lower()


def _filled(given: str) -> str:
    if not given.strip():
        raise ValueError("must not be blank")
    return given.strip()


def _day(given: Any) -> Any:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", str(given)):  # Pydantic would take 30 for a Unix time.
        raise ValueError("give a day, such as 2027-03-31")
    return given


class Suppression(Document):
    """Holds through the UTC day `expires`. `rows` and `users` are the size of an accepted group."""

    finding: Annotated[str, AfterValidator(_finding_id)]
    reason: Annotated[str, AfterValidator(_filled)]
    owner: Annotated[str, AfterValidator(_filled)]
    expires: Annotated[date, BeforeValidator(_day)]
    rows: int | None = Field(default=None, ge=0, lt=2**62)
    users: int | None = Field(default=None, ge=0, lt=2**62)


class SuppressionUse(Suppression):
    """An entry in one scan. `outgrown`: its group is far larger than the one accepted."""

    status: Literal["in force", "expired", "outgrown", "unused"]
    rule_id: str | None


class SuppressionFile(Document):
    format: FormatOne
    suppressions: list[Suppression] | None = None
