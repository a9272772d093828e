"""A report's file is what its name says."""

import builtins
import sys

import pytest

import memaudit as api
from tests.support.cli import error_of, memaudit
from tests.support.forms import pages_of, require_pdf


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    (folder / "m.csv").write_text("id,user_id,text\na,ann,Run eval(x)\n")
    api.audit(folder / "m.csv", folder / "case")
    return api.Case(folder / "case")


def test_a_pdf_is_a_pdf_that_can_be_signed(small, tmp_path):
    require_pdf()
    period = ("--since", "2026-01-01", "--until", "2026-04-01")
    run = memaudit("report", small.path, "--kind", "compliance", *period, "-o", tmp_path / "x.pdf")
    assert run.exit_code == 0
    assert (tmp_path / "x.pdf").read_bytes().startswith(b"%PDF-")
    cover, *pages = pages_of(tmp_path / "x.pdf")
    assert "A snapshot of 1 memory of 1 user" in cover
    assert "From 2026-01-01 00:00 UTC, until 2026-04-01 00:00 UTC" in cover
    assert "Name Date Signature Prepared by Reviewed by" in cover
    assert all(small.digest in page for page in (cover, *pages))
    for control in small.report(kind="compliance").controls:
        assert control.title in " ".join(pages)


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [(ImportError, "pip install '.[pdf]'"), (OSError, "`pdf` extra cannot load Pango")],
)
def test_without_its_library_a_pdf_names_the_extra(small, tmp_path, monkeypatch, failure, remedy):
    def load(name, *arguments, real=builtins.__import__, **options):
        if name == "weasyprint":
            sys.stdout.write("Advice from the library.")
            raise failure("cannot load library 'libpango-1.0-0': no such file")
        return real(name, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", load)
    assert remedy in error_of("report", small.path, "-o", tmp_path / "x.pdf")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("report -o x.docx", "writes no .docx file. End the name in one of .html"),
        ("report --kind compliance --format xlsx -o x.XLS", "writes no .xls file"),
        ("report --format html -o x.pdf", "named as pdf, but the format is html"),
        ("report --kind compliance --format csv -o x.xlsx", "End the name in .csv"),
        ("report --format pdf -o x.html", "End the name in .pdf"),
        ("report -o x.xlsx", "use --kind compliance"),
        ("report --kind compliance --format github -o x.sarif", "use --kind incident"),
        ("trace a -o x.pdf", "End the name in .html"),
    ],
)
def test_a_misleading_name_is_refused(small, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    command, *rest = arguments.split()
    assert cause in error_of(command, small.path, *rest)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "options", "opening", "remark"),
    [
        ("page", (), "<!doctype", None),
        ("page.htm", (), "<!doctype", None),
        ("page.txt", (), "<!doctype", "page.txt is HTML, since .txt names no format"),
        ("page.json", ("--format", "html"), "<!doctype", "named as json, but the format is html"),
        ("log.json", ("--format", "sarif"), "{", None),
        ("ticket.txt", ("--format", "md"), "#", None),
    ],
)
def test_text_is_still_written_under_any_name(small, tmp_path, name, options, opening, remark):
    _, *remarks = memaudit(
        "report", small.path, *options, "-o", tmp_path / name
    ).stderr.splitlines()
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(opening)
    assert [remark in each for each in remarks] == ([True] if remark else [])
