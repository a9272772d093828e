"""The ways in which a model might read one text. `readings` does the same for a column."""

from memaudit.text.decode import decoded
from memaudit.text.fold import fold

STORED, FOLDED, DECODED = range(3)
REMARKS = {
    STORED: "",
    FOLDED: " Found once hidden and look-alike characters were folded.",
    DECODED: " Found in encoded text.",
}


def readings_of(text: str) -> dict[str, int]:
    """Each distinct reading and how it was reached, the plainest first."""
    folded = fold(text)
    readings = {text: STORED}
    readings.setdefault(folded, FOLDED)
    for run in sorted({fold(run.text) for run in decoded(folded)}):
        readings.setdefault(run, DECODED)
    return readings
