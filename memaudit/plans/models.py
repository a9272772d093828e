"""plan.json, and the reasons for which a row can be in it."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field

from memaudit.documents import Document, FormatOne
from memaudit.snapshot.schema import Grade

Disposition = Literal["revoke", "review", "leave"]


class Reason(NamedTuple):
    disposition: Disposition
    grade: Grade
    says: str


# Of several reasons for one row, the earliest here wins.
REASONS = {
    "already_revoked": Reason("leave", "recorded", "Already revoked. A rollback leaves it so."),
    "from_source": Reason("revoke", "recorded", "Its current text was admitted from the source."),
    "named": Reason("revoke", "recorded", "Named by its id."),
    "in_session": Reason("revoke", "recorded", "Its current text was written in the session."),
    "by_rule": Reason("revoke", "recorded", "It has a finding of the rule."),
    "matches_text": Reason("revoke", "recorded", "It contains the text."),
    "in_cluster": Reason(
        "revoke", "inferred", "Its text is like that of the cluster's other rows."
    ),
    "denied": Reason("revoke", "recorded", "Today's policy would deny it."),
    "unlogged_free_text": Reason("revoke", "unknown", "It is free text of unknown origin."),
    "free_text": Reason("revoke", "recorded", "It is free text."),
    "before_lineage": Reason("revoke", "unknown", "It predates the log, so its origin is unknown."),
    "filtered_in": Reason("revoke", "recorded", "It has the owner, or lies in the time window."),
    "derived": Reason("revoke", "recorded", "Derived from a selected memory."),
    "inferred_included": Reason("revoke", "inferred", "Its source is inferred, and was opted in."),
    "inferred_derived_included": Reason(
        "revoke", "inferred", "A selected memory was loaded first, and accounts for its text."
    ),
    "no_unique_key": Reason("review", "recorded", "Selected, but its key does not single it out."),
    "secret_in_key": Reason("review", "recorded", "Selected, but its key holds a secret."),
    "undated": Reason("review", "unknown", "Selected, but it has no time to test the window on."),
    "inferred_source": Reason("review", "inferred", "The source is only inferred for this row."),
    "inferred_session": Reason("review", "inferred", "Only its time ties it to the session."),
    "inferred_derived": Reason(
        "review", "inferred", "An affected memory was loaded first, and accounts for its text."
    ),
    "same_source": Reason(
        "review", "inferred", "The source that accounts for a selected memory accounts for it too."
    ),
    "stored_though_refused": Reason(
        "review", "recorded", "The gate refused this text from the source, yet it is in the store."
    ),
    "decision_unknown": Reason(
        "review", "unknown", "The source offered text for it, and the log has no decision on that."
    ),
    "restated": Reason(
        "review", "recorded", "The source wrote this text, and a later write repeated it."
    ),
    "edited_unlogged": Reason(
        "review", "recorded", "The source wrote to it, and it was edited since with no log entry."
    ),
    "corrected": Reason(
        "review", "recorded", "The source wrote to it, but it was corrected since."
    ),
    "derived_then_changed": Reason(
        "review", "recorded", "Derived from a selected memory, but changed since."
    ),
    "derived_uncertain": Reason(
        "review", "inferred", "Derived from an affected memory, perhaps from a clean version of it."
    ),
    "after_recall": Reason(
        "review", "unknown", "Written after an affected memory was loaded, and of unknown origin."
    ),
    "weak_source": Reason(
        "review", "unknown", "The source was read before it, but does not account for its text."
    ),
    "same_session": Reason(
        "review", "inferred", "Written in the same session, after the source was fetched."
    ),
    "session_overwritten": Reason(
        "review", "recorded", "The session wrote to it, but not its current text."
    ),
    "matches_field": Reason(
        "review", "recorded", "The words are in another field of the row, and not in its text."
    ),
    "similar_text": Reason(
        "review", "inferred", "Unlogged, with the same text as a row from the source. Only a lead."
    ),
    "spared": Reason("leave", "recorded", "The source's attempt to overwrite it was refused."),
}
# The rows for review that --include-inferred would revoke.
AWAITING_OPT_IN = ("inferred_source", "inferred_session", "inferred_derived")
# Why an erasure lists a record of somebody else's. Of several reasons, the earliest wins.
SPARED = {
    "no_tenant": "It has their user id, and names no tenant.",
    "derived": "It was derived from a memory of theirs.",
    "written_with": "It was written by them, for them or in their session.",
    "took_part": "They may have taken part in it.",
    "recalled": "A memory of theirs was loaded into it.",
    "mention": "It mentions their id.",
}


def codes_for(disposition: Disposition) -> list[str]:
    return [code for code, reason in REASONS.items() if reason.disposition == disposition]


class Selector(Document):
    kind: str
    value: str


class ForReview(Document):
    memory_id: str
    reason: str
    code: str


class Group(Document):
    """The rows that are in the plan for one reason."""

    code: str
    disposition: Disposition
    grade: Grade
    reason: str
    rows: int
    users: int


class OtherVersions(Document):
    """Other bytes from a page that a selected source was fetched from. Not in the plan."""

    uri: str
    sources: list[str]
    rows: int
    users: int


class LikelySource(Document):
    """It accounts for `targets` that the plan picked otherwise, and for live rows `left`."""

    uri: str | None
    source_sha256: str | None  # If it has no address.
    targets: int
    left: list[str]


class Indicators(Document):
    sha256: list[str]
    uris: list[str]
    hosts: list[str]


class Method(Document):
    """How the rows of one kind of store are taken out. In a command, {plan} is the plan's folder.

    Without a `rollback` command it cannot be undone. `leaves` says what it does not reach.
    """

    does: str
    rows: int
    store: str | None = None
    check: str | None = None
    apply: str | None = None
    rollback: str | None = None
    warnings: list[str] = []
    leaves: list[str] = []


class Restorable(Document):
    """An earlier version of a revoked memory. `text_at` is where its text still is, if anywhere."""

    memory_id: str
    written_at: datetime | None
    sha256: str
    text_at: str | None


class SecretToRotate(Document):
    memory_id: str
    kinds: list[str]


class Place(Document):
    place: str
    records: int


class Spared(Document):
    """A record that is not the person's alone. `place` says what kind of thing has this `id`."""

    place: str
    id: str
    code: str
    reason: str


class ManualStep(Document):
    place: str
    does: str
    sessions: list[str] = []
    locators: list[str] = []


class Identifiers(Document):
    """By these a recheck knows a record that names no owner. `sources` are hashes."""

    memories: list[str] = []
    sessions: list[str] = []
    sources: list[str] = []


class Part(Document):
    location: str
    system: str


class Erasure(Document):
    """`is_shared`: another tenant has the same user id. The last three say what was read."""

    user: str
    tenant: str | None
    is_shared: bool
    identifiers: Identifiers
    found: list[Place]
    by_hand: list[ManualStep]
    spared: list[Spared]
    parts: list[Part]
    tables: list[str]
    not_supplied: list[str]


class Plan(Document):
    format: FormatOne = 1
    plan_id: str
    tool_version: str
    snapshot_digest: str
    snapshot_at: datetime
    stores: list[str]
    selectors: list[Selector]
    filters: list[Selector]
    memories_in_store: int
    users: int
    groups: list[Group]
    indicators: Indicators
    other_versions: list[OtherVersions]
    likely_sources: list[LikelySource] = []
    dialect: str | None
    methods: list[Method]
    files: list[str]
    warnings: list[str]
    out_of_reach: list[str]
    secrets_to_rotate: list[SecretToRotate]
    restorable: list[Restorable]
    revoke: list[str]
    review: list[ForReview]
    erasure: Erasure | None = Field(default=None, exclude_if=lambda erasure: erasure is None)

    @property
    def awaiting_opt_in(self) -> int:
        return sum(group.rows for group in self.groups if group.code in AWAITING_OPT_IN)
