"""Renders a report as one self-contained HTML page.

Templates need no filter to be safe: whatever they print is cut, revealed, defanged and escaped.
"""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from memaudit.documents import Document
from memaudit.errors import MemauditError
from memaudit.reporting.compliance.models import ComplianceReport
from memaudit.reporting.erasure import ErasureReport
from memaudit.reporting.formats.content import Content
from memaudit.reporting.formats.cover import SIGNED_WITH, SIGNERS, Fact
from memaudit.reporting.incident import charts
from memaudit.reporting.incident.models import (
    AuditReport,
    PlanReport,
    SharedTraceReport,
    TraceReport,
)
from memaudit.reporting.person.models import PersonReport
from memaudit.reporting.response.models import ResponseReport
from memaudit.reporting.response.picture import picture
from memaudit.reporting.retrofit import RetrofitReport
from memaudit.resources import TEMPLATES
from memaudit.text.display import defang_host, show
from memaudit.text.wording import counted, when

MAX_BYTES = 5_000_000
# Laying out pages takes far longer than writing HTML.
MAX_BYTES_ON_PAPER = 1_000_000
_PAGES: dict[type[Document], str] = {
    AuditReport: "audit.html",
    PersonReport: "person.html",
    ResponseReport: "response.html",
    ComplianceReport: "compliance.html",
    TraceReport: "trace.html",
    SharedTraceReport: "trace_together.html",
    PlanReport: "plan.html",
    ErasureReport: "erasure.html",
    RetrofitReport: "retrofit.html",
}
_CUT = Markup('<span class="cut">… [cut from {:,} characters]</span>')
# Room for `show` to spell out hidden characters before its result is cut as well.
_GROWTH = 3


@dataclass(frozen=True)
class _Room:
    """How many characters of a string, and how many items of a list, a page may print."""

    characters: int
    items: int

    def text(self, text: str, times: int = 1, span: tuple[int, int] | None = None) -> Markup:
        limit = self.characters * times
        kept = text[:limit]
        whole = show(kept)
        shown = whole[: limit * _GROWTH]
        note = _CUT.format(len(text)) if kept != text or shown != whole else ""
        # Defanged in one piece, since a link that the mark divides would not be recognised.
        start, end = (len(show(kept[:edge])) for edge in span) if span else (0, 0)
        if not shown[start:end]:
            return Markup("{}{}").format(shown, note)
        pieces = shown[:start], shown[start:end], shown[end:], note
        return Markup("{}<mark>{}</mark>{}{}").format(*pieces)

    def finalize(self, value: object) -> Markup:
        if isinstance(value, Markup):
            return value
        if isinstance(value, datetime):
            return Markup("<time>{}</time>").format(when(value))
        if isinstance(value, int):
            return self.text(f"{value:,}")
        return self.text("—" if value is None else str(value))

    def first(self, items: Iterable[object], times: int = 1) -> list[object]:
        return list(items)[: self.items * times]

    def is_verbatim(self, command: str) -> bool:
        return len(command) <= self.characters and show(command) == command


# Tried in turn. Only a store that is hostile in most of its fields needs more than the first.
_ROOMS = (_Room(1000, 100), _Room(400, 20), _Room(200, 5), _Room(100, 1))


def write(content: Content) -> Iterator[bytes]:
    yield render(content.report).encode()


def render(report: Document, cover: Sequence[Fact] = ()) -> str:
    """With a `cover`, the page is for a PDF."""
    for room in _ROOMS:
        template = _environment(room).get_template(_PAGES[type(report)])
        page = template.render(dict(report), cover=cover)
        if len(page.encode()) < (MAX_BYTES_ON_PAPER if cover else MAX_BYTES):
            return page
    raise MemauditError("The report does not fit in one HTML page. Use --format json.")


def compile_audit_page() -> None:
    """Ahead of `render`, and only the templates that nearly every audit uses."""
    sections = ("coverage", "verdicts", "assessed", "custody")
    for name in ("audit", "base", "macros", "charts", *(f"audit/{each}" for each in sections)):
        _environment(_ROOMS[0]).get_template(f"{name}.html")


@cache
def _environment(room: _Room) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=room.finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # It would cost more than it saves on one page.
    )
    style, script = _asset("report.css"), _asset("report.js")
    environment.globals.update(
        room=room,
        charts=charts,
        picture=picture,
        counted=counted,
        when=when,
        defang_host=defang_host,
        style=style,
        script=script,
        paper_style=_asset("paper.css"),
        signers=SIGNERS,
        signed_with=SIGNED_WITH,
        content_policy=Markup(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup((TEMPLATES / name).read_text(encoding="utf-8"))


def _digest(asset: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset.encode()).digest()).decode()}'"
