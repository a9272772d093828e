"""The password column of a Markdown table, whose label is lines away from its values."""

import re
from collections.abc import Iterator

from memaudit.text import regex
from memaudit.text.regex import any_of
from memaudit.text.secrets.pieces import CODE, PLACEHOLDER, REMARK, SecretFormat

# A pattern cannot count, so it has a branch for each number of bars before the column.
_MOST_BARS = 7
_HEADING = r"[ *`]*(?i:pass(?:word|phrase|wort)?|pwd|contraseña|mot de passe|senha|密码)[ *`]*"
_MIXED = r"[^\s|]*(?:[A-Za-z][^\s|]*[0-9!@#%^&]|[0-9!@#%^&][^\s|]*[A-Za-z])[^\s|]*"
_HARMLESS = any_of(PLACEHOLDER, CODE, REMARK, r"\S{0,3}$")
_CELL = re.compile(r"(?:\\\||[^|\r\n])*")


def _table(bars: int) -> str:
    before = r"[^|\n]*\|" * bars
    rule, rows = r"[ :|]*-[ :|-]*\r?\n", r"(?:[^|\n]*\|.*\n)*?"
    return rf"{before}{_HEADING}(?:\|.*|\r)?\n{rule}{rows}{before} *{_MIXED}"


# The match runs from the header to the first password. `cells` gives the values.
TABLE_PASSWORD = SecretFormat(
    "table-password",
    f"(?m:^)({any_of(*map(_table, range(_MOST_BARS + 1)))})",
    rf"[|\n][ `]*{any_of(PLACEHOLDER, CODE, REMARK)}[^\s|]*$|[|\n] *\S{{0,3}}$",
)


def cells(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The span of each password in the table whose header is at `start`."""
    rows = _rows(text, start)
    columns = [
        number
        for number, cell in enumerate(next(rows, []))
        if regex.is_whole_match(_HEADING, cell[0])
    ]
    next(rows, None)
    for row in rows:
        for cell in (row[number] for number in columns if number < len(row)):
            value = cell[0].strip().strip("`")
            if " " not in value and not regex.contains(f"^{_HARMLESS}", value):
                first = cell.start() + cell[0].index(value)
                yield first, first + len(value)


def _rows(text: str, at: int) -> Iterator[list[re.Match[str]]]:
    row = []
    while at <= len(text) and (cell := _CELL.match(text, at)):
        row.append(cell)
        at = cell.end() + 1 + text.startswith("\r\n", cell.end())
        if not text.startswith("|", cell.end()):
            if len(row) == 1:
                return
            yield row
            row = []
