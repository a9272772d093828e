"""Names of tables, columns and files, as a message lists them."""

from collections.abc import Iterable

from memaudit.text.mask import mask

_NAMED, _LONGEST = 12, 60


def some_of(names: Iterable[str]) -> str:
    """The first few, and how many others there are."""
    names = list(names)
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return (", ".join(names[:_NAMED]) or "none") + more


def listed(names: Iterable[str]) -> str:
    """For names that may be a store's text, as in a file with no header row."""
    shown = (" ".join(mask(name).split()) for name in names)
    return some_of(name if len(name) <= _LONGEST else f"{name[:_LONGEST]}..." for name in shown)
