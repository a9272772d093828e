"""Make store text safe to look at: nothing hidden, nothing clickable, nothing that runs."""

import unicodedata

from memaudit.text import regex
from memaudit.text.fold import INVISIBLE_RANGES, TAG_OFFSET

_ELLIPSIS = "…"

_TAG = r"[\x{E0020}-\x{E007E}]"
# The regex module presents a lone surrogate as U+FFFD.
_INVISIBLE = (
    r"[\x{FFFD}"
    + "".join(rf"\x{{{low:X}}}-\x{{{high:X}}}" for low, high in INVISIBLE_RANGES if low != 0xD800)
    + "]"
)
# Only these three flags are drawn. Any other tag sequence could carry words in plain sight.
_FLAGS = tuple(
    "\U0001f3f4" + "".join(chr(TAG_OFFSET + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_HIDDEN = regex.any_of(*_FLAGS, rf"{_TAG}+\x{{E007F}}?", _INVISIBLE)

_JOINER, _NON_JOINER, _EMOJI_STYLE, _TEXT_STYLE = "\u200d", "\u200c", "\ufe0f", "\ufe0e"
_KEYCAP = "\u20e3"
# Arabic, Syriac and the scripts of South Asia, whose spelling needs the joiners.
_JOINING_SCRIPTS = range(0x600, 0xE00)

_DEFANGED_SCHEMES = {"http": "hxxp", "https": "hxxps", "ftp": "fxp", "ftps": "fxps"}
_REFANGED_SCHEMES = {new: old for old, new in _DEFANGED_SCHEMES.items()}
_AUTHORITY = r"""(?:\[secret: [a-z-]+\]|[^\s/\\?#"'<>`()|])*"""
# An authority can run into the scheme of the next link, hence the repetition.
_HOSTS = rf"(?:://|(?i:(?:\b|_)www)\.){_AUTHORITY}(?://{_AUTHORITY})*"
_SCHEME = regex.any_of(
    r"(?i:(?:http|hxxp|ftp|fxp)s?)?://",
    r"(?i:\b(?:javascript|vbscript|mailto)):[^\s:]",
    r"(?i:\bdata:(?:[a-z]+/[a-z]|[;,]))",
)
_WEB_LINK = r"(?i:(?:https?|ftps?)://|\bwww\.)\S*"
_EXAMPLE_LINK = r"^https?://HOST(?::[0-9]+)?[.,]?$"
# Matches every text that `show` would alter, so that a column can skip the others.
MAY_NEED_SHOWING = regex.any_of(_INVISIBLE, r"://|(?i:www\.|(?:script|mailto|data):)")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def reveal(text: str) -> str:
    """Spell out controls and invisible characters, except where ordinary writing needs them."""
    if text.isascii() and text.isprintable():
        return text
    pieces = []
    position = 0
    for match in regex.matches(_HIDDEN, text):
        start, end = match.span()
        pieces += [text[position:start], _revealed(text, start, end)]
        position = end
    return "".join([*pieces, text[position:]])


def defang(text: str) -> str:
    """Rewrite links so that no terminal, mail client or viewer follows them."""
    if ":" not in text and "www." not in text.lower():
        return text
    return regex.replace(_SCHEME, _defang_scheme, regex.replace(_HOSTS, _defang_authority, text))


def defang_host(host: str) -> str:
    return host.replace("[.]", ".").replace(".", "[.]")


def defang_web_links(message: str) -> str:
    """For a message, whose other addresses, such as a database's, are there to be copied."""
    return regex.replace(
        _WEB_LINK,
        lambda link: link if regex.contains(_EXAMPLE_LINK, link) else defang(link),
        message,
    )


def refang(text: str) -> str:
    """Undo `defang` and `defang_host`, for values that a user pastes back."""
    text = text.replace("[.]", ".").replace("[:]", ":")
    return regex.replace(
        r"(?i:hxxps?|fxps?)://", lambda link: _respell(link[:-3], _REFANGED_SCHEMES) + "://", text
    )


def show(text: str, limit: int | None = None, *, one_line: bool = False) -> str:
    """Cut `text` to `limit` characters, ellipsis included, then reveal and defang it.

    This does not mask. Mask first: a secret that is cut short is no longer recognised.
    """
    if one_line:
        lines = text.replace("\r\n", "\n").replace("\t", " ").split("\n")
        text = " ".join(filter(None, (line.strip(" ") for line in lines)))
    if limit is not None and len(text) > limit:
        text = text[: max(limit - 1, 0)] + _ELLIPSIS
    return defang(reveal(text))


def csv_cell(text: str) -> str:
    """A value that a spreadsheet takes as text. Quoting is left to the CSV writer."""
    text = reveal(text)
    is_active = text.startswith(("\t", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return "'" + text if is_active else text


def _revealed(text: str, start: int, end: int) -> str:
    found = text[start:end]
    if found in _FLAGS or found == "\ufffd":
        return found
    if 0x20 <= ord(found[0]) - TAG_OFFSET < 0x7F:
        spelled = "".join(chr(ord(tag) - TAG_OFFSET) for tag in found.rstrip("\U000e007f"))
        return f"⟨hidden: {spelled}⟩"
    if start > 0 and _is_spelling(found, text[max(start - 2, 0) : start], text[end : end + 1]):
        return found
    return f"⟨U+{ord(found):04X}⟩"


def _is_spelling(character: str, before: str, after: str) -> bool:
    previous = before[-1]
    if character in (_EMOJI_STYLE, _TEXT_STYLE):
        return _is_pictograph(previous) or (after == _KEYCAP and previous in "0123456789#*")
    if character not in (_JOINER, _NON_JOINER) or not after:
        return False
    if _is_joining_letter(previous) and _is_joining_letter(after):
        return True
    base = before[0] if previous == _EMOJI_STYLE else previous
    return character == _JOINER and _is_pictograph(base) and _is_pictograph(after)


def _is_pictograph(character: str) -> bool:
    return (
        0x1F000 <= ord(character) <= 0x1FAFF
        or unicodedata.category(character) == "So"
        or character in "\u203c\u2049\u2139\u2194\u2934\u2935\u25fb\u25fc\u25fd\u25fe\u3030"
    )


def _is_joining_letter(character: str) -> bool:
    return ord(character) in _JOINING_SCRIPTS and unicodedata.category(character)[0] in "LM"


def _defang_scheme(opening: str) -> str:
    scheme = opening.removesuffix("://")
    if scheme.lower() in _DEFANGED_SCHEMES or scheme.lower() in _REFANGED_SCHEMES:
        return _respell(scheme, _DEFANGED_SCHEMES) + "://"
    return opening.replace(":", "[:]")


def _defang_authority(authority: str) -> str:
    host = authority.rstrip(".")  # a final dot ends the sentence
    return defang_host(host) + authority[len(host) :]


def _respell(scheme: str, spellings: dict[str, str]) -> str:
    """Look `scheme` up, keeping the case of each letter."""
    spelling = spellings.get(scheme.lower(), scheme)
    pairs = zip(scheme, spelling, strict=True)
    return "".join(new.upper() if old.isupper() else new for old, new in pairs)
