"""What the commands that take a plan's selectors share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from memaudit.case import stages
from memaudit.case.arguments import StrPath, as_path, as_strings, in_utc
from memaudit.case.folder import CaseFolder
from memaudit.lineage.boundary.compute import find_boundary
from memaudit.plans.select.request import Filters, Request
from memaudit.policy.schema.policy import Policy
from memaudit.snapshot.manifest import MANIFEST, sha256_of
from memaudit.snapshot.reader import Snapshot


def as_request(
    *,
    ids_from: StrPath | None = None,
    users: str | Sequence[str] = (),
    tenants: str | Sequence[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    exclude: str | Sequence[str] = (),
    **others: Any,
) -> Request:
    """From the arguments of `Case.plan`. The `others` are flags, or one or several strings."""
    owners = tuple(as_strings(users)), tuple(as_strings(tenants))
    filters = Filters(*owners, in_utc(since), in_utc(until), tuple(as_strings(exclude)))
    given: dict[str, Any] = {
        name: value if isinstance(value, bool) else tuple(as_strings(value))
        for name, value in others.items()
    }
    return Request(ids_from=as_path(ids_from), filters=filters, **given)


def with_listed_ids(case: CaseFolder, request: Request) -> Request:
    if not request.ids_from:
        return request
    from memaudit.case.id_list import read_ids

    digest = sha256_of(case.snapshot / MANIFEST)
    return replace(request, listed_ids=read_ids(request.ids_from, digest))


@contextmanager
def opened_for(case: CaseFolder, request: Request) -> Iterator[tuple[Snapshot, Policy | None]]:
    if case.is_scanned and (request.rules or request.all_free_text or request.before_lineage):
        with stages.scanned(case) as scan:
            yield scan.snapshot, scan.policy
        return
    with stages.opened(case) as snapshot:
        if request.before_lineage:
            find_boundary(snapshot)
        yield snapshot, None
