"""How applications spell nulls, booleans and JSON paths. The patterns suit both `re` and Polars."""

import re

# Nulls, and the starts of the sentinel times that stand for "never" or "not yet".
NULL_WORDS = ("null", "none", "nan", "nat", "n/a", "-", "\\n", "-1", "infinity", "-infinity")
NEVER = ("0000-00-00", "0001-01-01", "1970-01-01", "9999-12-30", "9999-12-31", "10000-01-01")
NEVER_IN_SECONDS = ("2534022144", "2534023007")
FALSE_WORDS = ("f", "false", "n", "no")
# Outside these years, a date is no time at which anything happened.
FIRST_YEAR, LAST_YEAR = 1971, 8999

_NO_TIME = "|".join(
    ["", r"0(?:\.0+)?", *map(re.escape, NULL_WORDS), *(f"{s}.*" for s in NEVER + NEVER_IN_SECONDS)]
)
_FALSE = "|".join([r"\x00", *FALSE_WORDS])
# Some applications keep the time of deletion in the flag.
_TRUE = r"1(?:\.0)?|\x01|t|true|y|yes|1[0-9]{9,}|20\d\d-\d\d-\d\d.*"

REVOKED_STATES = ("deleted", "revoked", "removed")

NO_TIME = rf"(?i)^\s*(?:{_NO_TIME})\s*$"
# The two sides of a soft-delete flag. A value may match neither; if it matches both, it is unset.
UNSET = rf"(?i)^\s*(?:{_NO_TIME}|{_FALSE})\s*$"
SET = rf"(?i)^\s*(?:{_TRUE}|{'|'.join(REVOKED_STATES)})\s*$"

_STEP = re.compile(r'\."([^"]+)"|\.([^.\[]+)|\[(-?\d+)\]')


def path_steps(path: str) -> list[str | int]:
    """The keys and indexes of a JSON path: `$.a."b c"[0]` has `a`, `b c` and 0."""
    return [quoted or bare or int(index) for quoted, bare, index in _STEP.findall(path)]
