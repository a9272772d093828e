"""Locate secret values in a text, however they are disguised, and replace them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from memaudit.text import regex
from memaudit.text.decode import ENCODED, Decoded, decoded
from memaudit.text.fold import AlignedFold, fold
from memaudit.text.pattern_set import PatternSet
from memaudit.text.secrets import ANY_SECRET_FORMAT, SECRET_FORMATS, SECRET_PATTERNS, known, tables


class Span(NamedTuple):
    start: int
    end: int
    kind: str


MASK_PREFIX = "[secret: "
PLAIN_OR_ENCODED = regex.any_of(ANY_SECRET_FORMAT, ENCODED)
# Coarser than FOLDABLE, whose many byte ranges would push the union off RE2's DFA.
_BEYOND_WESTERN_LETTERS = r"[^\t\n -~\x{C0}-\x{FF}]"
MAY_HOLD_SECRET: str = regex.any_of(PLAIN_OR_ENCODED, _BEYOND_WESTERN_LETTERS)

_MARKER = r"\[secret: " + regex.any_of(*(secret.name for secret in SECRET_FORMATS)) + r"\]"
_MAX_PASSES = 8
# A shorter value turns up inside ordinary words.
_MIN_REPEAT_LENGTH = 4
# Past this many characters searched, repeats are looked up word by word, in linear time.
_MAX_REPEAT_SEARCH = 1 << 30
_WORD = r"""[^\s"'`=:,;()<>]*[^\s"'`=:,;()<>.]"""


def secret_spans(text: str) -> list[Span]:
    """Where `text` holds secrets: sorted, disjoint, in characters of the text as given."""
    if not regex.contains(MAY_HOLD_SECRET, text):
        return _merged(_known_spans(text))
    plain = _Variant(text)
    folded = fold(text)
    if folded == text or not (plain.has_secret or _Variant(folded).has_secret):
        return _merged(plain.spans(plain.values))
    aligned = AlignedFold(text)
    unmasked = _Variant(aligned.text)
    values = unmasked.values | plain.values
    disguised = (
        Span(*aligned.original_span(start, end), kind)
        for start, end, kind in unmasked.spans(values)
    )
    return _merged([*plain.spans(values), *disguised])


def recognised(text: str) -> dict[str, str]:
    """The kind of each value that `text` itself shows to be a secret."""
    values: dict[str, str] = {}
    for copy in dict.fromkeys((fold(text), text)):
        values |= _Variant(copy).values
    return values


def mask(text: str) -> str:
    """Replace each secret, and each value known from the open case, by `[secret: <kind>]`."""
    # A replacement can expose a neighbour that had no word boundary, hence the passes.
    for _ in range(_MAX_PASSES):
        spans = secret_spans(text)
        if not spans:
            return text
        pieces = []
        position = 0
        for start, end, kind in spans:
            pieces += [text[position:start], MASK_PREFIX, kind, "]"]
            position = end
        text = "".join([*pieces, text[position:]])
    return f"{MASK_PREFIX}{kind}]"


def mask_search_term(text: str) -> str:
    """People search for a leaked password by its value alone, which no format can recognise."""

    def withheld(word: str) -> str:
        mixes = any(map(str.isalpha, word)) and any(map(str.isdigit, word))
        return f"{MASK_PREFIX}possible]" if mixes else word

    return regex.replace(r"\S{6,}", withheld, mask(text))


def mask_all(value: Any) -> Any:
    """Mask every string in a JSON-like structure. Keys that become equal are numbered."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, Mapping):
        masked = {}
        seen: Counter[Any] = Counter()
        for key, item in value.items():
            name = safe_key = mask_all(key)
            while name in masked:
                seen[safe_key] += 1
                name = f"{safe_key} ({seen[safe_key] + 1})"
            masked[name] = _mask_field(key, item)
        return masked
    if isinstance(value, list):
        return [mask_all(item) for item in value]
    if isinstance(value, tuple):
        return tuple(mask_all(item) for item in value)
    return value


def _mask_field(key: object, value: Any) -> Any:
    """In `{"password": "..."}`, only the key says that the value is a secret."""
    masked = mask_all(value)
    if isinstance(key, str) and isinstance(value, str) and masked == value:
        name = f'{key}: "'
        for start, end, kind in _plain_spans(f'{name}{value}"'):
            if start == len(name) < end or (key.lower() == "authorization" and end > len(name)):
                return f"{MASK_PREFIX}{kind}]"
    return masked


class _Variant:
    """The secrets in one copy of a text, written out or encoded. `values` gives their kinds."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._plain = _merged(_plain_spans(text))
        self._runs = [(run, _secrets_in(run.text)) for run in decoded(text)]
        self.values = {text[start:end]: kind for start, end, kind in self._plain}
        for _, found in self._runs:
            for value, kind in found:
                self.values.setdefault(value, kind)

    @cached_property
    def has_secret(self) -> bool:
        texts = (self._text, *(run.text for run, _ in self._runs))
        return bool(self.values) or any(map(_known_spans, texts))

    def spans(self, values: Mapping[str, str]) -> list[Span]:
        """The secrets found here, and every other occurrence of `values`."""
        if not (values or self.has_secret):
            return []
        size = len(self._text) + sum(len(run.text) for run, _ in self._runs)
        exhaustive = size * len(values) <= _MAX_REPEAT_SEARCH
        repeats = _outside_markers(_repeats(values, self._text, exhaustive), self._text)
        written = _merged([*self._plain, *repeats, *_known_spans(self._text)])
        encoded = []
        for run, found in self._runs:
            again = _merged([*_repeats(values, run.text, exhaustive), *_known_spans(run.text)])
            inside = [(run.text[start:end], kind) for start, end, kind in again]
            covered = self._written_out(run, found, self._plain)
            if not (covered and self._written_out(run, inside, written)):
                encoded.append(Span(run.start, run.end, (found or inside)[0][1]))
        return [*written, *encoded]

    def _written_out(self, run: Decoded, found: list[tuple[str, str]], spans: list[Span]) -> bool:
        """Whether `spans` cover these secrets already, so that a URL with a %20 keeps its host."""
        missing = Counter(value for value, _ in found)
        first, last = bisect_left(spans, (run.start,)), bisect_left(spans, (run.end,))
        for start, end, _ in spans[first:last]:
            value = self._text[start:end]
            missing.subtract({value, *(inner.text for inner in decoded(value))})
        return not +missing


def _plain_spans(text: str) -> list[Span]:
    if not regex.contains(ANY_SECRET_FORMAT, text):
        return []
    present = _formats().found_in(text)
    spans = (
        Span(*span, name)
        for name, pattern, unless in SECRET_FORMATS
        if pattern in present
        for match in regex.matches(pattern, text)
        if unless is None or not regex.contains(unless, match.group())
        for span in _values_of(name, match, text)
    )
    return _outside_markers(spans, text)


@cache
def _formats() -> PatternSet:
    return PatternSet(SECRET_PATTERNS)


def _values_of(name: str, match: regex.Match, text: str) -> Iterable[tuple[int, int]]:
    is_table = name == tables.TABLE_PASSWORD.name
    return tables.cells(text, match.span()[0]) if is_table else [match.span(1)]


def _known_spans(text: str) -> list[Span]:
    spans = [Span(*found) for secrets in known.in_force() for found in secrets.found_in(text)]
    return spans and _outside_markers(spans, text)


def _secrets_in(decoded_text: str) -> list[tuple[str, str]]:
    # Among millions of random 64-bit ids, one will spell something like `pw=tlbF`.
    if len(decoded_text) <= 8:
        return []
    folded = fold(decoded_text)
    for copy in dict.fromkeys((folded, decoded_text)):
        if spans := _merged(_plain_spans(copy)):
            return [(copy[start:end], kind) for start, end, kind in spans]
    return []


def _repeats(values: Mapping[str, str], text: str, exhaustive: bool) -> Iterator[Span]:
    if not exhaustive:
        for word in regex.matches(_WORD, text):
            if kind := values.get(word.group()):
                yield Span(*word.span(), kind)
        return
    for value, kind in values.items():
        start = text.find(value) if len(value) >= _MIN_REPEAT_LENGTH else -1
        while start >= 0:
            yield Span(start, start + len(value), kind)
            start = text.find(value, start + len(value))


def _outside_markers(spans: Iterable[Span], text: str) -> list[Span]:
    """Drop what lies inside an earlier replacement, which reads like `secret: value` itself."""
    if MASK_PREFIX not in text:
        return list(spans)
    markers = [match.span() for match in regex.matches(_MARKER, text)]

    def is_inside(span: Span) -> bool:
        before = bisect_left(markers, (span.start + 1,))
        return before > 0 and span.end <= markers[before - 1][1]

    return [span for span in spans if not is_inside(span)]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
