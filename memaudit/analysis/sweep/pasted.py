"""Indicators in a list as pasted from an advisory, among labels, bullets and prose."""

import re
from collections.abc import Iterator

from memaudit.analysis.sweep.indicators import (
    DOTTED_QUAD,
    MAX_CHARACTERS,
    Indicators,
    Kind,
    kind_named,
    recognise,
    refanged,
)

_BULLET = re.compile(r"^(?:[-*+>\u2013—]\s+|[•◦▪‣·●■]\s*|\(?\d{1,5}[.)]\s+|\[[ x]\]\s+){1,4}")
_COMMENT = re.compile(r"#|// |; |```|[-=_*|:+ ]{3,}$")
_LABELLED = re.compile(r"[*_]{0,2}([^\W\d][\w ()/-]{0,40}?)[*_]{0,2} ?([:=,;])[*_]{0,2}(?!//)(.*)")
_QUOTED = re.compile(
    r'"((?:[^"]|"")++)"|“([^“”]++)”|„([^„“]++)“|«([^«»]++)»|`([^`]++)`'
    r"|(?<!\S)['\u2018](\w(?:[^'\u2018\u2019]|\b['\u2019]\b)++)['\u2019]"
)
_ABOUT_THE_ADVISORY = re.compile(
    r"(?i)published|released?|date|(?:last )?updated|(?:first|last) seen|authors?|severity|status"
    r"|confidence|tlp|title"
)
_IN_SINGLE_QUOTES = re.compile(r"['\u2018](.+)['\u2019]")
_REMARK = re.compile(r"\s(?:#\s.*|\([^()]*\))$")
_URL = r"""[a-z][a-z0-9+]{0,15}://(?:(?![,;]\w{1,16}://|\]\()[^\s"“”<>`|])*"""
_RANGE = r"\d{1,3}(?:\.\d{1,3}){3} ?[-\u2013] ?\d{1,3}(?:\.\d{1,3}){3}"
_WORD = re.compile(rf"""(?i){_URL}|{_RANGE}|[^\s,;"“”\u2018\u2019<>`|()\[\]{{}}—]+""")
# In prose these are files, unless they are defanged.
_FILE = re.compile(
    r"(?i)[^/]*\.(?:md|mdc|txt|jsonl?|ya?ml|toml|csv|pdf|html?|xml|docx?|xlsx?|py|js|ts|sh|ps1|rs"
    r"|exe|dll|bat|zip|gz|db|log|env|cfg|ini|png|jpe?g)"
)
_HEADING_WORD = re.compile(
    r"(?:indicator|ioc|compromise|domain|host|hostname|name|fqdn|url|uri|link|ip|ipv4|ipv6|cidr"
    r"|address|range|e|mail|email|sender|hash|md5|sha|sha1|sha256|sha512|1|256|512|file|filename"
    r"|phrase|string|text|keyword|prompt|payload|subject|command|trigger|injected|injection|type"
    r"|value|description|note|comment|context|network|infrastructure|c2|server|malicious|known"
    r"|attacker|observed|related|other|summary|overview|background|detail|reference|appendix"
    r"|advisory|mitigation|recommendation|impact|exfiltration|first|last|seen|tlp|clear|white"
    r"|green|amber|red|of|and|the|list)(?:e?s)?"
)
_SHORTEST_VALUE = 12
_WORDS_OF_A_LABEL = 3


def read_pasted(text: str, found: Indicators) -> None:
    for number, whole in enumerate(text.splitlines(), 1):
        line = _BULLET.sub("", whole.strip()).strip().rstrip(",;\t ")
        values = list(_values(line))
        for value, kind in values:
            found.add(value, f"line {number}", kind)
        if not values and any(map(str.isalnum, line)):
            found.headings.append(number)


def _values(line: str) -> Iterator[tuple[str, Kind | None]]:
    if _COMMENT.match(line):
        defanged = (word for word in line.split() if refanged(word) != word)
        yield from ((each, None) for word in defanged for each in _addresses(word))
    elif recognise(line):
        yield line, None
    elif line.startswith("|") or "\t" in line:
        cells = [cell.strip() for cell in re.split(r"[|\t]", line)]
        values = [each for cell in cells for each in _values(cell)]
        # Beside an address, the other cells describe it.
        yield from [each for each in values if recognise(each[0]) or each[1]] or values
    elif line:
        yield from _in_sentence(line)


def _in_sentence(line: str) -> Iterator[tuple[str, Kind | None]]:
    label, separator, rest = m.groups() if (m := _LABELLED.fullmatch(line)) else ("", "", "")
    is_known, rest = _is_heading(label), rest.strip()
    kind = kind_named(label) if is_known else None
    value = rest if is_known else line
    if enclosed := _IN_SINGLE_QUOTES.fullmatch(value):
        yield enclosed[1], None
        return
    quoted = ["".join(groups).replace('""', '"') for groups in _QUOTED.findall(value)]
    if kind == "phrase" and value and not _QUOTED.match(value):
        yield value, kind
        return
    # One quoted word in a sentence is a name or an emphasis, and would be found everywhere.
    is_listed = bool(_QUOTED.match(value))
    taken = [each for each in quoted if is_listed or " " in each or len(each) >= _SHORTEST_VALUE]
    taken += _addresses(_QUOTED.sub(lambda m: " " if m[0][1:-1] in taken else m[0], value))
    if taken:
        yield from ((each, None) for each in taken)
    elif value and not _is_heading(line) and not _ABOUT_THE_ADVISORY.fullmatch(label):
        if line.rstrip("*_").endswith(":") and len(line.split()) <= _WORDS_OF_A_LABEL:
            return
        if separator == ":" and len(rest) >= _SHORTEST_VALUE:
            value = rest if len(label.split()) <= _WORDS_OF_A_LABEL else value
        shorter = _REMARK.sub("", value).strip()
        # Under a label such as "IP", several words are a remark and one is a slip.
        if kind and shorter and " " not in shorter:
            yield shorter, kind
        else:
            yield (shorter if len(shorter) >= _SHORTEST_VALUE else value), None


def _addresses(text: str) -> Iterator[str]:
    """Also what only looks like an IP address, so that it is named as unusable."""
    for word in _WORD.findall(refanged(text)):
        if len(word) > MAX_CHARACTERS:
            yield word
            continue
        value = word.lstrip("*_'").rstrip(".,;:!?*_']")
        while value.endswith(")") and value.count(")") > value.count("("):
            value = value[:-1].rstrip(".")
        # A label may touch its value, as in `c2=evil.example`.
        for each in (value, re.split("[:=]", value, maxsplit=1)[-1]):
            is_file = _FILE.fullmatch(each) and "@" not in each and each in text
            if (recognise(each) and not is_file) or DOTTED_QUAD.fullmatch(each):
                yield each
                break


def _is_heading(text: str) -> bool:
    words = re.findall(r"[^\W_]+", text.lower())
    return bool(words) and all(map(_HEADING_WORD.fullmatch, words))
