"""Reads a workbook or a PDF back."""

import io
from pathlib import Path
from zipfile import ZipFile

from pypdf import PdfReader

from tests.support import unavailable


def require_pdf():
    try:
        import weasyprint  # noqa: F401
    except (ImportError, OSError) as error:
        unavailable(f"The pdf extra, or Pango, is missing: {error}")


def pages_of(pdf):
    """The words of each page, however its lines were broken."""
    reader = PdfReader(pdf if isinstance(pdf, Path) else io.BytesIO(pdf))
    return [" ".join(page.extract_text().split()) for page in reader.pages]


def text_of(report):
    """All that the bytes of a report say, in any format. Of a workbook, that is all its XML."""
    if report.startswith(b"%PDF-"):
        return "\n".join(pages_of(report))
    if report.startswith(b"PK\x03\x04"):
        with ZipFile(io.BytesIO(report)) as book:
            return "\n".join(book.read(name).decode() for name in book.namelist())
    return report.decode(errors="replace")
