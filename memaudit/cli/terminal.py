"""Printing. Whatever passes through here is text: no markup, no control characters, no links."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import polars as pl
import rich.progress
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from memaudit.documents import Document
from memaudit.text.display import defang_web_links, reveal, show

if TYPE_CHECKING:
    from memaudit.runtime.progress import Progress

SEVERITY_STYLES = {
    "critical": "bold red",
    "high": "red",
    "medium": "yellow",
    "low": "cyan",
    "info": "dim",
}
GRADE_STYLES = {"recorded": "green", "inferred": "yellow", "unknown": "magenta"}

_MAX_TABLE_ROWS = 1000
_WIDEST = 120


def _console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    # In a pipe nothing is wrapped, so that an id or a sentence stays on one line for grep.
    console.width = min(console.width, _WIDEST) if console.is_terminal else 100_000
    return console


def _print(renderable: Any, *, soft_wrap: bool = False) -> None:
    console = _console()
    with console.capture() as captured:
        console.print(renderable, soft_wrap=soft_wrap)
    sys.stdout.writelines(line.rstrip(" ") + "\n" for line in captured.get().split("\n")[:-1])


def say(text: str = "", style: str = "", *, indent: int = 0) -> None:
    _print(Padding(Text(show(text) or " ", style), (0, 0, 0, indent), expand=False))


def verbatim(text: str, style: str = "", *, indent: int = 0) -> None:
    """A command or path, to be copied: neither wrapped nor defanged."""
    _print(Text(" " * indent + reveal(text).replace("\n", "⟨U+000A⟩"), style), soft_wrap=True)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def message(text: str) -> None:
    _console(stderr=True).print(defang_web_links(reveal(text)), soft_wrap=True)


def styled(value: str, styles: dict[str, str]) -> Text:
    return Text(value, styles.get(value, ""))


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), *, indent: int = 2) -> None:
    rows = list(rows)
    if not rows:
        return
    grid = Table(box=None, show_header=bool(header), header_style="dim", pad_edge=False)
    for number, column in enumerate(zip(*rows, strict=True)):
        is_numeric = all(cell is None or type(cell) in (int, float) for cell in column)
        title = Text(_cell(header[number])) if header else ""
        grid.add_column(title, justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(_cell(cell)) for cell in row))
    _print(Padding(grid, (0, 0, 0, indent), expand=False))


def print_frame(rows: pl.DataFrame) -> None:
    """A table, or tab-separated lines if there are too many rows to align."""
    if 0 < len(rows) <= _MAX_TABLE_ROWS:
        plain = [[Text(_cell(cell, grouped=False)) for cell in row] for row in rows.iter_rows()]
        table(plain, rows.columns, indent=0)
        return
    for row in [rows.columns, *rows.iter_rows()]:
        sys.stdout.write("\t".join(_cell(cell, grouped=False) for cell in row) + "\n")


def print_json(value: Any) -> None:
    if isinstance(value, pl.DataFrame):
        floats = pl.selectors.float()
        value = value.with_columns(pl.when(floats.is_finite()).then(floats)).to_dicts()
    sys.stdout.write(json.dumps(value, indent=2, default=_jsonable) + "\n")


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars on stderr, if that is a terminal."""
    console = _console(stderr=True)
    bars = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TextColumn("{task.completed:,.0f}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks = {}

    def update(label: str, done: int, total: int | None) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(show(label, 40, one_line=True), total=total)
        bars.update(tasks[label], completed=done, total=total)

    with bars:
        yield update


def _cell(value: object, *, grouped: bool = True) -> str:
    if value is None:
        return "-"
    if type(value) is int and grouped:
        return f"{value:,}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}" if grouped else value.isoformat()
    if isinstance(value, list | dict):
        return show(json.dumps(value, default=_jsonable, ensure_ascii=False), one_line=True)
    return show(_jsonable(value) if isinstance(value, bytes) else str(value), one_line=True)


def _jsonable(value: Any) -> Any:
    if isinstance(value, Document):
        return value.model_dump(mode="json")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if isinstance(value, date) else str(value)
