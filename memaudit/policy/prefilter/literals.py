"""Reads from an RE2 pattern the literal phrases that a text must hold for it to match.

RE2 does this too (`re2.Filter`), but keeps the phrases to itself and ends them at each `\\s+`.
Phrases are in outline: lower-case ASCII, every digit a 0, and one space for any white space.
"""

import re
import string
import sys
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple, TypeAlias

from memaudit.text import regex

OUTLINE = bytes.maketrans(
    f"{string.ascii_uppercase}{string.digits}\t\n\f\r".encode(),
    f"{string.ascii_lowercase}{'0' * 10}    ".encode(),
)
_IN_OUTLINE = dict(enumerate(OUTLINE))
# The Kelvin sign and the long s match (?i)k and (?i)s. Spelling them out would multiply the
# phrases, so no clue holds for a text that has one.
ODD_LETTERS = {"\u212a": "k", "\u017f": "s"}

Phrases: TypeAlias = frozenset[str]


@dataclass(frozen=True, eq=False)
class AllOf:
    parts: tuple["Need", ...]


@dataclass(frozen=True, eq=False)
class OneOf:
    parts: tuple["Need", ...]


# A text meets the need for some `Phrases` if it holds any one of them.
Need: TypeAlias = Phrases | AllOf | OneOf

NOTHING: Phrases = frozenset({""})

# What this leaves out (\Q, \C, octal, [:alpha:]) is rare. A pattern that has it needs NOTHING.
_TOKEN = re.compile(
    r"""
      (?P<letters> [A-Za-z]+ (?! [*+?{] | \(\?[imsU-]*\) ) )
    | (?P<open> \( (?: \?P?<\w+> | \? (?P<scoped>[imsU-]*) : | (?!\?) ) )
    | \(\? (?P<flags>[imsU-]*) \)
    | (?P<close> \) )
    | (?P<bar> \| )
    | (?P<repeat> [*+?] | \{ (?:0|[1-9][0-9]{0,3}) (?: , (?:0|[1-9][0-9]{0,3})? )? \} ) \??
    | (?P<edge> [$^] | \\[AzbB] )
    | (?P<character>
          \[ \^?+ \]?+ (?: \\. | \[(?!:) | [^]\[\\] )*+ \]
        | \\[xpP]\{[^}]*\} | \\x.. | \\[pP]. | \\[adDfnrsStvwW] | \\[^A-Za-z0-9]
        | [^\[\\(]
      )
    """,
    re.VERBOSE | re.DOTALL,
)
_REPEATS = {"*": "{0,}", "+": "{1,}", "?": "{0,1}"}
_MOST_PHRASES = 100
_MOST_CHARACTERS = 300
_MOST_ASCII = 12
_MOST_COPIES = 12
_DEEPEST = 50


class _Piece(NamedTuple):
    """A part of a pattern. Each of its matches begins with one of `starts`, and so for `ends`."""

    need: Need = NOTHING
    starts: Phrases = NOTHING
    ends: Phrases = NOTHING
    is_exact: bool = False  # Then all three list everything that it can match.


def _exactly(phrases: Iterable[str]) -> _Piece:
    listed = frozenset(phrases)
    return _Piece(listed, listed, listed, is_exact=True)


_UNKNOWN = _Piece()
_EMPTY = _exactly(NOTHING)


@dataclass
class _Group:
    ignores_case: bool
    branches: list[list[_Piece]] = field(default_factory=lambda: [[]])


def need_of(pattern: str) -> Need:
    """What every text that contains the valid `pattern` holds."""
    groups = [_Group(ignores_case=False)]
    position = 0
    while position < len(pattern):
        token = _TOKEN.match(pattern, position)
        if token is None or len(groups) > _DEEPEST:
            return NOTHING
        _read(token, groups)
        position = token.end()
    return _either(groups[0].branches).need


def phrases_in(need: Need) -> Phrases:
    if isinstance(need, frozenset):
        return need
    return frozenset().union(*map(phrases_in, need.parts))


def rarest_clue(need: Need, frequency: Callable[[Phrases], float]) -> Phrases:
    """Phrases of which every text that meets `need` holds one. `frequency` only decides which."""
    if isinstance(need, frozenset):
        return need
    clues = [rarest_clue(part, frequency) for part in need.parts]
    return min(clues, key=frequency) if isinstance(need, AllOf) else frozenset().union(*clues)


def _read(token: re.Match[str], groups: list[_Group]) -> None:
    group = groups[-1]
    branch = group.branches[-1]
    match token.lastgroup:
        case "letters":
            branch.append(_exactly([token[0].lower()]))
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
def _character(pattern: str) -> _Piece:
    """RE2 is asked what the character or class matches, so that case is folded its way."""
    found = set("".join(regex.hits(pattern + "+", _characters()[:128])).translate(_IN_OUTLINE))
    if len(found) > _MOST_ASCII:
        return _UNKNOWN
    beyond = regex.hits(pattern, _characters()[128 : regex.last_code_point(pattern) + 1])
    found.update(ODD_LETTERS.get(each, each) for each in islice(beyond, _MOST_CHARACTERS + 3))
    return _exactly(found) if len(found) <= _MOST_CHARACTERS else _UNKNOWN


@cache
def _characters() -> str:
    """Every character, at the index of its code point. U+FFFD stands in for the surrogates."""
    codes = array("I", range(sys.maxunicode + 1))
    return codes.tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "replace")


@lru_cache(maxsize=1024)
def _repeated(piece: _Piece, repeat: str) -> _Piece:
    bounds = _REPEATS.get(repeat, repeat).strip("{}").split(",")
    least, most = int(bounds[0]), int(bounds[-1] or sys.maxsize)
    if most == 1 or (piece == _exactly(" ") and most > 1):
        return piece if least else _any_of((piece, _EMPTY))
    copies = _in_sequence((piece,) * min(least, _MOST_COPIES))
    return copies._replace(is_exact=copies.is_exact and least == most <= _MOST_COPIES)


def _either(branches: list[list[_Piece]]) -> _Piece:
    return _any_of(tuple(_in_sequence(tuple(branch)) for branch in branches))


@lru_cache(maxsize=1024)
def _any_of(pieces: tuple[_Piece, ...]) -> _Piece:
    if len(pieces) == 1:
        return pieces[0]
    starts = frozenset().union(*(piece.starts for piece in pieces))
    if all(piece.is_exact for piece in pieces):
        return _exactly(starts)
    needs = tuple(piece.need for piece in pieces)
    ends = frozenset().union(*(piece.ends for piece in pieces))
    return _Piece(NOTHING if any(map(_is_always_met, needs)) else OneOf(needs), starts, ends)


@lru_cache(maxsize=4096)
def _in_sequence(pieces: tuple[_Piece, ...]) -> _Piece:
    """Neighbours are joined into longer phrases, until there would be too many."""
    if len(pieces) == 1:
        return pieces[0]
    needs: list[Need] = []
    starts, run = None, NOTHING
    for piece in pieces:
        if piece.is_exact and _can_join(run, piece.starts):
            run = _joined(run, piece.starts)
            continue
        onward = _joined(run, _shortened(piece.starts, run, _first))
        starts = onward if starts is None else starts
        needs += [onward, piece.need]
        run = (
            _joined(_shortened(run, piece.ends, _last), piece.ends)
            if piece.is_exact
            else piece.ends
        )
    if starts is None:
        return _exactly(run)
    useful = tuple(need for need in dict.fromkeys((*needs, run)) if not _is_always_met(need))
    return _Piece(AllOf(useful) if useful else NOTHING, starts, run)


def _can_join(one: Phrases, other: Phrases) -> bool:
    return len(one) * len(other) <= max(_MOST_PHRASES, len(one), len(other))


@lru_cache(maxsize=4096)
def _joined(heads: Phrases, tails: Phrases) -> Phrases:
    return frozenset((head + tail).replace("  ", " ") for head in heads for tail in tails)


def _shortened(phrases: Phrases, other: Phrases, cut: Callable[[str, int], str]) -> Phrases:
    """`phrases`, cut until they are few enough to join to `other`."""
    for length in (8, 4, 2, 1):
        if _can_join(phrases, other):
            return phrases
        phrases = frozenset(cut(phrase, length) for phrase in phrases)
    return phrases if _can_join(phrases, other) else NOTHING


def _first(phrase: str, length: int) -> str:
    return phrase[:length]


def _last(phrase: str, length: int) -> str:
    return phrase[-length:]


def _is_always_met(need: Need) -> bool:
    return isinstance(need, frozenset) and "" in need
