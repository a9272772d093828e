"""The semantics of a row rule, as far as the audit's SQL and the gate's Python can share it.

The rest is written twice, in `sql` and `signals`, and a property test compares the two.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from memaudit.policy.schema.policy import Policy, Slot
from memaudit.policy.schema.rule import ROW_COLUMNS, Rule
from memaudit.text import links

DNI_LETTERS = "TRWAGMYFPDXBNJZSQVHLCKE"
UNDECLARED_SLOT = "its kind is not a declared slot"
# Weights are added up to this many decimals, so that 0.3 + 0.3 + 0.4 reaches 1.
SCORE_DECIMALS = 6

Limit = Literal["values", "max_length", "pattern", "ttl_days"]


class HostList(NamedTuple):
    exact: tuple[str, ...]
    endings: tuple[str, ...]

    def holds(self, host: str) -> bool:
        return host in self.exact or host.endswith(self.endings)


class HostTest(NamedTuple):
    """A host found by `link` counts when its being among `hosts` is `listed`."""

    link: str
    hosts: HostList
    listed: bool


def host_list(names: Iterable[str], *, with_subdomains: bool) -> HostList:
    """`*.a.example` always stands for the subdomains; `a.example` only if `with_subdomains`."""
    names = list(names)
    exact = [name for name in names if not name.startswith("*.")]
    endings = [name[1:] for name in names if name.startswith("*.")]
    endings += [f".{name}" for name in exact if with_subdomains]
    return HostList(tuple(exact), tuple(endings))


def host_test(hosts: Literal["not_allowed", "blocked"], policy: Policy) -> HostTest:
    blocked = hosts == "blocked"
    entries = policy.block.hosts if blocked else policy.allow.hosts
    named = host_list((each.host for each in entries), with_subdomains=blocked)
    return HostTest(links.ANY_DOTTED_NAME if blocked else links.LINK, named, listed=blocked)


def policy_conditions(policy: Policy) -> dict[str, bool]:
    """The conditions among a rule's `needs` that the policy alone decides."""
    return {
        "slots": bool(policy.slots),
        "high_risk_slots": any(slot.risk == "high" for slot in policy.slots.values()),
        "blocked_sources": bool(policy.block.sources or policy.block.hosts),
        "blocked_hosts": bool(policy.block.hosts),
    }


def idle_rules(policy: Policy) -> set[str]:
    """The ids of the rules that cannot run under this policy, whatever the store."""
    holds = policy_conditions(policy)
    unmet = {rule.id for rule in policy.rules if not all(holds.get(n, True) for n in rule.needs)}
    return unmet | set(policy.disabled)


def needed_columns(rule: Rule) -> list[str]:
    """A row that has no value in one of these is not assessed."""
    needed = {"text"} | {need.removeprefix("memories.") for need in rule.needs}
    return [column for column in ROW_COLUMNS if column in needed]


def slot_limits(name: str, slot: Slot) -> dict[Limit, str]:
    """The limits that a slot sets, in the order of testing, and what is said of a breach."""
    limits: dict[Limit, str] = {}
    if slot.values is not None:
        limits["values"] = f"{name} takes only listed values"
    if slot.max_length is not None:
        limits["max_length"] = f"{name} holds at most {slot.max_length} characters"
    if slot.pattern is not None:
        limits["pattern"] = f"{name} must match its pattern"
    if slot.ttl_days is not None:
        limits["ttl_days"] = f"{name} is kept for at most {slot.ttl_days:g} days"
    return limits
