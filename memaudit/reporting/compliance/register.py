"""The register of exceptions: suppressions, allowances and disabled rules."""

from collections.abc import Iterator, Sequence
from typing import get_args

from memaudit.policy.schema.policy import Policy
from memaudit.reporting.compliance.models import ExceptionStatus, PolicyException
from memaudit.reporting.summary import Summary

_STATUSES = get_args(ExceptionStatus)


def register_of(summary: Summary, policy: Policy) -> list[PolicyException]:
    """Those that need attention come first."""
    entries = sorted(_entries(summary, policy), key=lambda each: _STATUSES.index(each.status))
    return [each.model_copy(update={"number": n}) for n, each in enumerate(entries, 1)]


def numbers_by_status(register: Sequence[PolicyException]) -> dict[str, str]:
    """SQL for the list of the entries' numbers, for each status."""
    lists = {}
    for status in _STATUSES:
        numbers = [each.number for each in register if each.status == status]
        span = f"generate_series({numbers[0]}, {numbers[-1]})" if numbers else "[]::BIGINT[]"
        lists[status.replace(" ", "_")] = span
    return lists


def _entries(summary: Summary, policy: Policy) -> Iterator[PolicyException]:
    for use in summary.suppressions:
        yield PolicyException(
            status=use.status,
            kind=f"Finding of {use.rule_id}" if use.rule_id else "Finding",
            subject=use.finding,
            reason=use.reason,
            owner=use.owner,
            expires=use.expires,
        )
    for source in policy.allow.sources:
        subject = source.sha256 or source.uri or source.host or ""
        yield PolicyException(
            status="allowed", kind="Source", subject=subject, reason=source.reason
        )
    for host in policy.allow.hosts:
        yield PolicyException(status="allowed", kind="Host", subject=host.host, reason=host.reason)
    for place in summary.unread:
        if place.accepted:
            yield PolicyException(
                status="allowed", kind="Unread place", subject=place.place, reason=place.accepted
            )
    for rule_id in policy.disabled:
        yield PolicyException(status="disabled", kind="Rule", subject=rule_id)
