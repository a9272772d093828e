"""Sniffs a delimited file's dialect and header row, or finds that it is no table."""

import mmap
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES

QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
# With one column there is no delimiter: a comma is part of the text.
NO_DELIMITER = b"\x1f"
# The column of a list that has no header.
UNNAMED = "(unnamed)"

_DELIMITERS = (b",", b"\t", b";", b"|")
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".psv")
PROSE_ENDINGS = (".md", ".markdown", ".mdc", ".rst")
_SAMPLE_ROWS, _TITLE_ROWS = 200, 30
_TEXT_NAME = re.compile(rb"(?i)(?:memory[ _-]?)?(?:text|content|memory|note|fact|body|value)")
_USUAL_NAME = re.compile(_TEXT_NAME.pattern + rb"|(?:\w+[ _-]|memory|user)?id|created[ _-]?at")
_NOT_A_NAME = re.compile(rb"[\0-\x08]|[.!]$|^[-+\d.,:/ TZ]+$|://|(?:\S+ +){7}|^[-*>#]+ |.{129}")
_VALUE = re.compile(rb"^\d{4}-\d\d-\d\d[T ]\d\d:|^\d{10,}$|^[0-9a-f]{8}-[0-9a-f]{4}-")
_SEPARATOR_LINE = re.compile(rb'(?i)"?sep=([^\r\n\0"\x80-\xff])"?[,;\t]*(?:\r*\n|\r)')
_MARKDOWN_RULE = re.compile(rb"(?m)^\|? *:?-{3,}:? *\|")


class Row(NamedTuple):
    start: int
    end: int
    cells: list[bytes]


@dataclass(frozen=True)
class Dialect:
    """`is_padded`: spaces follow each delimiter, and are no part of the values."""

    delimiter: bytes
    newline: bytes
    is_padded: bool = False

    @property
    def line_end(self) -> bytes:
        return rb"\r*+\n" if self.newline == b"\n" else rb"\r\n?+"

    def row(self, data: bytes | mmap.mmap, start: int) -> Row | None:
        """The record at `start`, unless a quote is left open or it is too large."""
        limit = min(len(data), start + MAX_RECORD_BYTES + 2)
        cells, at = [], start
        while found := self._cell.match(data, at, limit):
            if found["doubled"] is not None:
                cells.append(found["doubled"][1:-1].replace(b'""', b'"'))
            elif found["escaped"] is not None:
                cells.append(re.sub(rb'\\(["\\])', rb"\1", found["escaped"]))
            else:
                cells.append(found["bare"].strip(b" ") if self.is_padded else found["bare"])
            at = found.end()
            if found["more"] is None:
                return Row(start, at, cells) if at < limit or at == len(data) else None
        return None

    def next_line(self, data: bytes | mmap.mmap, start: int) -> int:
        return data.find(self.newline, start) + 1 or len(data)

    @cached_property
    def _cell(self) -> re.Pattern[bytes]:
        delimiter = re.escape(self.delimiter)
        lone_returns = rb"|\r++(?!\n)" if self.newline == b"\n" else b""
        plain = rb'(?:[^"%b\r\n]++%b)' % (delimiter, lone_returns)
        return re.compile(
            (rb" *+" if self.is_padded else b"")
            + rb'(?:(?P<doubled>%b) *+|"(?P<escaped>(?:[^"\\\r\n]++|\\.)*+)"' % QUOTED
            # Unquoted text may begin with a quotation, if it closes within the cell.
            + rb'|(?P<bare>(?!")(?:%b|")*+|(?:"%b*+"%b*+)++))' % (plain, plain, plain)
            + rb"(?:(?P<more>%b)|%b|\r*\Z)" % (delimiter, self.line_end)
        )


@dataclass(frozen=True)
class Layout:
    """A row may be as long as any of `widths`, if the cells beyond `names` are empty."""

    dialect: Dialect
    titles: list[Row]
    header: Row
    names: list[bytes]
    usual_width: int
    fit: float

    @property
    def widths(self) -> set[int]:
        return {len(self.names), self.usual_width, len(self.header.cells)}

    @property
    def has_usual_name(self) -> bool:
        return any(_USUAL_NAME.fullmatch(name) for name in self.names)


FindLayout = Callable[[bytes, str], Layout | None]


def find_layout(sample: bytes, extension: str) -> Layout | None:
    """The `extension` only breaks ties."""
    is_named_table = extension.lower() in _TABLE_ENDINGS
    newline = _newline(sample)
    declared = _SEPARATOR_LINE.match(sample)
    start = declared.end() if declared else 0
    layouts = [
        layout
        for delimiter in ([declared[1]] if declared else _DELIMITERS)
        if delimiter in sample and (layout := _layout(sample, start, Dialect(delimiter, newline)))
    ]
    layouts.sort(key=lambda each: (not each.has_usual_name, -each.fit, -len(each.names)))
    best = layouts[0] if layouts else None
    if best and not is_named_table:
        is_prose = best.titles and (extension.lower() in PROSE_ENDINGS or best.fit < 0.9)
        if is_prose or (best.dialect.delimiter == b"|" and _MARKDOWN_RULE.search(sample)):
            return None
    if best and best.has_usual_name:
        return best
    single = _single_column(sample, start, Dialect(NO_DELIMITER, newline), is_named_table)
    if single and (single.has_usual_name or not best):
        return single
    if best and (is_named_table or (best.fit == 1 and not best.titles and len(best.names) > 2)):
        return best if is_named_table or not best.dialect.is_padded else None
    return None


def find_list(headings: Sequence[re.Pattern[bytes]], sample: bytes, _: str) -> Layout | None:
    """A table that has one of `headings`, or else one column, which may lack its header."""

    def has_heading(names: list[bytes]) -> bool:
        return any(heading.fullmatch(name) for heading in headings for name in names)

    table = find_layout(sample, ".csv")
    if table and len(table.names) > 1 and has_heading(table.names):
        return table
    declared = _SEPARATOR_LINE.match(sample)
    start = declared.end() if declared else 0
    dialect, width = Dialect(NO_DELIMITER, _newline(sample)), 1
    for delimiter in _DELIMITERS:  # A spreadsheet pads each row to the width of the widest.
        padded = Dialect(delimiter, dialect.newline)
        sampled = list(islice(_rows(sample, start, padded), _SAMPLE_ROWS))
        if sampled and len(sampled[-1].cells) > 1 and _filled(sampled[-1]) == 1:
            dialect, width = padded, len(sampled[-1].cells)
    rows = list(islice(_rows(sample, start, dialect), _TITLE_ROWS))
    for number, row in enumerate(rows):
        *before, name = (cell.strip() for cell in row.cells[: _used_width(row)])
        # Further down, only the best heading cannot be a value.
        if headings[0].fullmatch(name) or (number == 0 and has_heading([name])):
            return Layout(dialect, rows[:number], row, [*before, name], width, 1)
    names = [UNNAMED.encode()]
    return Layout(dialect, [], Row(start, start, names), names, width, 1) if rows else None


def _newline(sample: bytes) -> bytes:
    unquoted = re.sub(QUOTED, b"", sample)
    returns = len(re.findall(rb"\r(?![\r\n])", unquoted))
    is_return = returns > unquoted.count(b"\n") or (b"\n" not in unquoted and b"\r" in unquoted)
    return b"\r" if is_return else b"\n"


def _rows(sample: bytes, start: int, dialect: Dialect) -> Iterator[Row]:
    """The non-empty rows. A malformed one comes as a single cell."""
    while start < len(sample):
        end = dialect.next_line(sample, start)
        row = dialect.row(sample, start) or Row(start, end, [sample[start:end]])
        if _filled(row):
            yield row
        start = row.end


def _layout(sample: bytes, start: int, dialect: Dialect) -> Layout | None:
    rows = list(islice(_rows(sample, start, dialect), _SAMPLE_ROWS))
    fallback = None
    for number, header in enumerate(rows[:_TITLE_ROWS]):
        titles = rows[:number]
        if _filled(header) < 2 or any(_filled(title) > _filled(header) for title in titles):
            continue
        if layout := _layout_with_header(sample, header, titles, rows[number + 1 :], dialect):
            is_sure = sum(bool(_USUAL_NAME.fullmatch(name)) for name in layout.names) > 1
            if fallback and len(fallback.names) >= len(layout.names) and not is_sure:
                break  # A record that happens to hold a word such as "note".
            if is_sure or (layout.has_usual_name and layout.fit >= 0.5):
                return layout
            if layout.has_usual_name or layout.fit >= 0.5:
                fallback = fallback or layout
    return fallback


def _layout_with_header(
    sample: bytes, header: Row, titles: list[Row], body: list[Row], dialect: Dialect
) -> Layout | None:
    if all(cell.startswith(b" ") for cell in header.cells[1:]) and _is_padded(body):
        dialect = Dialect(dialect.delimiter, dialect.newline, is_padded=True)
        body = list(islice(_rows(sample, header.end, dialect), _SAMPLE_ROWS))
    names = [
        b" ".join(cell.replace(b"\xc2\xa0", b" ").split()).strip(b'"') for cell in header.cells
    ]
    if not _is_header(names, body):
        return None
    used = [_used_width(row) for row in body]
    while not names[-1] and 2 * sum(width >= len(names) for width in used) <= len(body):
        names.pop()
        if not names:
            return None
    fitting = Counter(
        len(row.cells)
        for row, width in zip(body, used, strict=True)
        if width <= len(names) <= len(row.cells)
    )
    # Trailing delimiters are a habit of the whole file. On a few rows they mean shifted cells.
    width = next((width for width, rows in fitting.items() if rows > 0.9 * len(body)), len(names))
    fit = fitting.total() / len(body) if body else 0.5
    if 2 * _filled(header) <= len(names) and not any(map(_USUAL_NAME.fullmatch, names)):
        return None
    return Layout(dialect, titles, header, names, width, fit)


def _is_header(names: list[bytes], body: list[Row]) -> bool:
    """A file without a header must not lose its first record to one."""
    if any(map(_VALUE.search, names)):
        return False
    odd = sum(bool(_NOT_A_NAME.search(name)) for name in names)
    if odd and (2 * odd >= len(names) or not any(map(_USUAL_NAME.fullmatch, names))):
        return False
    # The header's words return with a repeat of the whole header, and hardly ever alone.
    echoes = [
        sum(bool(name) and name == cell for name, cell in zip(names, row.cells, strict=False))
        for row in body
    ]
    return len(body) < 2 or 2 * sum(0 < echo < len(names) - 1 for echo in echoes) < len(body)


def _is_padded(body: list[Row]) -> bool:
    padded = [row for row in body if len(row.cells) > 1 and row.cells[1].startswith(b" ")]
    return 2 * len(padded) >= len(body)


def _single_column(
    sample: bytes, start: int, dialect: Dialect, is_named_table: bool
) -> Layout | None:
    rows = list(islice(_rows(sample, start, dialect), _TITLE_ROWS if is_named_table else 1))
    rows = list(takewhile(lambda row: len(row.cells) == 1, rows))
    for number, row in enumerate(rows):
        name = row.cells[0].strip().rstrip(b",;")
        if _TEXT_NAME.fullmatch(name) and (is_named_table or name.islower()):
            if name != row.cells[0].strip():
                dialect = Dialect(row.cells[0].strip()[-1:], dialect.newline)
                return Layout(dialect, rows[:number], row, [name], 2, 1)
            return Layout(dialect, rows[:number], row, [name], 1, 1)
    if is_named_table and rows and re.fullmatch(rb"[\w\x80-\xff -]{1,40}", rows[0].cells[0]):
        return Layout(dialect, [], rows[0], [rows[0].cells[0].strip()], 1, 1)
    return None


def _used_width(row: Row) -> int:
    return max((number for number, cell in enumerate(row.cells, 1) if cell), default=0)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)
