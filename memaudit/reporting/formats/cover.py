"""What a workbook or a PDF opens with: the scope, the period, the digests, and who signs."""

from collections.abc import Iterator
from typing import NamedTuple

from memaudit.reporting.compliance.models import ComplianceReport
from memaudit.reporting.formats.content import Content
from memaudit.reporting.person.models import PersonReport
from memaudit.reporting.response.models import ResponseReport
from memaudit.text.mask import mask
from memaudit.text.wording import counted, when

SIGNERS = ("Prepared by", "Reviewed by")
SIGNED_WITH = ("Name", "Date", "Signature")
_STORES_NAMED = 10


class Fact(NamedTuple):
    label: str
    value: str
    is_digest: bool = False


def facts(content: Content) -> list[Fact]:
    """The values are masked, and are otherwise as the store has them."""
    report, summary, manifest = content.report, content.summary, content.snapshot.manifest
    words = [
        ("Result", content.verdict),
        *(("Warning", each) for each in dict(report).get("warnings", ())),
        *_scope(content),
        ("Period", _period(content)),
        ("Assessed as of", when(summary.as_of)),
        ("Acquired", f"{when(manifest.started_at)}, by {manifest.operator}"),
        ("Ticket", manifest.ticket or "None given"),
        ("Policy", summary.policy_version),
        ("Tool", f"memaudit {summary.tool_version}"),
    ]
    digests = {
        "Snapshot digest": summary.snapshot_digest,
        "Policy SHA-256": summary.policy_sha256,
        "Findings SHA-256": summary.findings_sha256,
    }
    if isinstance(report, ComplianceReport):
        digests["Controls SHA-256"] = report.controls_sha256
    if isinstance(report, ResponseReport) and report.outcome:
        digests["Later snapshot"] = report.outcome.snapshot_digest
    return [
        *(Fact(label, mask(value)) for label, value in words),
        *(Fact(label, value, is_digest=True) for label, value in digests.items() if value),
    ]


def _scope(content: Content) -> Iterator[tuple[str, str]]:
    report, summary, stores = content.report, content.summary, content.snapshot.manifest.stores
    counts = summary.counts
    scope = f"{counted(counts.memories, 'memory')} of {counted(counts.users, 'user')}"
    if isinstance(report, PersonReport):
        tenant = "" if report.tenant_id is None else f" in tenant {report.tenant_id}"
        scope = f"The data of user {report.user_id}{tenant}, in a snapshot of {scope}"
    elif isinstance(report, ResponseReport):
        scope = f"Plan {report.plan.plan_id}, on a snapshot of {scope}"
    else:
        scope = f"A snapshot of {scope}"
    yield "Scope", scope
    for store in stores[:_STORES_NAMED]:
        yield "Store", f"{store.location} ({store.system}, {store.driver})"
    if others := stores[_STORES_NAMED:]:
        yield "Other stores", f"{len(others):,}, listed in the case's manifest"
    if summary.is_incomplete:
        yield "Not read", unread(content)


def unread(content: Content) -> str:
    summary = content.summary
    numbers = {
        "record": summary.problems.unreadable,
        "place": sum(each.count for each in summary.open_unread),
    }
    what = " and ".join(counted(number, noun) for noun, number in numbers.items() if number)
    return f"{what} could not be read in full, and may hold anything."


def _period(content: Content) -> str:
    since = until = None
    if isinstance(content.report, ComplianceReport):
        since, until = content.report.since, content.report.until
    taken = f"the snapshot of {when(content.snapshot.manifest.started_at)}"
    start = when(since) if since else "the first record"
    return f"From {start}, until {when(until) if until else taken}"
