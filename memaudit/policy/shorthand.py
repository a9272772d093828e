"""Writes out what a rule file abbreviates: terms, lists, prose and shared exemptions."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from memaudit import resources
from memaudit.documents import did_you_mean, read_yaml
from memaudit.errors import MemauditError
from memaudit.text import links

_TERM = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]| ")
_PATTERN_KEYS = (
    *("pattern", "match", "before", "after", "nearby"),
    *("unless", "unless_nearby", "unless_anywhere"),
)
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
    for part, place in list(_parts_of(row, f"{path}: row")):
        for key in (key for key in _PATTERN_KEYS if key in part):
            pattern = _expanded(part[key], terms, f"{place}.{key}")
            part[key] = _as_prose(pattern) if is_prose else pattern
        if isinstance(listed := part.get("exemptions"), list):
            part["exemptions"] = [
                _shared_exemption(each, f"{place}.exemptions") if isinstance(each, str) else each
                for each in listed
            ]
    return content


def _parts_of(part: Any, place: str) -> Iterator[tuple[dict[str, Any], str]]:
    """A row test, its signals, and the exemptions of either."""
    if not isinstance(part, dict):
        return
    yield part, place
    for key in ("signals", "exemptions"):
        for number, each in enumerate(part[key] if isinstance(part.get(key), list) else []):
            yield from _parts_of(each, f"{place}.{key}.{number}")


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
