"""Renders a report as Markdown, to paste in a ticket.

Templates need no filter to be safe: whatever they print becomes one line of inert text, under
CommonMark and under GitHub's dialect. The `code` filter sets a value as a code span, `command`
as a fenced block; `room.first` and `room.rest` bound a list. Never put `{{ }}` between backticks.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from memaudit.documents import Document
from memaudit.errors import MemauditError
from memaudit.reporting.compliance.models import ComplianceReport
from memaudit.reporting.formats.content import Content
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.person.models import PersonReport
from memaudit.reporting.response.models import ResponseReport
from memaudit.resources import TEMPLATES
from memaudit.text.display import defang_host, show
from memaudit.text.wording import counted, when

# The most that a Jira comment holds. A GitHub one holds twice as much.
MAX_CHARACTERS = 32_767
_PAGES: dict[type[Document], str] = {
    AuditReport: "audit.md",
    PersonReport: "person.md",
    ResponseReport: "response.md",
    ComplianceReport: "compliance.md",
}

# GitHub finds mentions, references, emoji and addresses in the rendered text, where a backslash
# no longer protects them. They are defanged as links are.
_FOUND_AFTER_RENDERING = re.compile(
    r"@(?=[\w-])|#(?=\d)|(?<=\bGH)-(?=\d)|(?<=www)\.|(?<!\w):(?=[\w+-]+:)", re.ASCII | re.IGNORECASE
)
_SYNTAX = re.compile(
    r"""
    [\\`*\[\]<>|~&$\#] | (?<![^\W_])_ | _(?![^\W_]) | !$
    | ^[-+=:]   # a list, a rule, a heading's underline, a table's
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def inert(text: str, limit: int | None = None) -> Markup:
    """`text` on one line, as Markdown that renders to that text and does nothing else."""
    shown = _FOUND_AFTER_RENDERING.sub(r"[\g<0>]", show(text, limit, one_line=True).strip())
    return Markup(_LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", shown)))


@dataclass(frozen=True)
class _Room:
    """How many characters of a string, and how many items of a list, a ticket may print."""

    characters: int
    items: int
    is_ample: bool = False

    def finalize(self, value: object) -> Markup:
        if isinstance(value, Markup):
            return value
        if isinstance(value, datetime):
            return Markup(when(value))
        if isinstance(value, int):
            return inert(f"{value:,}")
        return inert("—" if value is None else str(value), self.characters)

    def code(self, value: object) -> Markup:
        shown = show(str(value), self.characters, one_line=True).strip()
        # No spelling of a bar is right both in a table and outside one.
        if value is None or not shown or re.search(r"[`|]", shown):
            return self.finalize(value)
        return Markup(f"`{shown}`")

    def command(self, text: str, indent: int = 0) -> Markup:
        if len(text) > self.characters * 4 or show(text) != text:
            return Markup(f"{self.finalize(text)} (altered for display: do not paste it)")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return Markup(f"\n{' ' * indent}".join([fence, *text.split("\n"), fence]))

    def first(self, items: Iterable[object], times: int = 1) -> list[object]:
        return list(items)[: self.items * times]

    def rest(self, items: Collection[object], times: int = 1) -> int:
        return max(0, len(items) - self.items * times)


# Tried in turn. A digest must fit whole in the last.
_ROOMS = (
    _Room(500, 20, is_ample=True),
    _Room(500, 20),
    _Room(400, 10),
    _Room(300, 5),
    _Room(160, 3),
    _Room(80, 1),
)


def write(content: Content) -> Iterator[bytes]:
    yield render(content.report).encode()


def render(report: Document) -> str:
    for room in _ROOMS:
        page = _environment(room).get_template(_PAGES[type(report)]).render(dict(report))
        if len(page) <= MAX_CHARACTERS:
            return page
    # Too long for Jira, but a GitHub comment still takes it.
    if len(page) <= 2 * MAX_CHARACTERS:
        return page
    raise MemauditError("The report does not fit in a ticket. Use --format html or json.")


@cache
def _environment(room: _Room) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,  # Only so that the result of a macro is not escaped a second time.
        finalize=room.finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(code=room.code, command=room.command)
    environment.globals.update(room=room, counted=counted, when=when, defang_host=defang_host)
    return environment
