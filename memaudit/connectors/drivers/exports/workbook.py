"""Reads an Excel workbook. Each sheet is written out as CSV, and then read as any other CSV is."""

import mmap
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from memaudit.connectors.drivers.exports import delimited
from memaudit.connectors.drivers.exports.archives import WORKBOOK_PART, size_limit, too_large
from memaudit.connectors.drivers.exports.csv_sniff import FindLayout
from memaudit.connectors.drivers.exports.export import MAX_COLUMNS, Export, column_name
from memaudit.connectors.drivers.exports.text_file import SAMPLE_BYTES, chunks
from memaudit.errors import MemauditError, first_line

MAX_ROWS = 2**20  # As in Excel.
ROUNDED = "numbers of over 15 digits may have been rounded by a spreadsheet"

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_ZERO_PADDED = re.compile(r"0{2,40}")
_EXACT_BELOW = 10**15


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return WORKBOOK_PART in archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def read_workbook(path: Path, export: Export, find_layout: FindLayout) -> bool:
    """Whether any sheet is a table. Hidden sheets, rows and columns are read too."""
    export.driver = "xlsx"
    for name, sheet in _sheets_as_csv(path, export):
        with sheet.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if layout := find_layout(data[:SAMPLE_BYTES], ".csv"):
                delimited.read(data, 0, layout, name, export)
                continue
            export.notices.append(f"the sheet {name} has no header, so it was scanned as residue.")
            for offset, chunk in chunks(data, 0, len(data)):
                export.unparsed(1, offset, chunk.replace(b"\r", b"\n"), f"sheet {name}")
    return bool(export.tables)


def _sheets_as_csv(path: Path, export: Export) -> list[tuple[str, Path]]:
    """The name and the file of each sheet that is not empty."""
    import openpyxl

    limit, sheets = size_limit(path), []
    try:
        with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
            # A formula that was never calculated has no value, so its own text stands in.
            books = [
                openpyxl.load_workbook(
                    stack.enter_context(path.open("rb")), True, data_only=values, keep_links=False
                )
                for values in ([True, False] if _checked_for_formulas(path, limit) else [True])
            ]
            if len(books[0].sheetnames) != _sheets_listed(path):
                raise ValueError("a sheet is missing")
            for number, views in enumerate(zip(*(book.worksheets for book in books), strict=True)):
                name, file = column_name(views[0].title), export.folder / f"sheet{number}"
                is_empty = True
                with file.open("wb") as target:
                    for line in _lines(views, name, export):
                        is_empty = is_empty and line == b"\r"
                        limit -= target.write(line)
                        if limit < 0:  # Many cells can share one long string.
                            raise too_large(path)
                sheets += [] if is_empty else [(name, file)]
    except MemauditError:
        raise
    except Exception as error:  # The library has no error type of its own.
        raise MemauditError(
            f"{export.name} is a workbook, but truncated or damaged: {first_line(error)}. "
            "Save it again, or save each sheet as CSV UTF-8."
        ) from None
    return sheets


def _checked_for_formulas(path: Path, limit: int) -> bool:
    """Unpacks every part once, which also checks its size and its checksum."""
    found = False
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise too_large(path)
        for part in archive.infolist():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not a plain zip")
            with archive.open(part) as stream:
                block = b""
                while more := stream.read(2**20):
                    block = block[-64:] + more
                    found = found or _FORMULA.search(block) is not None
    return found


def _sheets_listed(path: Path) -> int:
    """The library passes over a sheet whose part is gone."""
    with zipfile.ZipFile(path) as archive:
        return len(re.findall(rb"<(?:\w+:)?sheet\s", archive.read(WORKBOOK_PART)))


def _lines(views: tuple[Any, ...], name: str, export: Export) -> Iterator[bytes]:
    """A row ends in CR and a cell's own lines in LF, so a line's number is that of its row."""
    for view in views:
        view.reset_dimensions()  # Cells beyond the size that a sheet claims would be dropped.
    width, is_rounded = 0, False
    for number, rows in enumerate(zip(*(view.iter_rows() for view in views), strict=True), 1):
        cells = [
            next((cell for cell in copies if cell.value is not None), None)
            for copies in zip(*rows, strict=True)
        ]
        while cells and cells[-1] is None:
            cells.pop()
        width = max(width, len(cells))
        if number > MAX_ROWS or width > MAX_COLUMNS:
            raise MemauditError(
                f"The sheet {name} of {export.name} has more than {MAX_ROWS:,} rows or "
                f"{MAX_COLUMNS:,} columns. Export one record a row, as CSV."
            )
        if not is_rounded and any(cell and _may_be_rounded(cell.value) for cell in cells):
            is_rounded = True
            export.problem(name, number, None, ROUNDED, "notice")
        padded = [*cells, *[None] * (width - len(cells))] if cells else []
        line = ",".join(_quoted(_spelled(cell)) if cell else "" for cell in padded)
        yield line.encode(errors="surrogatepass") + b"\r"


def _may_be_rounded(value: object) -> bool:
    is_long = isinstance(value, int | float) and abs(value) >= _EXACT_BELOW
    return is_long and (isinstance(value, float) or str(value).endswith("0"))


def _spelled(cell: Any) -> str:
    value, form = cell.value, cell.number_format or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_BELOW:
        value = int(value)
    if isinstance(value, int) and _ZERO_PADDED.fullmatch(form):
        return str(value).zfill(len(form))
    if isinstance(value, datetime) and value.time() == time() and "h" not in form.lower():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(getattr(value, "text", value))  # An array formula is an object.


def _quoted(text: str) -> str:
    text = re.sub(r"(?:\r|_x000D_)\n?", "\n", text)
    return '"' + text.replace('"', '""') + '"'
