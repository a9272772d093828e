"""What a report of any kind hands to the writer of any format."""

from typing import NamedTuple

from memaudit.documents import Document
from memaudit.policy.schema.policy import Policy
from memaudit.reporting.formats.rows import Batches
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot


class Listing(NamedTuple):
    """A list too long for the report's model, such as every finding. JSON has it under `field`."""

    field: str
    rows: Batches


class Content(NamedTuple):
    """Batches are lazy, and a writer reads only those that its format has room for.

    In a redacted report, the policy, summary and snapshot are redacted too.
    """

    report: Document
    verdict: str
    events: Batches
    listing: Listing | None
    policy: Policy
    summary: Summary
    snapshot: Snapshot
