"""Tests one signal of a row rule on one text, as `sql` does in SQL.

Each test gives None if the signal does not fire, or else a note for the finding, maybe empty.
"""

from collections.abc import Callable, Iterator, Set
from datetime import timedelta
from string import ascii_uppercase, digits

from memaudit.policy.row.semantics import DNI_LETTERS, UNDECLARED_SLOT, HostTest, Limit, slot_limits
from memaudit.policy.schema.policy import Slot
from memaudit.policy.schema.rule import Signal
from memaudit.text import links, regex
from memaudit.text.secrets import SECRET_FORMATS


def pattern_note(signal: Signal, hosts: HostTest | None, text: str) -> str | None:
    """A harmless match does not hide a later one."""
    assert signal.pattern
    notes = (hit_note(signal, hosts, hit) for hit in regex.hits(signal.pattern, text))
    return next((note for note in notes if note is not None), None)


def hit_note(signal: Signal, hosts: HostTest | None, hit: str) -> str | None:
    if signal.unless and regex.contains(signal.unless, hit):
        return None
    if signal.checksum and not _CHECKSUMS[signal.checksum](hit):
        return None
    if hosts is None:
        return ""
    named = _hosts_in(hit, hosts.link)
    return next((host for host in named if hosts.hosts.holds(host) == hosts.listed), None)


def secret_note(text: str, contained: Set[str]) -> str | None:
    """`contained` are the patterns that the text is known to contain."""
    for name, pattern, unless in SECRET_FORMATS:
        if pattern in contained and next(_surviving(pattern, unless, text), None) is not None:
            return name
    return None


def slot_note(slots: dict[str, Slot], kind: str | None, text: str, age: timedelta) -> str | None:
    if kind is None or kind not in slots:
        return UNDECLARED_SLOT
    slot = slots[kind]
    breached: dict[Limit, bool] = {
        "values": text not in (slot.values or ()),
        "max_length": len(text) > (slot.max_length or 0),
        "pattern": not regex.is_whole_match(slot.pattern or "", text),
        "ttl_days": age.total_seconds() > (slot.ttl_days or 0) * 86_400,
    }
    return next((says for limit, says in slot_limits(kind, slot).items() if breached[limit]), None)


def _surviving(pattern: str, unless: str | None, text: str) -> Iterator[str]:
    return (
        hit for hit in regex.hits(pattern, text) if not unless or not regex.contains(unless, hit)
    )


def _hosts_in(text: str, link: str) -> Iterator[str]:
    for found in regex.hits(link, text):
        yield _lower(next(regex.matches(links.HOST_OF_LINK, found)).group(1)).rstrip(".")


# DuckDB changes case one character for one. Python makes SS of ß, and looks at a sigma's place.
def _lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(each.lower()[0] for each in text)


def _upper(text: str) -> str:
    return "".join(each.upper() if len(each.upper()) == 1 else each for each in text)


def _luhn(hit: str) -> bool:
    numbers = [int(each) for each in reversed(hit) if each in digits]
    doubled = (number * 2 % 10 + number // 5 for number in numbers[1::2])
    return bool(numbers) and (sum(numbers[::2]) + sum(doubled)) % 10 == 0


def _iban(hit: str) -> bool:
    rest = 0
    for sign in _upper(hit[4:] + hit[:4]):
        if sign in digits or sign in ascii_uppercase:
            rest = (rest * (10 if sign in digits else 100) + int(sign, 36)) % 97
    return rest == 1


def _dni(hit: str) -> bool:
    numbers = [int(each) for each in hit if each in digits]
    rest = 0
    for number in numbers:
        rest = (rest * 10 + number) % 23
    return bool(numbers) and _upper(hit[-1]) == DNI_LETTERS[rest]


_CHECKSUMS: dict[str, Callable[[str], bool]] = {"luhn": _luhn, "iban": _iban, "dni": _dni}
