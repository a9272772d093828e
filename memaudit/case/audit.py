"""The functions of the public API, which need no `Case` to begin with."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memaudit.case.api import Case, silent
from memaudit.case.arguments import StrPath
from memaudit.case.custody.activity import logged
from memaudit.case.folder import CaseFolder
from memaudit.case.scan import scan_and_report, scan_request
from memaudit.runtime.parallel import meanwhile
from memaudit.snapshot import sql

if TYPE_CHECKING:
    from memaudit.case.arguments import Stores
    from memaudit.case.custody.models import Verified
    from memaudit.connectors.ingest.times import DateOrder
    from memaudit.reporting.incident.models import AuditReport
    from memaudit.runtime.progress import Progress


@logged
def audit(
    stores: Stores,
    path: StrPath,
    *,
    policy: StrPath | None = None,
    mapping: StrPath | None = None,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    recalls: StrPath | None = None,
    registry: StrPath | None = None,
    ticket: str | None = None,
    lineage_from: datetime | None = None,
    as_of: datetime | None = None,
    baseline: StrPath | None = None,
    classifier: bool | StrPath = False,
    harmful_labels: Sequence[str] = (),
    classifier_threshold: float | None = None,
    show_secrets: bool = False,
    progress: Progress = silent,
) -> AuditReport:
    """Snapshot, scan and report in one. Open the result later with `Case(path)`."""
    # First, since a typo in the policy should not cost a snapshot.
    with meanwhile(sql.calculator):
        request = scan_request(
            Path(path),
            policy,
            lineage_from,
            as_of,
            baseline,
            classifier,
            harmful_labels,
            classifier_threshold,
        )
    Case.create(
        stores,
        path,
        mapping=mapping,
        timezone=timezone,
        date_order=date_order,
        encoding=encoding,
        recalls=recalls,
        registry=registry,
        ticket=ticket,
        progress=progress,
    )
    return scan_and_report(CaseFolder(Path(path)), request, progress, show_secrets=show_secrets)


def verify(
    path: StrPath,
    digest: str | None = None,
    *,
    reperform: bool = False,
    progress: Progress = silent,
) -> Verified:
    """Check a sealed file against the digest that `seal` gave, or a folder like `Case.verify`."""
    from memaudit.case.custody.verify import verify_case

    if Path(path).is_file():
        return verify_case(Path(path), digest, progress, reperform=reperform)
    return Case(path).verify(digest, reperform=reperform, progress=progress)
