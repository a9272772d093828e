"""What an indicator is, and how a value is recognised as one."""

import ipaddress
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from memaudit.errors import MemauditError
from memaudit.text.display import refang
from memaudit.text.fold import INVISIBLE_RANGES, fold
from memaudit.text.mask import MASK_PREFIX

Kind = Literal["host", "url", "ip", "email", "hash", "phrase"]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

MAX_INDICATORS = 100_000
MAX_CHARACTERS = 2_048
_SHORTEST_PHRASE = 4

_INVISIBLE = re.compile(
    "[" + "".join(f"{chr(max(a, 0x7F))}-{chr(b)}" for a, b in INVISIBLE_RANGES if b >= 0x7F) + "]"
)
# Written so that Polars reads them as Python does.
DEFANGED = {
    r"(?i) ?[\[({] ?(?:\.|dot) ?[\])}] ?": ".",
    r"(?i) ?[\[({] ?(?:@|at) ?[\])}] ?": "@",
    r"[\[({]://[\])}]|[\[({]:[\])}]//|:[\[({]//[\])}]": "://",
    r"\[:\]": ":",
    r"\[/\]": "/",
    r"(?i)\bh(?:xx|\*\*|__|\[tt\]|\[t\]t)ps:(?://|\\\\)": "https://",
    r"(?i)\bh(?:xx|\*\*|__|\[tt\]|\[t\]t)p(?:\[s\]|\(s\))?:(?://|\\\\)": "http://",
}
_MAY_BE_DEFANGED = re.compile(r"[\[({]|:[/\\]|\\\.")
_SPELLED_OUT = re.compile(r"(?i)[\w.-]+(?: at [\w.-]+)?(?: (?:dot|\.) [\w-]+)+")
_HOST = r"(?:[^\W_][\w-]{0,62}\.){1,20}(?:[^\W\d_]{2,24}|xn--[a-z0-9-]{2,59})"
_SHAPES: dict[Kind, re.Pattern[str]] = {
    "hash": re.compile(r"(?i)[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128}"),
    "email": re.compile(rf"(?i)[\w.%+'-]{{1,64}}@{_HOST}"),
    "host": re.compile(rf"(?i){_HOST}"),
    "url": re.compile(
        rf"(?i)[a-z][a-z0-9+.-]{{0,15}}://[\w\[]\S*|(?:{_HOST}|\d+(?:\.\d+){{3}})(?::\d+)?/\S*"
    ),
}
# Around a value: a wildcard or a scheme before it, and a port or the root's dot after it.
_TRIMMINGS = re.compile(r"(?i)^(?:\*?\.|@|mailto:|sha-?\d+[:=]|md5[:=])|(?:\.|:\d{1,5})$")
DOTTED_QUAD = re.compile(r"\d+(?:\.[\dx*]+){3}(?:[/-][\d.]+)?")
_NAMES: dict[Kind, re.Pattern[str]] = {
    "hash": re.compile(r"hash|\b(?:md5|sha ?(?:1|256|512))\b"),
    "email": re.compile(r"\be ?mail(?!.*(?:subject|body))|sender"),
    "url": re.compile(r"\b(?:url|link)s?\b"),
    "host": re.compile(r"domain|\bhost|fqdn"),
    "ip": re.compile(r"\bip(?:s|v4|v6)?\b|cidr"),
    "phrase": re.compile(r"phrase|string|text|keyword|prompt|subject|file ?name|command"),
}
_NOUNS = {"hash": "MD5 or SHA hash", "email": "e-mail address", "url": "URL", "ip": "IP address"}


class Indicator(NamedTuple):
    value: str
    kind: Kind


class Unused(NamedTuple):
    """`is_gap` unless a sweep without it is as complete, as with a condition beside another."""

    where: str
    text: str
    reason: str
    is_gap: bool = True


class Indicators:
    """Those of one file, each once, and all of the file that is not searched for."""

    def __init__(self) -> None:
        self._usable: dict[tuple[str, Kind], Indicator] = {}
        self.unused: list[Unused] = []
        self.headings: list[int] = []

    @property
    def usable(self) -> list[Indicator]:
        return list(self._usable.values())

    def add(self, text: str, where: str, declared: Kind | None = None) -> bool:
        """Take a whole value, and say if it can be used. With no kind, it may be a phrase."""
        found = None if declared == "phrase" else recognise(text)
        if reason := _fault(text, found, declared):
            self.unused.append(Unused(where, text, reason))
            return False
        found = found or Indicator(" ".join(text.split()), "phrase")
        self._usable.setdefault((found.value.lower(), found.kind), found)
        if len(self._usable) > MAX_INDICATORS:
            raise MemauditError(f"There are over {MAX_INDICATORS:,} indicators. Split the file.")
        return True


def kind_named(label: str) -> Kind | None:
    """The kind that a label, a column or a STIX path stands for."""
    words = re.sub(r"[\W_]+", " ", label.lower())
    return next((kind for kind, name in _NAMES.items() if name.search(words)), None)


def refanged(text: str) -> str:
    """Also without the invisible characters that web pages put in to break a link."""
    text = text if text.isascii() else _INVISIBLE.sub("", text)
    if _SPELLED_OUT.fullmatch(text[:MAX_CHARACTERS]):
        return re.sub(r"(?i) at ", "@", re.sub(r"(?i) (?:dot|\.) ", ".", text))
    if not _MAY_BE_DEFANGED.search(text):
        return text
    for pattern, plain in DEFANGED.items():
        text = re.sub(pattern, plain, text)
    return refang(re.sub(r"(?<=\w)(?:\\\.|\[\.|\.\])(?=\w)", ".", text))


def recognise(text: str) -> Indicator | None:
    """The host, URL, address or hash that is all of `text`."""
    if len(text) > MAX_CHARACTERS:
        return None
    whole = refanged(text.strip())
    for value in dict.fromkeys((whole, _TRIMMINGS.sub("", whole))):
        if networks(value):
            return Indicator(value, "ip")
        for kind, shape in _SHAPES.items():
            if shape.fullmatch(value) and not DOTTED_QUAD.fullmatch(value):
                return Indicator(value if kind == "url" else value.lower(), kind)
    return None


def networks(value: str) -> list[Network]:
    """Of an address, a CIDR block or a range `first-last`. None for any other text."""
    if not re.fullmatch(r"(?i)[0-9a-f.:/ \u2013-]{7,90}", value) or not re.search(r"\d", value):
        return []
    # Advisories pad with zeros, which Python refuses.
    value = re.sub(r"\b0+(?=\d+\.)|(?<=\.)0+(?=\d)", "", value)
    with suppress(ValueError, TypeError):
        first, *last = (each.strip() for each in re.split("[\u2013-]", value, maxsplit=1))
        if not last:
            return [ipaddress.ip_network(first, strict=False)]
        end = f"{first.rpartition('.')[0]}.{last[0]}" if last[0].isdigit() else last[0]
        return list(ipaddress.summarize_address_range(*map(ipaddress.ip_address, (first, end))))
    return []


def _fault(text: str, found: Indicator | None, declared: Kind | None) -> str | None:
    if len(text) > MAX_CHARACTERS:
        return f"it has over {MAX_CHARACTERS:,} characters"
    if MASK_PREFIX in text:
        return "a secret in it was masked"
    if "\ufffd" in text:
        return "some of its bytes are not text"
    if found:
        return None
    if declared not in (None, "phrase"):
        return f"it is no {_NOUNS.get(str(declared), declared)}"
    if declared is None and DOTTED_QUAD.fullmatch(refanged(text)):
        return "it is no IP address"
    if declared is None and " " not in text and refanged(text) != text:
        return "it is defanged, but no host, URL or address"
    visible = fold(text).strip()
    # Two characters can be a word in Chinese or Japanese.
    if len(visible.encode()) < _SHORTEST_PHRASE or not any(map(str.isalnum, visible)):
        return "it is too short to mean anything"
    return None
