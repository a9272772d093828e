"""Numbers, times and lists of names as they read in a sentence."""

from collections.abc import Iterable
from datetime import UTC, datetime

from memaudit.text.mask import mask

_NAMED, _LONGEST = 12, 60
_PLURALS = {"copy": "copies", "memory": "memories", "reply": "replies"}


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,412 rows`, `3 live memories`."""
    *adjectives, last = noun.split()
    last = last if number == 1 else _PLURALS.get(last, f"{last}s")
    return " ".join([f"{number:,}", *adjectives, last])


def when(instant: datetime | None) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if instant else "an unknown time"


def duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(int(seconds // size), unit)
    return counted(int(seconds), "second") if seconds >= 1 else "under a second"


def some_of(names: Iterable[str]) -> str:
    """The first few, and how many others there are."""
    names = list(names)
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return (", ".join(names[:_NAMED]) or "none") + more


def listed(names: Iterable[str]) -> str:
    """For names that may be a store's text, as in a file with no header row."""
    shown = (" ".join(mask(name).split()) for name in names)
    return some_of(name if len(name) <= _LONGEST else f"{name[:_LONGEST]}..." for name in shown)
