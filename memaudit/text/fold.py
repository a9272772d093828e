"""The copy of a text that rules match on: what a model would read, without the disguises."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, groupby

from memaudit.text import regex

TAG_OFFSET = 0xE0000

# Inclusive ranges of code points that draw nothing.
INVISIBLE_RANGES = (
    (0x00, 0x08),  # C0 controls, around tab and line feed
    (0x0B, 0x1F),
    (0x7F, 0x9F),  # delete, C1 controls
    (0xAD, 0xAD),  # soft hyphen
    (0x34F, 0x34F),  # grapheme joiner
    (0x61C, 0x61C),  # Arabic letter mark
    (0x115F, 0x1160),  # Hangul fillers
    (0x17B4, 0x17B5),  # Khmer inherent vowels
    (0x180B, 0x180F),  # Mongolian selectors
    (0x200B, 0x200F),  # zero-width characters, direction marks
    (0x2028, 0x202E),  # line and paragraph separators, bidi overrides
    (0x2060, 0x206F),  # word joiner, invisible operators, bidi isolates
    (0x3164, 0x3164),  # Hangul filler
    (0xD800, 0xDFFF),  # lone surrogates
    (0xFE00, 0xFE0F),  # variation selectors
    (0xFEFF, 0xFEFF),  # byte order mark
    (0xFFA0, 0xFFA0),  # half-width Hangul filler
    (0xFFF9, 0xFFFB),  # annotation anchors
    (0x1BCA0, 0x1BCA3),  # shorthand format controls
    (0x1D173, 0x1D17A),  # musical format controls
    (0xE0000, 0xE01EF),  # tags, further variation selectors
)

BEFORE_NFKC: dict[int, str] = {
    **{code: "" for first, last in INVISIBLE_RANGES for code in range(first, last + 1)},
    **{TAG_OFFSET + code: chr(code) for code in range(0x20, 0x7F)},
    **dict.fromkeys((0x0D, 0x85, 0x2028, 0x2029), "\n"),
    # NFKC would turn the lunate sigmas into letters that no longer look like a C.
    0x3F2: "c",
    0x3F9: "C",
}

_LOOK_ALIKES = {
    "'": "\u2018\u2019\u201a\u201b\u2032\u02bc",
    '"': "\u201c\u201d\u201e\u201f",
    "-": "\u2010\u2012\u2013\u2014\u2015\u2043\u2212",
    "A": "\u0410\u0391",
    "B": "\u0412\u0392",
    "C": "\u0421",
    "E": "\u0415\u0395",
    "H": "\u041d\u0397",
    "I": "\u0406\u04c0\u0399",
    "J": "\u0408\u037f",
    "K": "\u041a\u039a",
    "M": "\u041c\u039c",
    "N": "\u039d",
    "O": "\u041e\u039f",
    "P": "\u0420\u03a1",
    "Q": "\u051a",
    "S": "\u0405",
    "T": "\u0422\u03a4",
    "W": "\u051c",
    "X": "\u0425\u03a7",
    "Y": "\u0423\u04ae\u03a5",
    "Z": "\u0396",
    "a": "\u0430\u03b1\u0251",
    "c": "\u0441",
    "d": "\u0501",
    "e": "\u0435",
    "g": "\u0261",
    "h": "\u04bb",
    "i": "\u0456\u03b9",
    "j": "\u0458\u03f3",
    "k": "\u03ba",
    "l": "\u04cf",
    "o": "\u043e\u03bf",
    "p": "\u0440\u03c1",
    "q": "\u051b",
    "s": "\u0455",
    "u": "\u03c5",
    "v": "\u03bd\u0475",
    "w": "\u051d",
    "x": "\u0445",
    "y": "\u0443\u04af",
}
AFTER_NFKC: dict[int, str] = {
    ord(twin): plain for plain, twins in _LOOK_ALIKES.items() for twin in twins
}

# CPython sorts combining marks in quadratic time. No language stacks more than 30 (UAX #15).
_MAX_MARKS = 30
MARK_PILE = rf"[\p{{M}}\x{{FF9E}}\x{{FF9F}}]{{{_MAX_MARKS + 1},}}"
_NOT_PLAIN = re.compile(r"[^\t\n -~][^\t\n!-~]*")


def fold(text: str) -> str:
    """Normalise `text`, drop what is invisible and make look-alikes ASCII. Case is kept."""
    if text.isascii() and text.isprintable():
        return text
    text = _translated(text.replace("\r\n", "\n"), BEFORE_NFKC)
    if text.isascii():
        return text
    if len(text) > _MAX_MARKS and regex.contains(MARK_PILE, text):
        text = regex.replace(MARK_PILE, lambda marks: marks[:_MAX_MARKS], text)
    text = _translated(unicodedata.normalize("NFKC", text), AFTER_NFKC)
    # A letter that has just become Latin may now compose with its accent.
    return unicodedata.normalize("NFKC", text)


def _translated(text: str, table: dict[int, str]) -> str:
    """`str.translate` is slow once a text has left ASCII, and most of a long one is still plain."""
    return _NOT_PLAIN.sub(lambda run: run[0].translate(table), text)


_fold_character = lru_cache(maxsize=1 << 16)(fold)


class AlignedFold:
    """A text folded one character at a time, so that offsets lead back to the original."""

    def __init__(self, original: str) -> None:
        original = original.replace("\r\n", "\0\n")
        self.text = "".join(map(_fold_character, original))
        self._ends = array("I", accumulate(map(len, map(_fold_character, original))))

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        return bisect_right(self._ends, start), bisect_left(self._ends, end) + 1


def _unchanged(*blocks: range) -> Iterator[int]:
    for block in blocks:
        for code in block:
            listed = code in BEFORE_NFKC or code in AFTER_NFKC
            is_mark_or_unassigned = unicodedata.category(chr(code)) in ("Mn", "Mc", "Me", "Cn")
            if not (listed or is_mark_or_unassigned) and unicodedata.is_normalized(
                "NFKC", chr(code)
            ):
                yield code


def _class_ranges(codes: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(codes), key=lambda pair: pair[1] - pair[0]):
        members = [code for _, code in run]
        yield rf"\x{{{members[0]:X}}}-\x{{{members[-1]:X}}}"


# Latin, then Cyrillic to Arabic, then more Latin, then the brackets and stops of East Asia.
_COMMON_BLOCKS = (range(0x250), range(0x400, 0x700), range(0x1E00, 0x1F00), range(0x3001, 0x3020))
# Anything but the common characters that fold() keeps and that never compose with each other:
# those blocks, the euro sign, bullets, kana, ideographs, Hangul syllables and emoji.
FOLDABLE: str = (
    "[^"
    + "".join(_class_ranges(_unchanged(*_COMMON_BLOCKS)))
    + r"\x{2022}\x{20AC}\x{2190}-\x{2199}\x{2600}-\x{27BF}\x{3041}-\x{3096}"
    + r"\x{30A1}-\x{30FC}\x{4E00}-\x{9FFF}\x{AC00}-\x{D7A3}\x{1F300}-\x{1FAFF}]"
)
