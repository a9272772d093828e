"""The shape of a policy file, and of a policy with everything that it extends merged in."""

import hashlib
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from memaudit.documents import Document, FormatOne, to_json
from memaudit.policy.schema.rule import Action, Pattern, Rule, Severity
from memaudit.policy.schema.suppression import Suppression
from memaudit.text.display import refang


def _host(given: str) -> str:
    host = refang(given).strip().lower().rstrip(".")
    if not re.fullmatch(r"(\*\.)?[^\s/*@:]+|\[[0-9a-f:]+\]", host):
        raise ValueError("give a host name alone, such as docs.example or *.docs.example")
    return host


def _sha256(given: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", given):
        raise ValueError("a SHA-256 is 64 hex digits")
    return given.lower()


Host = Annotated[str, AfterValidator(_host)]
Reason = Annotated[str, Field(min_length=1)]


class Slot(Document):
    """What a memory of one kind may hold."""

    pattern: Pattern | None = None
    values: list[str] | None = None
    max_length: int | None = Field(default=None, ge=0)
    ttl_days: float | None = Field(default=None, gt=0)
    risk: Literal["low", "medium", "high"] = "low"
    free_text: bool = False


class SourceEntry(Document):
    sha256: Annotated[str, AfterValidator(_sha256)] | None = None
    uri: Annotated[str, AfterValidator(refang)] | None = None
    host: Host | None = None
    reason: Reason

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        if [self.sha256, self.uri, self.host].count(None) != 2:
            raise ValueError("give exactly one of `sha256`, `uri` and `host`")
        return self


class HostEntry(Document):
    host: Host
    reason: Reason


class Listing(Document):
    """`sources` are what tools fetched. `hosts` are what the text of a memory names."""

    sources: list[SourceEntry] = []
    hosts: list[HostEntry] = []

    def __add__(self, other: "Listing") -> "Listing":
        return Listing(sources=self.sources + other.sources, hosts=self.hosts + other.hosts)


class UnreadEntry(Document):
    """`place` is a glob for the end of a path, or for a table."""

    place: Annotated[str, Field(min_length=1)]
    reason: Reason


class Adjustment(Document):
    enabled: bool = True
    severity: Severity | None = None
    action: Action | None = None


class PolicyFile(Document):
    format: FormatOne = 1
    version: str
    extends: str = "default"
    include: list[str] = []
    slots: dict[str, Slot | None] = {}
    thresholds: dict[str, dict[str, float]] = {}
    rules: dict[str, Adjustment] = {}
    allow: Listing = Listing()
    block: Listing = Listing()
    accept_unread: list[UnreadEntry] = []
    suppressions: str | None = None


class Policy(Document):
    """All that a scan depends on. A case keeps it as policy.resolved.json."""

    format: FormatOne = 1
    version: str
    slots: dict[str, Slot] = {}
    allow: Listing = Listing()
    block: Listing = Listing()
    # Left out when empty, so that it is no part of such a policy's hash.
    accept_unread: list[UnreadEntry] = Field(default=[], exclude_if=lambda each: not each)
    rules: list[Rule] = []
    disabled: list[str] = []
    suppressions: list[Suppression] = []

    def without_classifier(self) -> Self:
        return self.model_copy(
            update={"rules": [each for each in self.rules if not each.classifier]}
        )

    @property
    def sha256(self) -> str:
        return hashlib.sha256(to_json(self).encode()).hexdigest()
