"""Writes out what a rule file abbreviates: terms, lists, parts, prose and shared exemptions."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from memaudit import resources
from memaudit.documents import did_you_mean, read_yaml
from memaudit.errors import MemauditError
from memaudit.text import links, regex

_TERM = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]| ")
_PATTERN_KEYS = (
    *("pattern", "match", "before", "after", "nearby"),
    *("unless", "unless_nearby", "unless_anywhere"),
)
# Every order is written out, and four parts have 24.
_MAX_PARTS = 3
_BUILT_IN_TERMS = {"url": links.URL, "bare_host": links.BARE_HOST, "link": links.LINK}


def read_rule_file(path: Path) -> dict[str, Any]:
    """Its content in full, not yet validated. What has the wrong shape is left as it is."""
    content = read_yaml(path)
    own_terms = content.pop("terms", None) or {}
    if not isinstance(own_terms, dict):
        raise MemauditError(f"{path}: terms: expected `name: pattern` lines")
    row = content.get("row")
    is_prose = isinstance(row, dict) and str(row.get("prose")).lower() in ("true", "yes", "on")
    terms = _defined(own_terms, _shared_terms(), path)
    for test, place in list(_tests_in(row, f"{path}: row")):
        if "parts" in test:
            test["pattern"] = _pattern_of_parts(test, terms, f"{place}.parts")
        for key in (key for key in _PATTERN_KEYS if key in test):
            pattern = _expanded(test[key], terms, f"{place}.{key}")
            test[key] = _as_prose(pattern) if is_prose else pattern
        if isinstance(listed := test.get("exemptions"), list):
            test["exemptions"] = [
                _shared_exemption(each, f"{place}.exemptions") if isinstance(each, str) else each
                for each in listed
            ]
    return content


def _tests_in(test: Any, place: str) -> Iterator[tuple[dict[str, Any], str]]:
    """A row test, its signals, and the exemptions of either."""
    if not isinstance(test, dict):
        return
    yield test, place
    for key in ("signals", "exemptions"):
        for number, each in enumerate(test[key] if isinstance(test.get(key), list) else []):
            yield from _tests_in(each, f"{place}.{key}.{number}")


def _pattern_of_parts(signal: dict[str, Any], terms: dict[str, str], where: str) -> str:
    """Takes the `parts` out of the signal. They match in one sentence, in any order."""
    parts = signal.pop("parts")
    if "pattern" in signal:
        raise MemauditError(f"{where}: give either parts or a pattern")
    if not isinstance(parts, list) or not 2 <= len(parts) <= _MAX_PARTS:
        raise MemauditError(f"{where}: expected a list of 2 to {_MAX_PARTS} patterns")
    # The empty group keeps the prefilter from seeking each order apart, in the same texts.
    return "(?:)" + _in_any_order([f"(?:{_expanded(each, terms, where)})" for each in parts])


def _in_any_order(parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    gap = _shared_terms()["same_sentence"]
    return regex.any_of(
        *(first + gap + _in_any_order(parts[:n] + parts[n + 1 :]) for n, first in enumerate(parts))
    )


def _shared_exemption(name: str, where: str) -> dict[str, Any]:
    """It means the same in every rule, whatever that rule's terms and `prose`."""
    if name not in (shared := _shared_exemptions()):
        raise MemauditError(f"{where}: no shared exemption {name}{did_you_mean(name, shared)}")
    return {
        key: _expanded(value, _shared_terms(), where) if key in _PATTERN_KEYS else value
        for key, value in shared[name].items()
    }


@cache
def _shared_exemptions() -> dict[str, Any]:
    return read_yaml(resources.RULES / "exemptions.yaml")


def _as_prose(pattern: str) -> str:
    """Any case, and any white space where the pattern has a space outside brackets."""
    return "(?i)" + _PIECE.sub(lambda piece: r"(?:\s+)" if piece[0] == " " else piece[0], pattern)


@cache
def _shared_terms() -> dict[str, str]:
    path = resources.RULES / "terms.yaml"
    return _defined(read_yaml(path), _BUILT_IN_TERMS, path)


def _defined(written: dict[str, Any], known: dict[str, str], path: Path) -> dict[str, str]:
    terms = dict(known)
    for name, pattern in written.items():
        terms[name] = _expanded(pattern, terms, f"{path}: terms.{name}")
    return terms


def _expanded(pattern: Any, terms: dict[str, str], where: str) -> str:
    """Fill in each {{term}}. Line breaks are only for the reader.

    A list gives alternatives. Those under a key all begin with it, which is then compiled once.
    """
    if isinstance(pattern, dict):
        return "|".join(
            f"(?:{_expanded(start, terms, where)})(?:{_expanded(rest, terms, where)})"
            for start, rest in pattern.items()
        )
    if isinstance(pattern, list):
        return "|".join(f"(?:{_expanded(each, terms, where)})" for each in pattern)
    if not isinstance(pattern, str):
        raise MemauditError(f"{where}: expected a pattern, or a list of patterns")

    def fill(match: re.Match[str]) -> str:
        if match[1] not in terms:
            raise MemauditError(f"{where}: no term {match[1]}{did_you_mean(match[1], terms)}")
        return f"(?:{terms[match[1]]})"

    return _TERM.sub(fill, re.sub(r"\s*\n\s*", "", pattern))
