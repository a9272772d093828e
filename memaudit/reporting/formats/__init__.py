"""The table of report formats. The CLI imports it, so a writer is loaded only when it is used."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from memaudit.reporting.formats.content import Content

Format = Literal["html", "md", "json", "jsonl", "csv", "sarif"]


class Writer(NamedTuple):
    """`function` takes a `Content` and yields bytes. `endings` are of the files that imply it."""

    function: str
    endings: tuple[str, ...]

    def write(self, content: Content) -> Iterator[bytes]:
        yield from resolve_name(f"{__name__}.{self.function}")(content)


FORMATS: dict[Format, Writer] = {
    "html": Writer("html:write", (".html",)),
    "md": Writer("markdown:write", (".md", ".markdown")),
    "json": Writer("data:write_json", (".json",)),
    "jsonl": Writer("data:write_json_lines", (".jsonl", ".ndjson")),
    "csv": Writer("data:write_csv", (".csv",)),
    "sarif": Writer("sarif:write", (".sarif", ".sarif.json")),
}


def format_of(path: Path) -> Format:
    """The longest ending decides, so that x.sarif.json is SARIF. Any other name is HTML."""
    by_ending = {ending: name for name, writer in FORMATS.items() for ending in writer.endings}
    matching = [ending for ending in by_ending if path.name.lower().endswith(ending)]
    return by_ending[max(matching, key=len, default=".html")]
