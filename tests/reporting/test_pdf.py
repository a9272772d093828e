import io
import json
import re

import pytest
from pypdf import PdfReader

import memaudit
from memaudit.reporting.formats import ReportWarning, pdf
from tests.support.forms import pages_of, require_pdf, text_of

# A code point of a plane that Unicode has not used, so no font has it.
NO_GLYPH = "\U00050000"


@pytest.fixture(autouse=True)
def _library():
    require_pdf()


def printed(case, **options):
    stream = io.BytesIO()
    case.report(stream, format="pdf", **options)
    return stream.getvalue()


def test_hostile_text_is_text_and_the_bytes_are_the_same_each_time(poisoned_case):
    options = {"kind": "response", "plans": poisoned_case.path / "plan"}
    report = printed(poisoned_case, **options)
    text = text_of(report)
    assert "=1+1;@SUM(1) |`<img src=x>" in text
    assert "U+202E" in text
    assert not re.search(r"Q7ZP|https://|\u202e", text)
    reader = PdfReader(io.BytesIO(report))
    assert not reader.attachments
    assert not [link for page in reader.pages for link in page.annotations or () if "/A" in link]
    assert printed(poisoned_case, **options) == report


def test_no_text_vanishes(tmp_path):
    tall = "Привет" + "\n." * 150 + f"\nThe last line{NO_GLYPH}"
    rows = [
        {"id": str(n), "user_id": "ann", "text": t}
        for n, t in enumerate([tall, "Z" + "\u0301" * 9])
    ]
    (tmp_path / "m.json").write_text(json.dumps(rows))
    memaudit.audit(tmp_path / "m.json", tmp_path / "case")
    with pytest.warns(ReportWarning, match="no font for 1 character"):
        report = printed(memaudit.Case(tmp_path / "case"), kind="person", user="ann")
    cover, *pages = pages_of(report)
    assert "The data of user ann" in cover
    assert "Missing fonts" in cover
    [first] = [number for number, page in enumerate(pages) if "Привет" in page]
    assert any("The last line[U+50000]" in page for page in pages[first + 1 :])
    assert "Z[U+0301][U+0301]" in " ".join(pages)


def test_nothing_is_fetched_even_if_markup_got_through(tmp_path):
    (tmp_path / "a.css").write_text('p::after { content: "fetched" }')
    (tmp_path / "a.txt").write_text("private")
    page = (
        f'<link rel="stylesheet" href="{(tmp_path / "a.css").as_uri()}">'
        f'<link rel="attachment" href="{(tmp_path / "a.txt").as_uri()}"><p>Text</p>'
    )
    library = pdf._library()
    assert text_of(library.HTML(string=page).write_pdf()) == "Textfetched"
    report, _ = pdf._printed(library, page)
    assert text_of(report) == "Text"
    assert not PdfReader(io.BytesIO(report)).attachments


def test_a_chart_has_its_colours_and_labels(incident):
    page = (incident.case.path / "report.html").read_text(encoding="utf-8")
    head, chart = page.partition("<body>")[0], re.search(r"(?s)<figure>.*?</figure>", page)[0]
    report, _ = pdf._printed(pdf._library(), head + chart)
    [drawn] = PdfReader(io.BytesIO(report)).pages
    assert "Logged from" in text_of(report)
    blue = " ".join(f"{part / 255:.6f}" for part in (0x2B, 0x5D, 0x9B))
    assert f"{blue} rg".encode() in drawn.get_contents().get_data()
