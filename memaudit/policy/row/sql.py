"""Turns the signals of row rules into DuckDB SQL over a row's `text` and fields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memaudit.analysis.clusters.by_host import hosts_in
from memaudit.policy.row.semantics import (
    DNI_LETTERS,
    UNDECLARED_SLOT,
    HostList,
    HostTest,
    Limit,
    host_list,
    host_test,
    needed_columns,
    slot_limits,
)
from memaudit.policy.schema.policy import Policy, Slot
from memaudit.policy.schema.rule import RowField, RowTest, Rule, Signal
from memaudit.snapshot.sql import literal, literals
from memaudit.text.secrets import SECRET_FORMATS

_DIGITS = r"regexp_extract_all(hit, '\d')"
_IBAN = "regexp_extract_all(upper(hit[5:] || hit[:4]), '[A-Z0-9]')"
# SQL over `hit`.
_CHECKSUMS = {
    "luhn": f"""list_sum(list_transform(list_reverse({_DIGITS}), lambda digit, place:
        if(place % 2 = 1, digit::INT, digit::INT * 2 % 10 + digit::INT // 5))) % 10 = 0""",
    "iban": f"""list_reduce(
        [0] || list_transform({_IBAN}, lambda sign: ascii(sign) - if(sign < 'A', 48, 55)),
        lambda rest, part: (rest * if(part < 10, 10, 100) + part) % 97) = 1""",
    "dni": f"""regexp_matches(hit, '[0-9]') AND upper(hit[-1]) = '{DNI_LETTERS}'[1 + list_reduce(
        [0] || {_DIGITS}::INT[], lambda rest, digit: (rest * 10 + digit) % 23)]""",
}


@dataclass(frozen=True)
class Probe:
    """One way for a signal to fire. Where a signal has several, the first that fires counts.

    `sql` gives null, or a struct of `hit` (the text that matched) and `note` (words for the
    finding). It can only be non-null for a text that contains `prefilter`, if there is one.
    """

    rule: Rule
    signal: Signal
    order: int  # The signal's place in its rule.
    sql: str
    prefilter: str | None
    hosts: HostTest | None


def compile_rule(rule: Rule, policy: Policy) -> Iterator[Probe]:
    assert rule.row is not None
    assessable = _assessable(rule.row, needed_columns(rule))
    for order, signal in enumerate(rule.row.signals):
        applies = f"{assessable} AND {field_tests(signal.fields)}"
        hosts = host_test(signal.hosts, policy) if signal.hosts else None
        for found, prefilter in _ways_to_fire(signal, policy):
            test = f"CASE WHEN {applies} THEN {found} END"
            yield Probe(rule, signal, order, test, prefilter, hosts)


def _ways_to_fire(signal: Signal, policy: Policy) -> Iterator[tuple[str, str | None]]:
    if signal.pattern:
        yield _pattern(signal, signal.pattern, policy), signal.pattern
    elif signal.detector == "secret":
        for name, pattern, unless in SECRET_FORMATS:
            yield _first_match(pattern, _survives(unless), literal(name)), pattern
    elif signal.detector == "slot":
        yield _if_noted(_slot_misfit(policy.slots)), None
    else:
        yield _found("''", "NULL"), None


def _assessable(row: RowTest, needed: list[str]) -> str:
    """Whether a row is in the rule's scope and has a value in every column that it needs."""
    return " AND ".join([field_tests(row.applies_to), *(f"{name} IS NOT NULL" for name in needed)])


def field_tests(fields: dict[RowField, list[str]]) -> str:
    tests = [f"list_contains({literals(values)}, {name})" for name, values in fields.items()]
    return " AND ".join(tests) or "true"


def host_listed(host: str, listed: Iterable[str], *, with_subdomains: bool) -> str:
    return _among(host, host_list(listed, with_subdomains=with_subdomains))


def _among(host: str, hosts: HostList) -> str:
    return (
        f"(list_contains({literals(hosts.exact)}, {host}) OR "
        f"len(list_filter({literals(hosts.endings)}, lambda ending: suffix({host}, ending))) > 0)"
    )


def _pattern(signal: Signal, pattern: str, policy: Policy) -> str:
    note = "NULL"
    keep = _survives(signal.unless)
    if signal.checksum:
        keep += f" AND {_CHECKSUMS[signal.checksum]}"
    if signal.hosts:
        link, hosts, listed = host_test(signal.hosts, policy)
        test = ("" if listed else "NOT ") + _among("name", hosts)
        note = f"list_filter({hosts_in('hit', link)}, lambda name: {test})[1]"
        keep += f" AND {note} IS NOT NULL"
        # A bare host in a sentence would become a link.
        note = f"nullif(replace({note}, '.', '[.]'), '')"
    return _first_match(pattern, keep, note)


def _first_match(pattern: str, keep: str, note: str) -> str:
    """`keep` and `note` are SQL over `hit`. A harmless match does not hide a later one."""
    hits = f"list_filter(regexp_extract_all(text, {literal(pattern)}), lambda hit: {keep})"
    return f"list_transform({hits}[:1], lambda hit: {_found('hit', note)})[1]"


def _survives(unless: str | None) -> str:
    return f"NOT regexp_matches(hit, {literal(unless)})" if unless else "true"


def _slot_misfit(slots: dict[str, Slot]) -> str:
    """SQL for why a row does not fit its slot, or null if it does."""
    branches = []
    for name, slot in slots.items():
        reasons = "".join(
            f"WHEN {_breach(slot, limit)} THEN {literal(says)} "
            for limit, says in slot_limits(name, slot).items()
        )
        verdict = f"CASE {reasons} END" if reasons else "NULL"
        branches.append(f"WHEN kind = {literal(name)} THEN {verdict} ")
    return f"CASE {''.join(branches)} WHEN true THEN {literal(UNDECLARED_SLOT)} END"


def _breach(slot: Slot, limit: Limit) -> str:
    return {
        "values": f"NOT list_contains({literals(slot.values or ())}, text)",
        "max_length": f"length(text) > {slot.max_length}",
        "pattern": f"NOT regexp_full_match(text, {literal(slot.pattern or '')})",
        "ttl_days": f"epoch(as_of()) - epoch(touched_at) > {(slot.ttl_days or 0) * 86_400}",
    }[limit]


def _if_noted(note: str) -> str:
    return f"CASE WHEN {note} IS NOT NULL THEN {_found(literal(''), note)} END"


def _found(hit: str, note: str) -> str:
    return f"{{'hit': {hit}, 'note': ({note})::VARCHAR}}"
