"""How long the write log must be kept: it has to outlast every kind of memory."""

from memaudit.policy.schema.policy import Policy

GRACE_DAYS = 90
ASSUMED_TTL_DAYS = 365


def longest_ttl(policy: Policy) -> float | None:
    return max((slot.ttl_days for slot in policy.slots.values() if slot.ttl_days), default=None)
