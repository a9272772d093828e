"""The table of report formats. The CLI imports it, so a writer is loaded only when it is used."""

from __future__ import annotations

import warnings
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

from memaudit.errors import MemauditError

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from memaudit.reporting.formats.content import Content

Format = Literal["html", "md", "json", "jsonl", "csv", "sarif", "github", "pdf", "xlsx"]


class Writer(NamedTuple):
    """`function` takes a `Content` and yields bytes.

    `endings` imply the format, unless an earlier one has them. It fits those in `also` as well.
    """

    function: str
    endings: tuple[str, ...]
    also: tuple[str, ...] = ()
    is_binary: bool = False

    def write(self, content: Content) -> Iterator[bytes]:
        yield from resolve_name(f"{__name__}.{self.function}")(content)


FORMATS: dict[Format, Writer] = {
    "html": Writer("html:write", (".html", ".htm")),
    "md": Writer("markdown:write", (".md", ".markdown")),
    "json": Writer("data:write_json", (".json",)),
    "jsonl": Writer("data:write_json_lines", (".jsonl", ".ndjson"), also=(".json",)),
    "csv": Writer("data:write_csv", (".csv",)),
    "sarif": Writer("sarif:write", (".sarif", ".sarif.json"), also=(".json",)),
    "github": Writer("github:write", (".sarif", ".sarif.json"), also=(".json",)),
    "pdf": Writer("pdf:write", (".pdf",), is_binary=True),
    "xlsx": Writer("workbook:write", (".xlsx",), is_binary=True),
}
# A program that opens a file by one of these names would refuse anything that memaudit writes.
_FOREIGN = (
    *(".doc", ".docx", ".odt", ".rtf", ".pages", ".ppt", ".pptx", ".odp", ".epub"),
    *(".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".parquet", ".xml"),
    *(".png", ".jpg", ".jpeg", ".svg", ".zip", ".gz"),
)


class ReportWarning(UserWarning):
    """The report is written, but it lacks something or is not what its name suggests."""


def warn(note: str) -> None:
    warnings.warn(note, ReportWarning, stacklevel=2)


def ending_of(path: Path) -> tuple[str, Format | None]:
    """The longest ending decides, so that x.sarif.json is SARIF."""
    by_ending = {end: form for form, each in reversed(FORMATS.items()) for end in each.endings}
    ending = max(filter(path.name.lower().endswith, by_ending), key=len, default="")
    return ending, by_ending.get(ending)


def format_of(path: Path, asked: Format | None = None) -> Format:
    """The format `asked` for, or else that of the file's ending, or else HTML.

    Scripts put text under any name, so that earns a warning at most. A name that promises another
    program's document is refused.
    """
    suffix = path.suffix.lower()
    ending, implied = ending_of(path)
    if suffix in _FOREIGN:
        endings = ", ".join(dict.fromkeys(each.endings[0] for each in FORMATS.values()))
        raise MemauditError(f"memaudit writes no {suffix} file. End the name in one of {endings}.")
    if asked is None:
        if implied is None and suffix:
            warn(f"{path.name} is HTML, since {suffix} names no format. Choose with --format.")
        return implied or "html"
    writer = FORMATS.get(asked)
    if writer and implied and ending not in (*writer.endings, *writer.also):
        clash = f"{path.name} is named as {implied}, but the format is {asked}."
        if writer.is_binary or FORMATS[implied].is_binary:
            raise MemauditError(f"{clash} End the name in {writer.endings[0]}.")
        warn(clash)
    return asked
