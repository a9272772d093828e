"""What was given and not read, as a summary lists it: judged by the policy, and kept short."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from memaudit.policy.schema.policy import UnreadEntry
from memaudit.snapshot.manifest import Unread
from memaudit.text.globs import compile_globs
from memaudit.text.mask import mask
from memaudit.text.wording import counted

# Of the places that are unread for one reason, so many are named.
_NAMED = 20


class UnreadPlace(Unread):
    """`accepted` is the policy's reason for leaving out something that an agent may load."""

    accepted: str | None = None

    @property
    def is_open(self) -> bool:
        return self.loadable and self.accepted is None


def judged(unread: Sequence[Unread], accepted: Sequence[UnreadEntry] = ()) -> list[UnreadPlace]:
    """Those that make an audit incomplete come first."""
    globs = [(compile_globs([_as_path(each.place)]), each.reason) for each in accepted]
    alike: dict[tuple[bool, str, str | None], list[Unread]] = defaultdict(list)
    for each in sorted(unread, key=lambda each: each.place):
        path = _as_path(each.place)
        why = next((why for glob, why in globs if each.loadable and glob.search(path)), None)
        alike[each.loadable, each.reason, why].append(each)
    places = [
        UnreadPlace(
            place=mask(place), reason=mask(reason), loadable=loadable, count=count, accepted=why
        )
        for (loadable, reason, why), group in alike.items()
        for place, count in _shortened(group)
    ]
    return sorted(places, key=lambda each: (not each.is_open, not each.loadable))


def named(unread: Sequence[UnreadPlace]) -> str:
    """The first by its own name, and how many more there are."""
    more = sum(each.count for each in unread) - unread[0].count
    first = PurePath(unread[0].place).name
    return f"{first} and {counted(more, 'more place')}" if more else first


def _as_path(place: str) -> str:
    """A table counts as a file in its database, so that a glob can name it alone."""
    return place.replace(": ", "/").replace(os.sep, "/")


def _shortened(group: list[Unread]) -> list[tuple[str, int]]:
    if len(group) <= _NAMED + 1:
        return [(each.place, each.count) for each in group]
    rest = group[_NAMED:]
    shared = os.path.commonprefix([each.place for each in rest])  # noqa: RUF071 (cut below)
    parent = shared[: max(shared.rfind(os.sep), shared.rfind(": ") + 1) + 1]
    return [*_shortened(group[:_NAMED]), (f"{parent}…", sum(each.count for each in rest))]
