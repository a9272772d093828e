"""Lays the HTML report out as a PDF, behind a cover to sign. Needs the `pdf` extra."""

import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any
from xml.etree.ElementTree import Element

from memaudit.errors import MemauditError, first_line
from memaudit.reporting.formats import cover, html, warn
from memaudit.reporting.formats.content import Content
from memaudit.resources import TEMPLATES
from memaudit.text import regex
from memaudit.text.wording import counted

_SVG = "{http://www.w3.org/2000/svg}"
_REM = 14
# Clipping them, as a browser does, would keep a long quotation from breaking across pages.
_STACKED_ACCENTS = r"\p{M}{6,}"
_NO_FONT = (
    "The machine that made this PDF had no font for {}. Each is written as its code, such as {}. "
    "To read them, install a font for their script, such as Noto, or use the HTML report."
)


def write(content: Content) -> Iterator[bytes]:
    weasyprint = _library()
    facts = cover.facts(content)
    page = html.render(content.report, facts)
    pdf, missing = _printed(weasyprint, page)
    if missing:  # They were drawn as empty boxes.
        codes = {code: _spelled(chr(code)) for code in sorted(missing)}
        note = _NO_FONT.format(counted(len(codes), "character"), codes[min(codes)])
        warn(note)
        page = html.render(content.report, [*facts, cover.Fact("Missing fonts", note)])
        pdf, _ = _printed(weasyprint, page.translate(codes))
    yield pdf


def _spelled(text: str) -> str:
    return "".join(f"[U+{ord(each):04X}]" for each in text)


def _library() -> Any:
    try:
        with redirect_stdout(io.StringIO()):  # It prints advice, where the PDF may be going.
            import weasyprint
    except ImportError:
        raise MemauditError(
            "A PDF needs the `pdf` extra. In memaudit's checkout, run: pip install '.[pdf]'"
        ) from None
    except OSError as error:
        raise MemauditError(
            f"The `pdf` extra cannot load Pango ({first_line(error).partition(':')[0]}). On Debian "
            "or Ubuntu, install libpangoft2-1.0-0 and libharfbuzz-subset0. On macOS, run: "
            "brew install pango"
        ) from None
    return weasyprint


def _printed(weasyprint: Any, page: str) -> tuple[bytes, set[int]]:
    """The PDF, and the code points that no font could draw."""
    nothing = weasyprint.URLFetcher(allowed_protocols=())
    page = regex.replace(_STACKED_ACCENTS, _spelled, page)
    source = weasyprint.HTML(string=page, url_fetcher=nothing)
    _style_charts(source.etree_element)
    document = source.render()
    pdf = document.write_pdf()
    return pdf, {code for font in document.fonts.values() for code in font.missing}


def _style_charts(page: Element) -> None:
    """WeasyPrint draws an SVG as a document apart, which sees no rule or variable of the page."""
    style = (TEMPLATES / "report.css").read_text(encoding="utf-8")
    # Reversed, so that the light theme wins.
    variables = dict(reversed(re.findall(r"(--[\w-]+): ([^;]+);", style)))
    style = re.sub(r"var\((--[\w-]+)\)", lambda use: variables[use[1]], style)
    style = re.sub(r"([\d.]+)rem", lambda size: f"{float(size[1]) * _REM:g}px", style)
    for figure in page.iter("figure"):
        for frame in figure.findall("div"):
            for chart in frame.findall(f"{_SVG}svg"):
                # The group stands in for the ancestors that the rules select by.
                group = Element(f"{_SVG}g", {"class": figure.get("class") or "plot"})
                group.extend(chart)
                rules = Element(f"{_SVG}style")
                rules.text = style
                chart[:] = [rules, group]
                chart.set("font-family", "sans-serif")
