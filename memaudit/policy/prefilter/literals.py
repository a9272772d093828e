"""Extracts from an RE2 pattern the literals that a text must contain for it to match.

RE2 does this too (`re2.Filter`), but keeps the literals to itself and ends them at each `\\s+`.
Literals are in canonical form: lower-case ASCII, every digit a 0, any white space one space.
"""

import re
import string
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple, TypeAlias

from memaudit.text import regex

CANONICAL = bytes.maketrans(
    f"{string.ascii_uppercase}{string.digits}\t\n\f\r".encode(),
    f"{string.ascii_lowercase}{'0' * 10}    ".encode(),
)
_TO_CANONICAL = dict(enumerate(CANONICAL))
# The Kelvin sign and the long s match (?i)k and (?i)s, so those are their canonical forms.
FOLDS_TO_ASCII = {"\u212a": "k", "\u017f": "s"}

Literals: TypeAlias = frozenset[str]


@dataclass(frozen=True, eq=False)
class AllOf:
    parts: tuple["Requirement", ...]


@dataclass(frozen=True, eq=False)
class OneOf:
    parts: tuple["Requirement", ...]


# A text meets a set of `Literals` if it contains any one of them.
Requirement: TypeAlias = Literals | AllOf | OneOf

NOTHING: Literals = frozenset({""})

_COUNT = "(?:0|[1-9][0-9]{0,3})"
CLASS = r"\[ \^?+ \]?+ (?: \\. | \[(?!:) | [^]\[\\] )*+ \]"


def balanced(depth: int) -> str:
    """A verbose pattern for a stretch of RE2 whose groups all close, and go no deeper than this."""
    inner = rf"| \( {balanced(depth - 1)} \)" if depth else ""
    return rf"(?: [^()\[\\]++ | \\. | {CLASS} {inner} )*+"


# What this leaves out (\Q, \C, octal, [:alpha:]) is rare. Such a pattern requires NOTHING.
# A pack repeats its terms, so a shallow group is taken `whole`, and read only once.
_TOKEN = re.compile(
    rf"""
      (?P<letters> [A-Za-z]+ (?! [*+?{{] | \(\?[imsU-]*\) ) )
    | \(\?: (?P<whole> {balanced(3)} ) \)
    | (?P<open> \( (?: \?P?<\w+> | \? (?P<scoped>[imsU-]*) : | (?!\?) ) )
    | \(\? (?P<flags>[imsU-]*) \)
    | (?P<close> \) )
    | (?P<bar> \| )
    | (?P<repeat> [*+?] | \{{ {_COUNT} (?: , {_COUNT}? )? \}} ) \??
    | (?P<edge> [$^] | \\[AzbB] )
    | (?P<character>
          {CLASS}
        | \\[xpP]\{{[^}}]*\}} | \\x.. | \\[pP]. | \\[adDfnrsStvwW] | \\[^A-Za-z0-9]
        | [^\[\\(]
      )
    """,
    re.VERBOSE | re.DOTALL,
)
_REPEATS = {"*": "{0,}", "+": "{1,}", "?": "{0,1}"}
_MAX_LITERALS = 40
_MAX_CHARACTERS = 300
_MAX_ASCII = 12
_MAX_COPIES = 12
_MAX_DEPTH = 50


class _Fragment(NamedTuple):
    """A part of a pattern. Each of its matches begins with one of `starts`, and so for `ends`."""

    required: Requirement = NOTHING
    starts: Literals = NOTHING
    ends: Literals = NOTHING
    is_exact: bool = False  # Then all three list everything that it can match.


def _exactly(literals: Iterable[str]) -> _Fragment:
    listed = frozenset(literals)
    return _Fragment(listed, listed, listed, is_exact=True)


_UNKNOWN = _Fragment()
_EMPTY = _exactly(NOTHING)


@dataclass
class _Group:
    ignores_case: bool
    branches: list[list[_Fragment]] = field(default_factory=lambda: [[]])


class _UnusualError(Exception):
    pass


def requirement_of(pattern: str) -> Requirement:
    """What every text that matches the valid `pattern` must contain."""
    try:
        return _fragment(pattern, False).required
    except _UnusualError:
        return NOTHING


@lru_cache(maxsize=4096)
def _fragment(pattern: str, ignores_case: bool) -> _Fragment:
    groups = [_Group(ignores_case)]
    position = 0
    while position < len(pattern):
        token = _TOKEN.match(pattern, position)
        if token is None or len(groups) > _MAX_DEPTH:
            raise _UnusualError
        _read(token, groups)
        position = token.end()
    return _either(groups[0].branches)


def literals_in(requirements: Iterable[Requirement]) -> Literals:
    seen = set(requirements)  # Patterns share most of their parts.
    pending = list(seen)
    while pending:
        if not isinstance(required := pending.pop(), frozenset):
            pending += set(required.parts) - seen
            seen.update(required.parts)
    return frozenset().union(*(each for each in seen if isinstance(each, frozenset)))


def rarest_literals(required: Requirement, frequency: Callable[[Literals], float]) -> Literals:
    """Every text that meets `required` contains one of these. `frequency` affects speed only."""
    if isinstance(required, frozenset):
        return required
    choices = [rarest_literals(part, frequency) for part in required.parts]
    return (
        min(choices, key=frequency) if isinstance(required, AllOf) else frozenset().union(*choices)
    )


def _read(token: re.Match[str], groups: list[_Group]) -> None:
    group = groups[-1]
    branch = group.branches[-1]
    match token.lastgroup:
        case "letters":
            branch.append(_exactly([token[0].lower()]))
        case "whole":
            branch.append(_fragment(token["whole"], group.ignores_case))
        case "open":
            groups.append(_Group(_ignores_case(token["scoped"] or "", group)))
        case "flags":
            group.ignores_case = _ignores_case(token["flags"], group)
        case "close":
            groups.pop()
            groups[-1].branches[-1].append(_either(group.branches))
        case "bar":
            group.branches.append([])
        case "repeat":
            branch.append(_repeated(branch.pop(), token["repeat"]))
        case "edge":
            branch.append(_EMPTY)
        case _:
            branch.append(_character(("(?si)" if group.ignores_case else "(?s)") + token[0]))


def _ignores_case(flags: str, before: _Group) -> bool:
    on, _, off = flags.partition("-")
    return (before.ignores_case or "i" in on) and "i" not in off


@cache
def _character(pattern: str) -> _Fragment:
    """RE2 is asked what the character or class matches, so that case is folded its way."""
    found = set("".join(regex.hits(pattern + "+", _characters()[:128])).translate(_TO_CANONICAL))
    if len(found) > _MAX_ASCII:
        return _UNKNOWN
    beyond = regex.hits(pattern, _characters()[128 : regex.last_code_point(pattern) + 1])
    found.update(FOLDS_TO_ASCII.get(each, each) for each in islice(beyond, _MAX_CHARACTERS + 3))
    return _exactly(found) if len(found) <= _MAX_CHARACTERS else _UNKNOWN


@cache
def _characters() -> str:
    """Every character, at the index of its code point. U+FFFD stands in for the surrogates."""
    first_plane = "".join(map(chr, range(2**16))).encode("utf-32-le", "surrogatepass")
    codes = bytearray(first_plane * 17)
    codes[2::4] = b"".join(bytes([plane]) * 2**16 for plane in range(17))
    return codes.decode("utf-32-le", "replace")


@lru_cache(maxsize=1024)
def _repeated(fragment: _Fragment, repeat: str) -> _Fragment:
    bounds = _REPEATS.get(repeat, repeat).strip("{}").split(",")
    least, most = int(bounds[0]), int(bounds[-1] or sys.maxsize)
    if most == 1 or (fragment == _exactly(" ") and most > 1):
        return fragment if least else _alternation((fragment, _EMPTY))
    copies = _concatenation((fragment,) * min(least, _MAX_COPIES))
    return copies._replace(is_exact=copies.is_exact and least == most <= _MAX_COPIES)


def _either(branches: list[list[_Fragment]]) -> _Fragment:
    return _alternation(tuple(_concatenation(tuple(branch)) for branch in branches))


@lru_cache(maxsize=1024)
def _alternation(fragments: tuple[_Fragment, ...]) -> _Fragment:
    if len(fragments) == 1:
        return fragments[0]
    starts = frozenset().union(*(fragment.starts for fragment in fragments))
    if all(fragment.is_exact for fragment in fragments):
        return _exactly(starts)
    requirements = tuple(fragment.required for fragment in fragments)
    ends = frozenset().union(*(fragment.ends for fragment in fragments))
    return _Fragment(
        NOTHING if any(map(_is_always_met, requirements)) else OneOf(requirements), starts, ends
    )


@lru_cache(maxsize=4096)
def _concatenation(fragments: tuple[_Fragment, ...]) -> _Fragment:
    """Neighbours are joined into longer literals, until there would be too many."""
    if len(fragments) == 1:
        return fragments[0]
    requirements: list[Requirement] = []
    starts, run = None, NOTHING
    for fragment in fragments:
        if fragment.is_exact and _can_join(run, fragment.starts):
            run = _joined(run, fragment.starts)
            continue
        onward = _joined(run, _shortened(fragment.starts, run, _first))
        starts = onward if starts is None else starts
        requirements += [onward, fragment.required]
        run = (
            _joined(_shortened(run, fragment.ends, _last), fragment.ends)
            if fragment.is_exact
            else fragment.ends
        )
    if starts is None:
        return _exactly(run)
    useful = tuple(
        required for required in dict.fromkeys((*requirements, run)) if not _is_always_met(required)
    )
    return _Fragment(AllOf(useful) if useful else NOTHING, starts, run)


def _can_join(one: Literals, other: Literals) -> bool:
    return len(one) * len(other) <= max(_MAX_LITERALS, len(one), len(other))


@lru_cache(maxsize=4096)
def _joined(heads: Literals, tails: Literals) -> Literals:
    return frozenset((head + tail).replace("  ", " ") for head in heads for tail in tails)


def _shortened(literals: Literals, other: Literals, cut: Callable[[str, int], str]) -> Literals:
    """`literals`, cut until they are few enough to join to `other`."""
    for length in (8, 4, 2, 1):
        if _can_join(literals, other):
            return literals
        literals = frozenset(cut(literal, length) for literal in literals)
    return literals if _can_join(literals, other) else NOTHING


def _first(literal: str, length: int) -> str:
    return literal[:length]


def _last(literal: str, length: int) -> str:
    return literal[-length:]


def _is_always_met(required: Requirement) -> bool:
    return isinstance(required, frozenset) and "" in required
