"""Whole classes of live rows, as SQL that lists their ids."""

from memaudit.policy.schema.policy import Policy
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals

DENIED = "SELECT memory_id FROM verdicts WHERE state = 'live' AND verdict = 'deny'"

_LIVE = "SELECT memory_id FROM coverage WHERE state = 'live'"


def free_text_slots(policy: Policy) -> list[str]:
    return [name for name, slot in policy.slots.items() if slot.free_text]


def free_text(policy: Policy) -> str:
    # Where no slots are declared, nothing limits what any row may say.
    is_free = f"list_contains({literals(free_text_slots(policy))}, kind)"
    return f"{_LIVE} AND {is_free}" if policy.slots else _LIVE


def unlogged_free_text(policy: Policy) -> str:
    return f"{free_text(policy)} AND class <> 'attributed'"


def before_lineage(snapshot: Snapshot) -> str:
    """A row with no date may be newer than a log, but it is older than one yet to be made."""
    return _LIVE if has_no_log(snapshot) else f"{_LIVE} AND class = 'legacy'"


def has_no_log(snapshot: Snapshot) -> bool:
    query = "SELECT lineage_from() IS NULL AND NOT EXISTS (FROM writes WHERE basis = 'log')"
    return bool(snapshot.value(query))
