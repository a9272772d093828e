"""Excel workbooks, as bytes."""

import io
import zipfile

import openpyxl


def workbook(**sheets):
    """Each sheet is a list of rows. A cell may be a pair of a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for y, row in enumerate(rows, 1):
            for x, given in enumerate(row, 1):
                value, form = given if isinstance(given, tuple) else (given, None)
                cell = sheet.cell(y, x, value)
                cell.number_format = form or cell.number_format
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def with_part(raw, name, change):
    """`change` gives the part's new bytes, or None to leave it out."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(raw)) as old, zipfile.ZipFile(file, "w") as new:
        for each in old.namelist():
            content = change(old.read(each)) if each == name else old.read(each)
            if content is not None:
                new.writestr(each, content, zipfile.ZIP_DEFLATED)
    return file.getvalue()
