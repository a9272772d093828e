"""What the report on one person's data shows."""

from datetime import datetime
from typing import Literal

from memaudit.documents import Document, FormatOne
from memaudit.reporting.unread import UnreadPlace
from memaudit.snapshot.schema import Grade

Status = Literal["found", "not_found", "inconclusive", "not_checked"]
Link = Literal[
    "owner",
    "subject",
    "actor",
    "their_memory",
    "their_session",
    "their_source",
    "tenant_unknown",
    "mention",
]


class Item(Document):
    """One record, and its `link` to the person. Only a record of their own has more than ids."""

    place: str
    link: Link
    memory_id: str | None
    write_id: str | None
    session_id: str | None
    state: str | None
    kind: str | None
    at: datetime | None
    text: str | None
    origin: str | None
    origin_grade: Grade | None
    source_uri: str | None
    source_sha256: str | None
    source_grade: Grade | None
    sources: int | None
    locator: str | None


class Place(Document):
    """`found` is null if it was not checked. `not_ruled_out` counts what may be anyone's."""

    place: str
    title: str
    status: Status
    found: int | None = None
    not_ruled_out: int = 0
    note: str


class PersonReport(Document):
    """`items` may be the first few of each place. `places` count them all."""

    format: FormatOne = 1
    verdict: str
    warnings: list[str]
    user_id: str
    tenant_id: str | None
    states: dict[str, int]
    origins: dict[Grade, int]
    places: list[Place]
    items: list[Item]
    not_supplied: list[str]
    unread: list[UnreadPlace] = []
    redacted: bool
    acquired_at: datetime
    ticket: str | None
    snapshot_digest: str
    policy_version: str
    policy_sha256: str
    tool_version: str
