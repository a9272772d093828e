"""The values that were recognised somewhere in a case, and so are masked wherever they stand.

Opening a case puts its values in force. They stay so in that thread until it opens the next,
since results, errors and the activity log are masked after the case has been closed.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from memaudit.text import regex

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORD = r"(?:\p{Lu}?\p{Ll}{1,15}|\p{Lu}{1,15})"
# Masking such a value everywhere would garble ordinary text, and so give the password away.
_ORDINARY = regex.any_of(rf"{_WORD}(?:[ _.-]{_WORD}){{0,2}}[!.]?", r"[0-9 .:/-]{0,10}", ".{0,5}")
_SHORTEST = 4
# A shorter value may be the start of something else, as `user12` is of `user123`.
_UNMISTAKABLE = 10
_SIGNING_IN = (
    r"(?i:\b(?:log(?:s|ged)?[ -]?(?:in|on)|sign(?:s|ed)?[ -]?in|authenticat|unlock|password|ssh))"
    r"[^\n]*(?i:\b(?:with|using|use|enter|try)| /) [\"'`]?$"
)
_SIGNING_IN_REACH = 120
_LINE_OF_A_KEY = r"[A-Za-z0-9+/]{20,}=*"


class KnownSecrets:
    """`kinds` gives the kind of each value."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self.kinds = {
            spelling: kind
            for value, kind in kinds.items()
            for spelling in _spellings(value, kind)
            if len(spelling) >= _SHORTEST
        }
        self.distinctive = {
            value for value in self.kinds if not regex.is_whole_match(_ORDINARY, value)
        }
        self._automaton = _automaton(self.kinds) if self.kinds else None

    def found_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Each start, end and kind. An ordinary word counts only where one signs in with it."""
        for last, value in self._automaton.iter(text) if self._automaton else ():
            start, end = last + 1 - len(value), last + 1
            runs_on = text[end : end + 1].isalnum() and text[end].isascii()
            if value in self.distinctive:
                is_secret = len(value) >= _UNMISTAKABLE or not runs_on
            else:
                before = text[max(start - _SIGNING_IN_REACH, 0) : start]
                is_secret = not runs_on and regex.contains(_SIGNING_IN, before)
            if is_secret:
                yield start, end, self.kinds[value]


# Shared, so that a pool's threads mask as their caller does.
_open: list[KnownSecrets] = []
_last_opened: ContextVar[tuple[KnownSecrets, ...]] = ContextVar("last_opened", default=())


@contextmanager
def masking(secrets: KnownSecrets) -> Iterator[None]:
    """Inside another such block, it adds to that one's values."""
    earlier = _last_opened.get()
    is_nested = any(each in _open for each in earlier)
    _last_opened.set((*earlier, secrets) if is_nested else (secrets,))
    _open.append(secrets)
    try:
        yield
    finally:
        _open.remove(secrets)


def in_force() -> list[KnownSecrets]:
    return [each for each in dict.fromkeys((*_last_opened.get(), *_open)) if each.kinds]


def carried(function: Callable[[Task], Result]) -> Callable[[Task], Result]:
    """`function`, masking in another process as it would in this one."""
    return partial(_run_masking, in_force(), function)


def _run_masking(
    secrets: list[KnownSecrets], function: Callable[[Task], Result], task: Task
) -> Result:
    with ExitStack() as stack:
        for each in secrets:
            stack.enter_context(masking(each))
        return function(task)


def _spellings(value: str, kind: str) -> set[str]:
    if kind.startswith("private-key"):
        return set(regex.hits(_LINE_OF_A_KEY, value.replace("\\n", "\n")))
    # An exclamation mark may have ended the sentence, and not the password.
    spellings = {value, value.rstrip("!?"), value.replace('\\"', '"').replace("\\\\", "\\")}
    return spellings | {json.dumps(value, ensure_ascii=each)[1:-1] for each in (True, False)}


def _automaton(values: Mapping[str, str]) -> Any:
    import ahocorasick

    automaton = ahocorasick.Automaton()
    for value in values:
        automaton.add_word(value, value)
    automaton.make_automaton()
    return automaton
