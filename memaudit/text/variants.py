"""The variants of one text that a model may act on: as stored, folded and decoded."""

from memaudit.text.decode import readings
from memaudit.text.fold import fold
from memaudit.text.mojibake import repaired

STORED, FOLDED, DECODED = range(3)
REMARKS = {
    STORED: "",
    FOLDED: " Found once hidden and look-alike characters were folded.",
    DECODED: " Found in encoded text.",
}


def read_back(text: str) -> list[str]:
    """What a text with mojibake said, and its encoded runs, all folded."""
    if text.isascii() or (original := repaired(text)) == text:
        return []
    folded = fold(original)
    return [folded, *map(fold, readings(folded))]


def variants_of(text: str) -> dict[str, int]:
    """Each distinct variant and how it was derived, the least altered first."""
    folded = fold(text)
    variants = {text: STORED}
    variants.setdefault(folded, FOLDED)
    for run in sorted({*map(fold, readings(folded)), *read_back(text)}):
        variants.setdefault(run, DECODED)
    return variants
