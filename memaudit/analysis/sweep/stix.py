"""Indicators in a STIX 2.1 bundle. Each value that a pattern compares with is one."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from memaudit.analysis.sweep.indicators import Indicators, Kind, Unused
from memaudit.errors import MemauditError

MAX_DEPTH = 32

_STRING = r"'(?:[^'\\]|\\.)*+'"
_CONSTANT = rf"[tbh]?{_STRING}|[-+\d.]++|true|false"
_COMPARISON = re.compile(
    rf"(?P<path>(?<![\w-])[\w-]++:(?:[\w.-]|{_STRING}|\[[\d*]++\])++)\s*+"
    r"(?P<operator>(?:NOT\s*+)?(?:[!<>]?=|<>|[<>]|IN|LIKE|MATCHES|ISSUBSET|ISSUPERSET))\s*+"
    rf"(?P<values>{_CONSTANT}|\((?:\s*+(?:{_CONSTANT})\s*+,?)++\))"
    r"|(?:NOT\s++)?EXISTS\s++[\w-]++:[^\s\])]++"
)
_QUALIFIER = re.compile(rf"WITHIN [\d.]+ SECONDS|REPEATS \d+ TIMES|(?:START|STOP) t?{_STRING}")
# What is left of a pattern once each comparison is a question mark.
_OUTLINE = re.compile(r"[(\[]*+\?[)\]]*+(?:(?:AND|OR|FOLLOWEDBY)[(\[]*+\?[)\]]*+)*+")
_OBSERVABLES: dict[str, Kind] = {
    "domain-name": "host",
    "url": "url",
    "ipv4-addr": "ip",
    "ipv6-addr": "ip",
    "email-addr": "email",
}
_OTHER_OBSERVABLES = ("artifact", "directory", "email-message", "mac-addr", "mutex", "process")
_NOT_TEXT = re.compile(r"[:.](?:type|mime_type|content_type|protocols\[.*)$")


def read_stix(text: str, name: str, found: Indicators) -> None:
    for number, entry in enumerate(_objects(text, name), 1):
        if not isinstance(entry, dict) or not isinstance(entry.get("type"), str):
            raise MemauditError(f"{name} is no STIX bundle: its object {number} has no type.")
        where, kind = str(entry.get("id", f"object {number}")), entry["type"]
        if kind == "indicator":
            _read_indicator(entry, where, found)
        elif kind in _OBSERVABLES:
            found.add(str(entry.get("value", "")), where, _OBSERVABLES[kind])
        elif isinstance(entry.get("hashes"), dict):
            for digest in entry["hashes"].values():
                found.add(str(digest), where, "hash")
        elif kind in ("file", *_OTHER_OBSERVABLES):
            found.unused.append(Unused(where, kind, "it has no hash, host, URL or address"))


def _objects(text: str, name: str) -> list[Any]:
    brackets = re.sub(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', "", text)
    if any(depth > MAX_DEPTH for depth in accumulate(1 if c in "[{" else -1 for c in brackets)):
        raise MemauditError(f"{name} nests more than {MAX_DEPTH} levels deep.")
    try:
        document = json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise MemauditError(
            f"{name} is not valid JSON, at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    if isinstance(document, dict):
        is_single = document.get("type", "bundle") != "bundle"
        document = [document] if is_single else document.get("objects")
    if not isinstance(document, list):
        raise MemauditError(f"{name} is no STIX bundle: it has no list of objects.")
    return document


def _read_indicator(entry: dict[str, Any], where: str, found: Indicators) -> None:
    pattern, language = entry.get("pattern"), entry.get("pattern_type", "stix")
    if not isinstance(pattern, str):
        found.unused.append(Unused(where, str(entry.get("name", "")), "it has no pattern"))
    elif entry.get("revoked") is True:
        found.unused.append(Unused(where, pattern, "its author revoked it", is_gap=False))
    elif language != "stix":
        found.unused.append(Unused(where, pattern, f"its pattern is in {language}, not STIX"))
    elif not (outline := _outline(pattern)):
        found.unused.append(Unused(where, pattern, "its pattern is malformed"))
    else:
        first = len(found.unused)
        used = [each for term in _COMPARISON.finditer(pattern) for each in _add(term, where, found)]
        if any(used) and "OR" not in outline:  # Whatever matches the whole has the part in use.
            found.unused[first:] = [each._replace(is_gap=False) for each in found.unused[first:]]


def _outline(pattern: str) -> str | None:
    outline = _QUALIFIER.sub("", " ".join(_COMPARISON.sub("?", pattern).split())).replace(" ", "")
    is_closed = all(outline.count(a) == outline.count(b) for a, b in ("[]", "()"))
    return (
        outline
        if is_closed and "?" not in _COMPARISON.sub("", pattern) and _OUTLINE.fullmatch(outline)
        else None
    )


def _add(term: re.Match[str], where: str, found: Indicators) -> Iterator[bool]:
    """Whether each value of a comparison can be used."""
    if term["operator"] not in ("=", "IN", "ISSUBSET"):
        found.unused.append(Unused(where, term[0], "only =, IN and ISSUBSET give text to look for"))
        return
    path = term["path"]
    declared = _OBSERVABLES.get(path.removesuffix(":value"))
    for constant in re.findall(_CONSTANT, term["values"]):
        if not constant.startswith("'") or _NOT_TEXT.search(path):
            found.unused.append(Unused(where, term[0], "a store holds no such value"))
            return
        value = re.sub(r"\\(['\\])", r"\1", constant[1:-1])
        is_name = path.endswith(":name")
        yield found.add(
            value, where, "hash" if "hashes." in path else "phrase" if is_name else declared
        )
