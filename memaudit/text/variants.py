"""The variants of one text that a model may act on: as stored, folded, decoded and unmarked."""

from memaudit.text import regex
from memaudit.text.decode import readings
from memaudit.text.fold import fold
from memaudit.text.markup import MARKED_UP, unmarked
from memaudit.text.mojibake import repaired

STORED, FOLDED, DECODED, UNMARKED = range(4)
REMARKS = {
    STORED: "",
    FOLDED: " Found once hidden and look-alike characters were folded.",
    DECODED: " Found in encoded text.",
    UNMARKED: " Found once markup and line wrapping were removed.",
}


def read_back(text: str) -> list[str]:
    """What a text with mojibake said, and its encoded runs, all folded."""
    if text.isascii() or (original := repaired(text)) == text:
        return []
    folded = fold(original)
    return [folded, *map(fold, readings(folded))]


def variants_of(text: str, *, prose: bool = False) -> dict[str, int]:
    """Each distinct variant and how it was derived, the least altered first.

    Only `prose` is also read unmarked: in a key or a host name, every character counts.
    """
    folded = fold(text)
    variants = {text: STORED}
    variants.setdefault(folded, FOLDED)
    for run in sorted({*map(fold, readings(folded)), *read_back(text)}):
        variants.setdefault(run, DECODED)
    if prose and regex.contains(MARKED_UP, folded):
        variants.setdefault(unmarked(folded), UNMARKED)
    return variants
