"""What `recheck` returns, and prints with --json. Whatever comes from the store is masked."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memaudit.documents import Document, FormatOne
from memaudit.plans.models import Place, Spared


class Check(Document):
    name: Literal[
        "targets",
        "other_rows",
        "new_writes",
        "returned",
        "retrievable",
        "readable",
        "same_source",
        "person",
        "review",
        "ownerless",
        "supplied",
    ]
    result: Literal["passed", "failed", "accepted", "not assessed"]
    says: str


class Targets(Document):
    """The plan's ids, by what became of them. An `edited` one is live, with other text."""

    gone: list[str] = []
    revoked: list[str] = []
    expired: list[str] = []
    still_live: list[str] = []
    edited: list[str] = []


class Removal(Document):
    """A row that was live and is no target. Its owner is known if a trace of it is left."""

    memory_id: str
    state: Literal["gone", "revoked", "expired"]
    user_id: str | None


class NewWrite(Document):
    memory_id: str | None
    written_at: datetime | None
    user_id: str | None
    source_sha256: str | None
    source_uri: str | None
    grade: str | None


class Copy(Document):
    """A live row with the text of the target `text_of`."""

    memory_id: str
    user_id: str | None
    text_of: str


class Residue(Document):
    """`users` are the owners that the place itself records."""

    place: str
    records: int
    memory_ids: list[str]
    users: list[str]
    owner_unknown: int


class Retrievable(Residue):
    """Copies of the targets that `retrieved_by` can still hand to the agent."""

    retrieved_by: str


class Thread(Document):
    """A conversation whose `events` hold the text of these targets. Resuming brings it back."""

    session_id: str
    user_id: str | None
    events: int
    memory_ids: list[str]
    locator: str | None


class Erased(Document):
    """What is `left` of the person, and what is somebody else's or nobody's, but may be of them."""

    left: list[Place]
    spared: list[Spared]
    ownerless: list[Place]
    searched: list[str]
    not_searched: list[str]


class Recheck(Document):
    format: FormatOne = 1
    plan_id: str
    planned_at: datetime
    snapshot_digest: str
    snapshot_at: datetime
    held: bool
    verdict: str
    checks: list[Check]
    targets: Targets
    removed: list[Removal]
    removed_with_targets: list[str]
    new_writes: list[NewWrite]
    returned: list[Copy]
    copies_left: list[Copy]
    residue: list[Residue]
    retrievable: list[Retrievable] = []
    threads: list[Thread] = []
    left_live: list[str] = []  # Rows for review that the targets' source accounts for.
    unreadable: int
    not_found_in: list[str]
    not_supplied: list[str]
    not_read: list[str] = []
    notices: list[str]
    erasure: Erased | None = Field(default=None, exclude_if=lambda erasure: erasure is None)
