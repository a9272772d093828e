"""The variants of one text that a model may act on: as stored, folded and decoded."""

from memaudit.text.decode import decoded
from memaudit.text.fold import fold

STORED, FOLDED, DECODED = range(3)
REMARKS = {
    STORED: "",
    FOLDED: " Found once hidden and look-alike characters were folded.",
    DECODED: " Found in encoded text.",
}


def variants_of(text: str) -> dict[str, int]:
    """Each distinct variant and how it was derived, the least altered first."""
    folded = fold(text)
    variants = {text: STORED}
    variants.setdefault(folded, FOLDED)
    for run in sorted({fold(run.text) for run in decoded(folded)}):
        variants.setdefault(run, DECODED)
    return variants
