import io
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pytest

from memaudit.reporting.formats import ReportWarning, sheets, siem
from tests.reporting.every_report import named


def opened(case, **options):
    stream = io.BytesIO()
    report = case.report(stream, kind="compliance", format="xlsx", **options)
    return report, openpyxl.load_workbook(stream)


def records(sheet):
    header, *rows = sheet.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def column(sheet, name):
    return [row[name] for row in records(sheet)]


def cover_of(book):
    return {row[0]: row[1] for row in book["Cover"].values}


def test_the_sheets_hold_what_the_report_and_the_case_do(incident):
    since = datetime(2026, 6, 1, tzinfo=UTC)
    report, book = opened(incident.case, since=since, seed=7, sample=5)
    cover = cover_of(book)
    assert cover["Result"] == report.verdict
    assert cover["Period"].startswith("From 2026-06-01 00:00 UTC, until the snapshot")
    assert cover["Snapshot digest"] == incident.case.digest
    assert {"Scope", "Store", "Prepared by", "Reviewed by"} <= set(cover)
    assert "seed 7" in cover["Sample"]

    controls = [(row["Id"], row["Status"], row["Failed"]) for row in records(book["Controls"])]
    assert controls == [(each.id, each.status, each.failed) for each in report.controls]
    assert (
        column(book["Findings"], "Finding id") == incident.case.findings()["finding_id"].to_list()
    )
    assert column(book["Exceptions"], "Reason") == [each.reason for each in report.exceptions]
    assert column(book["Sample"], "Memory id") == [row.memory_id for row in report.sample.rows]
    drawn_at = column(book["Sample"], "Created at (UTC)")[0].replace(tzinfo=UTC)
    assert abs(drawn_at - report.sample.rows[0].created_at).total_seconds() < 0.01
    coverage = {(row["Area"], row["Item"]): row for row in records(book["Coverage"])}
    assert coverage["Records", "memories"]["Covered"] == report.population[0].read
    for name, rule in incident.report.summary.rules.items():
        assert coverage["Rules", name]["Not covered"] == rule.not_assessed
    for sheet in book.worksheets[1:]:
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", sheet.dimensions)


@pytest.mark.parametrize("name", named("xlsx"))
def test_store_text_is_never_a_formula_or_a_link(hostile, name):
    book = openpyxl.load_workbook(hostile.report(name))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} <= {"s", "n", "d"}
    assert not any(cell.hyperlink or "https://" in str(cell.value) for cell in cells)
    tempting = [cell for cell in cells if str(cell.value).startswith(tuple("=+-@"))]
    assert {cell.quotePrefix for cell in tempting} == {True}


def test_rows_beyond_the_limit_are_cut_and_the_cover_says_so(poisoned_case, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 11)
    monkeypatch.setattr(siem, "BATCH_ROWS", 7)
    expected = poisoned_case.findings()["finding_id"].to_list()
    with pytest.warns(ReportWarning) as caught:
        _, book = opened(poisoned_case)
    assert column(book["Findings"], "Finding id") == expected[:10]
    said = [row[1] for row in book["Cover"].values if row[0] == "Cut"]
    assert said == [str(each.message) for each in caught]
    assert f"Findings has the first 10 of {len(expected)} rows" in " ".join(said)


def test_what_a_cell_cannot_hold():
    texts = ["😀" * 20_000, "x" * 32_767, "#N/A", "a\x00\x1b\uffff", "_x001B_", "007"]
    book = sheets.Book()
    book.table("T", [pl.DataFrame({"text": texts, "at": datetime(1, 1, 1, tzinfo=UTC)})])
    sheet = openpyxl.load_workbook(io.BytesIO(book.saved("T", datetime.now(UTC))))["T"]
    long, *others = column(sheet, "Text")
    assert long.endswith("😀… [cut from 20,000 characters]")
    assert len(long.encode("utf-16-le")) <= 2 * 32_767
    assert others == [texts[1], "#N/A", "a⟨U+0000⟩⟨U+001B⟩⟨U+FFFF⟩", "_x005F_x001B_", "007"]
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    assert column(sheet, "At (UTC)")[0] == "0001-01-01T00:00:00"
    [cut] = book.cuts
    assert "1 cell cut" in cut
