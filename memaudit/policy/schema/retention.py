"""How long the write log must be kept: it has to outlast every kind of memory."""

from datetime import datetime, timedelta

from memaudit.policy.schema.policy import Policy

GRACE_DAYS = 90
ASSUMED_TTL_DAYS = 365
# The longest that six calendar months can be.
_SIX_MONTHS_DAYS = 184
# No log is older, and no earlier time can be written.
_LONGEST_DAYS = 365_000


def longest_ttl(policy: Policy) -> float | None:
    return max((slot.ttl_days for slot in policy.slots.values() if slot.ttl_days), default=None)


def kept_days(ttl_days: float | None) -> float:
    return (ASSUMED_TTL_DAYS if ttl_days is None else ttl_days) + GRACE_DAYS


def kept_since(now: datetime, ttl_days: float | None) -> datetime:
    return now - timedelta(days=min(kept_days(ttl_days), _LONGEST_DAYS))


def why_too_short(ttl_days: float | None) -> str | None:
    if kept_days(ttl_days) >= _SIX_MONTHS_DAYS:
        return None
    return (
        f"Log entries may be purged after {kept_days(ttl_days):g} days. For a high-risk system, "
        "the EU AI Act asks for at least six months (Articles 19 and 26(6)), unless other law "
        f"provides otherwise. That takes a TTL of {_SIX_MONTHS_DAYS - GRACE_DAYS} days or more."
    )
