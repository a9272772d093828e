"""Writes tables into an Excel workbook: text stays text, and equal input gives equal bytes."""

import io
import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from itertools import chain
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import polars as pl
import polars.selectors as cs
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from memaudit.reporting.formats import rows
from memaudit.text.wording import counted

# Excel's limits. It counts characters in UTF-16, and the header among the rows.
MAX_ROWS, MAX_CHARACTERS = 1_048_576, 32_767
# Widths are in characters, and heights in points.
_NARROWEST, _WIDEST, _PAGE_WIDTH = 10, 45, 190
_LINE, _TALLEST = 15, 409
_CUT = "… [cut from {:,} characters]"
# XML cannot hold these two, and Excel would read _x001B_ as the character that it spells.
_NOT_XML = {0xFFFE: "⟨U+FFFE⟩", 0xFFFF: "⟨U+FFFF⟩"}
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")

_WRAPPED = Alignment("left", "top", wrap_text=True)
_PLAIN, _BOLD = Font(name="Calibri", size=11), Font(name="Calibri", size=11, bold=True)
_STYLES: dict[str, dict[str, Any]] = {
    "text": {},
    "number": {"number_format": "#,##0", "alignment": Alignment("right", "top", indent=1)},
    "day": {"number_format": "yyyy-mm-dd"},
    "instant": {"number_format": "yyyy-mm-dd hh:mm:ss"},
    "label": {"font": _BOLD},
    "heading": {"font": Font(name="Calibri", size=16, bold=True)},
    "header": {"font": _BOLD, "fill": PatternFill("solid", fgColor="E9F0F9")},
    "alarm": {"font": Font(name="Calibri", size=11, bold=True, color="B3261E")},
    "line": {"border": Border(bottom=Side("thin")), "alignment": Alignment(vertical="bottom")},
}
_ALARMS = {"fail", "failed", "critical", "high", "expired", "outgrown", "matched"}
_ALARMS |= {"not read", "read in part"}
_JUDGED = {"status", "outcome", "severity"}


class Book:
    """`cuts` says what did not fit."""

    def __init__(self) -> None:
        self.cuts: list[str] = []
        self._cells_cut = 0
        self._book = Workbook(write_only=True)
        for name, style in _STYLES.items():
            plain = {"font": _PLAIN, "alignment": _WRAPPED}
            self._book.add_named_style(NamedStyle(f"memaudit {name}", **plain | style))

    def sheet(self, name: str, widths: Sequence[float]) -> Any:
        sheet = self._book.create_sheet(name)
        for number, width in enumerate(widths, 1):
            sheet.column_dimensions[get_column_letter(number)].width = width
        sheet.page_setup.orientation = "landscape"
        sheet.page_setup.fitToWidth = math.ceil(sum(widths) / _PAGE_WIDTH)
        sheet.page_setup.fitToHeight = 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        return sheet

    def table(self, name: str, batches: rows.Batches) -> int:
        """Adds a sheet, and counts the rows given. An empty batch is enough for a header."""
        shown = map(_shown, batches)
        first = next(shown)
        first = first if len(first) else next(shown, first)
        widths = [_width(column, max(_WIDEST, _PAGE_WIDTH // first.width)) for column in first]
        sheet = self.sheet(name, widths)
        sheet.freeze_panes = "B2"
        sheet.print_title_rows, sheet.print_title_cols = "1:1", "A:A"
        sheet.print_options.gridLines = True
        sheet.append([self.cell(sheet, _heading(column), "header") for column in first])
        judged = [column in _JUDGED for column in first.columns]
        total = self._cells_cut = 0
        for batch in chain([first], shown):
            kept = batch.head(max(0, MAX_ROWS - 1 - total))
            sized = zip(kept.iter_rows(), heights(kept, widths), strict=True)
            for number, (row, height) in enumerate(sized, total + 2):
                append(sheet, number, height, self._cells(sheet, row, judged))
            total += len(batch)
        last = min(total + 1, MAX_ROWS)
        sheet.auto_filter.ref = f"A1:{get_column_letter(first.width)}{last}"
        if total >= MAX_ROWS:
            self.cuts.append(
                f"The sheet {name} has the first {MAX_ROWS - 1:,} of {total:,} rows, "
                "which is all that Excel takes. The case has them all."
            )
        if self._cells_cut:
            self.cuts.append(
                f"The sheet {name} has {counted(self._cells_cut, 'cell')} cut to Excel's "
                f"{MAX_CHARACTERS:,} characters. The case has them whole."
            )
        return total

    def cell(self, sheet: Any, value: object, style: str = "text") -> Any:
        """Text must have been through `show`."""
        if isinstance(value, datetime):
            value, style = value.astimezone(UTC).replace(tzinfo=None), "instant"
        elif isinstance(value, date | int):
            style = "day" if isinstance(value, date) else "number"
        if isinstance(value, date) and value.year < 1900:  # Excel's calendar starts there.
            value = value.isoformat()
        cell = WriteOnlyCell(sheet, self._fitted(value) if isinstance(value, str) else value)
        cell.style = f"memaudit {style}"
        if isinstance(value, str):
            # openpyxl takes =1+1 for a formula. The prefix keeps it text if the cell is edited.
            cell.data_type = "s"
            cell.quotePrefix = not value[:1].isalnum()
        return cell

    def saved(self, title: str, at: datetime) -> bytes:
        properties = self._book.properties
        properties.title, properties.creator = title, "memaudit"
        properties.created = properties.modified = at.astimezone(UTC).replace(tzinfo=None)
        file = io.BytesIO()
        ExcelWriter(self._book, _UndatedZip(file, "w", ZIP_DEFLATED)).save()
        return file.getvalue()

    def _cells(self, sheet: Any, row: Sequence[object], judged: list[bool]) -> list[Any]:
        return [
            None
            if value is None
            else self.cell(sheet, value, "alarm" if is_judged and value in _ALARMS else "text")
            for value, is_judged in zip(row, judged, strict=True)
        ]

    def _fitted(self, text: str) -> str:
        written = _LIKE_AN_ESCAPE.sub("_x005F_", text.translate(_NOT_XML))
        units = written.encode("utf-16-le")
        if len(units) <= 2 * MAX_CHARACTERS:
            return written
        self._cells_cut += 1
        note = _CUT.format(len(text))
        return units[: 2 * (MAX_CHARACTERS - len(note))].decode("utf-16-le", "ignore") + note


def append(sheet: Any, number: int, height: float, cells: list[Any]) -> None:
    """LibreOffice fits no row to its text. A row is written at once, so its size need not stay."""
    sheet.row_dimensions[number].height = height
    sheet.append(cells)
    del sheet.row_dimensions[number]


def heights(table: pl.DataFrame, widths: Sequence[float]) -> pl.Series:
    """Of each row, once its texts are wrapped. Words leave the ends of lines empty."""

    def lines(name: str, width: float) -> pl.Expr:
        length = pl.element().str.len_chars()
        wrapped = pl.when(length <= width - 2).then(1).otherwise((length / (0.85 * width)).ceil())
        return pl.col(name).cast(pl.String).str.split("\n").list.eval(wrapped).list.sum()

    texts = table.select(cs.string()).columns
    sizes = [lines(*each) for each in zip(table.columns, widths, strict=True) if each[0] in texts]
    tallest = pl.max_horizontal(pl.repeat(1, pl.len()), *sizes)
    return table.select((_LINE * tallest + 2).clip(upper_bound=_TALLEST)).to_series()


class _UndatedZip(ZipFile):
    def open(self, name: str | ZipInfo, *arguments: Any, **options: Any) -> IO[bytes]:
        if isinstance(name, ZipInfo):
            name.date_time = (1980, 1, 1, 0, 0, 0)
        return super().open(name, *arguments, **options)


def _shown(table: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join("\n"),
        cs.boolean().replace_strict({True: "yes", False: "no"}, return_dtype=pl.String),
    )
    table = table.with_columns(rows.subject_shown()) if "subject_kind" in table else table
    return table.with_columns(map(rows.shown, table.select(cs.string())))


def _heading(column: pl.Series) -> str:
    words = column.name.replace("_", " ").capitalize()
    return f"{words} (UTC)" if column.dtype == pl.Datetime else words


def _width(column: pl.Series, widest: int) -> float:
    """Room for most values, and for the heading beside its filter's button."""
    lines = (
        column.cast(pl.String)
        .replace("", None)
        .str.split("\n")
        .list.eval(pl.element().str.len_chars())
    )
    usual = 19 if column.dtype == pl.Datetime else lines.list.max().quantile(0.9, "higher") or 0
    return min(max(usual + 3, len(_heading(column)) + 5, _NARROWEST), widest)
