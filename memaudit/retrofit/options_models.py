"""retrofit.json: the migration, and what each way of treating the old rows would cost."""

from datetime import datetime
from typing import Literal

from memaudit.documents import Document, FormatOne
from memaudit.lineage.boundary.compute import Boundary
from memaudit.plans.select.request import RetrofitOption


class HitRate(Document):
    """Of the recorded `retrievals`, those with a live memory among their results.

    `before`, `after` and `change` are shares of 1. `thinned` keep a live memory, but lose another.
    """

    retrievals: int
    hits_before: int
    hits_after: int
    thinned: int
    before: float
    after: float
    change: float


class Option(Document):
    """One plan, in the folder `name`. It counts live rows, and only those that the plan revokes."""

    name: RetrofitOption
    selects: str
    plan_id: str
    rows: int
    users_touched: int
    users_left_with_nothing: int
    unattributable_remaining: int
    to_review: int
    hit_rate: HitRate | None
    warnings: list[str]


class Today(Document):
    """The live rows, before any option is applied."""

    rows: int
    users: int
    unattributable: int


class Migration(Document):
    """Without a `lineage_from`, the script records the moment at which it runs."""

    files: list[str]
    why_none: str | None
    lineage_from: datetime | None
    ttl_days: float | None


class Retrieval(Document):
    """`notes` are the limits of the measure, or the reason why there is none."""

    status: Literal["measured", "not measured"]
    notes: list[str]


class Retrofit(Document):
    format: FormatOne = 1
    tool_version: str
    snapshot_digest: str
    snapshot_at: datetime
    stores: list[str]
    policy_version: str
    scanned: bool
    today: Today
    options: list[Option]
    retrieval: Retrieval
    migration: Migration
    warnings: list[str]
    boundary: Boundary
