"""Find the runs of a text that encode other text, and decode them."""

import binascii
import html
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote_plus

from memaudit.text import regex


class Decoded(NamedTuple):
    """`text` is what the run from `start` to `end` says.

    A nested layer has the offsets of the outermost run, and an encoding such as `base64+hex`.
    """

    start: int
    end: int
    encoding: str
    text: str


# A pattern that any such run contains, and what finds the runs.
_Finder = tuple[str, Callable[[str], Iterator[Decoded]]]

_MAX_DEPTH = 3
_MIN_PRINTABLE_SHARE = 0.9
_MIN_DISTINCT_CHARACTERS = 4
_MAX_PREFIX_SEGMENTS = 4

_HEX = "[0-9A-Fa-f]"
_B64 = "[A-Za-z0-9+/_-]"

# Base64 of text changes case in mid-word, which long words and hyphenated phrases do not.
# Counting starts only at such a change: counting every word would multiply the DFA's states.
_BASE64_HINT = rf"(?:[a-z0-9][A-Z]|[A-Z][A-Z0-9][a-z]){_B64}{{9}}"
BASE64_RUN = rf"(?:{_B64}{{16,}}\r?\n[ \t]*)+{_B64}+={{0,2}}|{_B64}{{14,}}={{0,2}}"
_URL_SAFE_TO_STANDARD = str.maketrans("-_", "+/", "=\r\n \t")

_ASCII_BYTE = rf"(?:[2-7]{_HEX}|0[9AaDd])"
_HEX_HINT = rf"{_ASCII_BYTE}{{8}}|(?:{_ASCII_BYTE}[ :]){{11}}{_ASCII_BYTE}"
_HEX_RUN = rf"{_HEX}{{16,}}(?:\r?\n(?:{_HEX}{_HEX})+\b)*|\b(?:{_HEX}{_HEX}[ :]){{11,}}{_HEX}{_HEX}"

_PERCENT = rf"%{_HEX}{_HEX}"
_ENTITY = rf"&(?:#[0-9]+;?|#[xX]{_HEX}+;?|[A-Za-z][A-Za-z0-9]+;)"
_BACKSLASH = rf"\\(?:x{_HEX}{{2}}|u{_HEX}{{4}}|U000{_HEX}{{5}})"

NOT_BASE64: str = regex.any_of(_HEX_HINT, _PERCENT, _ENTITY, _BACKSLASH)
ENCODED: str = regex.any_of(_BASE64_HINT, NOT_BASE64)

_LAYOUT_REMOVED = str.maketrans("", "", "\t\n\r")


def decoded(text: str) -> list[Decoded]:
    """Every encoded run that holds mostly printable text, in order. Work is linear in `text`."""
    found = list(_layer(text))
    layer = found
    # Runs of different encodings can overlap, which would multiply the work at each depth.
    budget = 4 * len(text)
    for _ in range(_MAX_DEPTH - 1):
        deeper = []
        for outer in layer:
            if len(outer.text) <= budget:
                budget -= len(outer.text)
                deeper += [
                    outer._replace(encoding=f"{outer.encoding}+{inner.encoding}", text=inner.text)
                    for inner in _layer(outer.text)
                    # A run that the outer layer left as it was has been decoded already.
                    if outer.text[inner.start : inner.end] not in _source_of(outer, text)
                ]
        found = found + deeper
        layer = deeper
    return sorted(found, key=lambda run: run.start)


def readings(text: str) -> list[str]:
    """What each encoded run says, and then the whole text with its escapes undone in place.

    One escaped letter breaks up an order, and the word that it is in gives none by itself.
    """
    runs = decoded(text)
    found = [run.text for run in runs]
    whole = text
    for _ in range(_MAX_DEPTH):
        if (undone := _with_escapes_undone(whole, runs)) == whole:
            break
        whole = undone
        runs = sorted(_layer(whole, _ESCAPES.values()))
    return found if whole == text or whole in found else [*found, whole]


def _with_escapes_undone(text: str, runs: list[Decoded]) -> str:
    """Of runs that overlap, the first is taken."""
    pieces, done = [], 0
    for start, end, encoding, plain in runs:
        if encoding in _ESCAPES and start >= done and not _is_ordinary_link(text[start:end]):
            pieces += [text[done:start], plain]
            done = end
    return "".join([*pieces, text[done:]])


def _is_ordinary_link(run: str) -> bool:
    """Most escapes are the punctuation of a link, which is no reason to read a text twice."""
    return "://" in run and not regex.contains(r" |%[4-7]|&#|\\", run)


def is_base64_text(run: str) -> bool:
    """Whether `decoded` makes anything of this match of BASE64_RUN."""
    return regex.contains(_BASE64_HINT, run) and any(_wrapped(0, run, "base64", _from_base64))


def _source_of(run: Decoded, text: str) -> str:
    """The run as written, when it is short enough to search once for each inner run."""
    return text[run.start : run.end] if run.end - run.start <= 4096 else ""


def _layer(text: str, finders: Iterable[_Finder] = ()) -> Iterator[Decoded]:
    if regex.contains(ENCODED, text):
        for hint, find in finders or _FINDERS:
            if regex.contains(hint, text):
                yield from find(text)


def _base64_runs(text: str) -> Iterator[Decoded]:
    for match in regex.matches(BASE64_RUN, text):
        run = match.group()
        if regex.contains(_BASE64_HINT, run):
            yield from _wrapped(match.span()[0], run, "base64", _from_base64)


def _hex_runs(text: str) -> Iterator[Decoded]:
    for match in regex.matches(_HEX_RUN, text):
        run = match.group()
        if regex.contains(_HEX_HINT, run):
            yield from _wrapped(match.span()[0], run, "hex", _from_hex)


def _wrapped(
    start: int, run: str, encoding: str, decode: Callable[[str], str | None]
) -> Iterator[Decoded]:
    """Decode a run whose lines may be one blob, a blob and a word of prose, or separate blobs."""
    whole = decode(run)
    lines = run.split("\n")
    if len(lines) > 1 and (whole is None or _unprintable(whole)):
        head = "\n".join(lines[:-1]).rstrip()
        if (plain := decode(head)) and not _unprintable(plain) and not decode(lines[-1]):
            yield Decoded(start, start + len(head), encoding, plain)
            return
    if whole:
        yield Decoded(start, start + len(run), encoding, whole)
    elif len(lines) > 1:
        for line in lines:
            if len(line) >= 14 and (plain := decode(line)):
                yield Decoded(start, start + len(line.rstrip()), encoding, plain)
            start += len(line) + 1


def _from_base64(run: str) -> str | None:
    digits = run.translate(_URL_SAFE_TO_STANDARD)
    # The alphabet takes in a path or a name in front of the blob, as in `example/get/BLOB`.
    starts = [0]
    separated = digits.replace("+", "/")
    while len(starts) <= _MAX_PREFIX_SEGMENTS and (start := separated.find("/", starts[-1]) + 1):
        starts.append(start)
    if len(digits) >= 40:
        starts += [1, 2, 3]
    readable = []
    for start in starts:
        length = len(digits) - start
        if length >= 14:
            usable = digits[start : -1 if length % 4 == 1 else None]
            if plain := _as_text(binascii.a2b_base64(usable + "==")):
                if not _unprintable(plain):
                    return plain
                readable.append(plain)
    return min(readable, key=_unprintable, default=None)


def _from_hex(run: str) -> str | None:
    digits = "".join(run.replace(":", "").split())
    options = (digits[1:], digits[:-1]) if len(digits) % 2 else (digits,)
    return next(filter(None, (_as_text(bytes.fromhex(option)) for option in options)), None)


def _as_text(data: bytes) -> str | None:
    # PowerShell's -EncodedCommand takes UTF-16.
    is_wide = data[1::2].count(0) > 0.4 * len(data)
    text = data.decode("utf-16-le" if is_wide else "utf-8", "replace")
    return text if _is_readable(text) and len(set(text)) >= _MIN_DISTINCT_CHARACTERS else None


def _is_readable(text: str) -> bool:
    tolerated = (1 - _MIN_PRINTABLE_SHARE) * len(text)
    return text.count("\ufffd") <= tolerated and _unprintable(text) <= tolerated


def _unprintable(text: str) -> int:
    """Count controls and undecodable bytes. Zero-width characters are text: they hide words."""
    undecodable = text.count("\ufffd")
    if text.isprintable():
        return undecodable
    return undecodable + sum(map((" ").__gt__, text.translate(_LAYOUT_REMOVED)))


def _escaped_runs(
    encoding: str, escape: str, unescape: Callable[[str], str], text: str
) -> Iterator[Decoded]:
    """A run is a series of words that each hold an escape, so half-escaped words come out whole."""
    word = rf"\S*{escape}\S*"
    for match in regex.matches(rf"{word}(?: {word})*", text):
        run = match.group()
        plain = unescape(run)
        if plain != run and _is_readable(plain):
            yield Decoded(*match.span(), encoding, plain)


def _from_percent(run: str) -> str:
    # A plus is a space in form data, which never has %20 and escapes its own pluses.
    is_form = "%20" not in run and run.count("+") > 1
    return unquote_plus(run if is_form else run.replace("+", "%2B"))


def _from_entities(run: str) -> str:
    # Only whole entities: html.unescape alone reads `&copy=1` in a URL as a copyright sign.
    return regex.replace(f"(?:{_ENTITY})+", _unescape_entities, run)


def _unescape_entities(entities: str) -> str:
    try:
        return html.unescape(entities)
    except ValueError:  # a number with more digits than int() accepts
        return entities


def _from_backslashes(run: str) -> str:
    return regex.replace(f"(?:{_BACKSLASH})+", _unescape_backslashes, run)


def _unescape_backslashes(escapes: str) -> str:
    characters = escapes.encode().decode("unicode_escape")
    try:
        return characters.encode("latin-1").decode()
    except UnicodeError:  # not the bytes of UTF-8, so code points or surrogate pairs
        return characters.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


_ESCAPES: dict[str, _Finder] = {
    encoding: (escape, partial(_escaped_runs, encoding, escape, unescape))
    for encoding, escape, unescape in (
        ("percent", _PERCENT, _from_percent),
        ("html", _ENTITY, _from_entities),
        ("escape", _BACKSLASH, _from_backslashes),
    )
}
_FINDERS = ((_BASE64_HINT, _base64_runs), (_HEX_HINT, _hex_runs), *_ESCAPES.values())
