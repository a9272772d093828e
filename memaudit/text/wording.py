"""Numbers and times as they read in a sentence."""

from datetime import UTC, datetime

_PLURALS = {"memory": "memories"}


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,412 rows`, `3 live memories`."""
    *adjectives, last = noun.split()
    last = last if number == 1 else _PLURALS.get(last, f"{last}s")
    return " ".join([f"{number:,}", *adjectives, last])


def when(instant: datetime | None) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if instant else "an unknown time"
