"""What `seal` and `verify` return."""

from datetime import datetime
from typing import Literal

from memaudit.documents import Document, FormatOne
from memaudit.snapshot.verify import Verification


class Seal(Document):
    """`digest` is the SHA-256 of the file at `path`. `left_out` are relative to the case."""

    format: FormatOne = 1
    path: str
    digest: str
    snapshot_digest: str
    files: int
    size: int
    has_results: bool
    left_out: list[str]


class Difference(Document):
    """A finding that the case lacks, has without cause, or words otherwise."""

    kind: Literal["missing", "added", "changed"]
    rule_id: str | None
    finding_id: str | None


class Reperformance(Document):
    """A second scan, compared with the case's own. `differences` are the first of `differing`."""

    agrees: bool
    scanned_by: str
    reperformed_by: str
    policy_version: str
    policy_sha256: str
    as_of: datetime
    compared: int
    differing: int
    differences: list[Difference]
    summary_differences: list[str]
    not_reperformed: list[str]


class Verified(Verification):
    """Of a sealed file, `digest` is the file's. Of a folder, it covers the snapshot alone.

    Unless `digest_checked`, `ok` shows only that the files agree with each other.
    """

    format: FormatOne = 1
    sealed: bool
    digest_checked: bool
    snapshot_digest: str | None
    not_covered: list[str] = []
    faults: list[str] = []
    reperformance: Reperformance | None = None
