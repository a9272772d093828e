"""Applies a rule's exemptions to the signals that fired on records of files.

SQL stops at a signal's first match. Here every match is weighed with the text around it, so that a
harmless one hides no other. Only texts that already have a finding come this far.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from memaudit.policy.row.semantics import SCORE_DECIMALS
from memaudit.policy.row.signals import hit_note
from memaudit.policy.row.sql import Probe
from memaudit.policy.schema.rule import SEVERITIES, Exemption, Rule
from memaudit.text import regex
from memaudit.text.markup import unmarked
from memaudit.text.secrets import SECRET_FORMATS
from memaudit.text.variants import STORED, UNMARKED, variants_of

# How many characters an exemption sees on each side.
_SIGHT = 300
# Weighing takes time, so a text with more matches than this is excused nothing.
_MAX_MATCHES = 500
# The match of an order begins with the end of what precedes it.
_LEAD_IN = re.compile(
    r"""(?:[=(]f?(?=')|\s?//| \()?"""
    r"""[\s.!?:;,>)\]*#|"'`+•\u2190-\u27bf\ufe0f\U0001f300-\U0001faff-]*"""
)
_SENTENCE_BREAK = re.compile(r"[.!?]\s|\n")
# Markup has to escape some punctuation, such as a pipe in a table. That disguises nothing.
_NOT_WORDS = re.compile(r"(?:&(?:amp|lt|gt|quot|apos|vert|[lr][sd]quo|#39|#x27|#124);|\W)+")

_Signal = dict[str, Any]  # A row of the signals that fired.


class _Match(NamedTuple):
    hit: str
    note: str
    # What an exemption tests: a secret's value, or the hit less its lead-in.
    start: int
    end: int
    # The earlier secrets that read the same once they are masked.
    twins: int = 0


def with_exemptions(
    rule: Rule, probes: list[Probe], fired: pl.DataFrame, rows: pl.DataFrame
) -> pl.DataFrame:
    """The signals of one rule that still count, with `severity`, `twins` and maybe `because`."""
    fired = fired.with_columns(
        severity=pl.lit(rule.severity), because=pl.lit(None, pl.String), twins=0
    )
    placed = rows.filter(pl.col("contexts").list.len() > 0).select("row", "contexts", stored="text")
    if placed.is_empty() or not rule.has_exemptions:
        return fired
    weighed = []
    by_row = fired.join(placed, on="row").rows_by_key("row", named=True, include_key=True)
    for signals in by_row.values():
        worst = (_at_its_worst(probes[each["probe"]], each) for each in signals)
        weighed += _gravest(rule, [each for each in worst if each])
    return fired.join(placed, on="row", how="anti").vstack(pl.DataFrame(weighed, fired.schema))


def _gravest(rule: Rule, signals: list[_Signal]) -> list[_Signal]:
    """A row has the highest severity at which its signals reach the threshold."""
    assert rule.row is not None
    for rank, severity in reversed(list(enumerate(SEVERITIES))):
        enough = [each for each in signals if SEVERITIES.index(each["severity"]) >= rank]
        if round(sum(each["weight"] for each in enough), SCORE_DECIMALS) >= rule.row.threshold:
            return [each | {"severity": severity} for each in enough]
    return []


def _at_its_worst(probe: Probe, signal: _Signal) -> _Signal | None:
    """The signal with its gravest match, or None if every match is discarded."""
    assert probe.rule.row is not None
    exemptions = [
        each
        for each in (*probe.signal.exemptions, *probe.rule.row.exemptions)
        if any(context in each.where for context in signal["contexts"])
    ]
    if not (exemptions and probe.prefilter):
        return signal
    full = SEVERITIES.index(probe.rule.severity)
    worst, worst_rank = None, -1
    for number, (text, variant, match) in enumerate(_all_matches(probe, signal["stored"])):
        rank, because = full, None
        if number < _MAX_MATCHES and _is_plain(signal["stored"], text, variant, match):
            for exemption in (each for each in exemptions if _holds(each, text, match)):
                level = -1 if exemption.severity == "none" else SEVERITIES.index(exemption.severity)
                if level < rank:
                    rank, because = level, exemption.because
        if rank > worst_rank:
            note = match.note.replace(".", "[.]") if signal["notes_host"] else match.note
            found = {"hit": match.hit, "note": note or None, "text": text, "variant": variant}
            # An excerpt must pass over these, or it would show a match that was excused.
            found["twins"] = match.twins or text.count(match.hit, 0, match.end - 1)
            worst = signal | found | {"severity": SEVERITIES[rank], "because": because}
            worst_rank = rank
        if rank == full:
            break
    return worst


_variants = lru_cache(maxsize=4)(variants_of)


def _all_matches(probe: Probe, stored: str) -> Iterator[tuple[str, int, _Match]]:
    """A match that markup does not hide is weighed with its markup, which may excuse it."""
    assert probe.rule.row is not None
    seen: Counter[str] = Counter()
    for text, variant in _variants(stored, prose=probe.rule.row.prose).items():
        own: Counter[str] = Counter()
        if variant == UNMARKED:
            matches = list(_matches(probe, text))
            own.update(_gist(text, match) for match in matches)
            hidden = own - seen
            yield from ((text, variant, each) for each in matches if _gist(text, each) in hidden)
        else:
            # One at a time, since the caller may stop long before the last.
            for match in _matches(probe, text):
                own[_gist(text, match)] += 1
                yield text, variant, match
        seen |= own


def _gist(text: str, match: _Match) -> str:
    return _NOT_WORDS.sub(" ", text[match.start : match.end]).strip()


def _matches(probe: Probe, text: str) -> Iterator[_Match]:
    if pattern := probe.signal.pattern:
        for found in regex.matches(pattern, text):
            hit, (start, end) = found.group(), found.span()
            if (note := hit_note(probe.signal, probe.hosts, hit)) is not None:
                yield _Match(
                    hit, note, end - len(_LEAD_IN.sub("", hit, count=1)), start + len(hit.rstrip())
                )
        return
    for name, pattern, unless in SECRET_FORMATS:
        labels: Counter[str] = Counter()
        for found in regex.matches(pattern, text) if regex.contains(pattern, text) else ():
            if not (unless and regex.contains(unless, found.group())):
                label = found.group().replace(found.group(1), "")
                yield _Match(found.group(), name, *found.span(1), labels[label])
                labels[label] += 1


def _is_plain(stored: str, text: str, variant: int, match: _Match) -> bool:
    """Nothing excuses words that only folding or decoding brings out.

    A curly quote or some mojibake anywhere gives a text a variant, with the same words in it.
    """
    if variant == STORED:
        return True
    words = _gist(text, match)
    return _words(stored, variant).count(words) >= _words(text, STORED).count(words)


@lru_cache(maxsize=8)
def _words(text: str, variant: int) -> str:
    return _NOT_WORDS.sub(" ", unmarked(text) if variant == UNMARKED else text)


def _holds(exemption: Exemption, text: str, match: _Match) -> bool:
    core = text[match.start : match.end]
    before = text[max(match.start - _SIGHT, 0) : match.start]
    after = text[match.end : match.end + _SIGHT]
    around = f"{before}\n{after}"
    tests = (
        (exemption.match, core),
        (exemption.before, before),
        (exemption.after, after),
        (exemption.nearby, around),
    )
    if not all(regex.contains(pattern, part) for pattern, part in tests if pattern):
        return False
    sentence = _SENTENCE_BREAK.split(before)[-1] + core + _SENTENCE_BREAK.split(after)[0]
    vetoes = (
        (exemption.unless, sentence),
        (exemption.unless_nearby, around),
        (exemption.unless_anywhere, text),
    )
    return not any(regex.contains(pattern, part) for pattern, part in vetoes if pattern)
