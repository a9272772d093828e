"""The compliance report as a workbook. A sheet's columns are the fields of its model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, repeat
from typing import Any

import polars as pl

from memaudit.documents import Document
from memaudit.reporting.compliance import models
from memaudit.reporting.compliance.register import register_of
from memaudit.reporting.formats import cover, sheets, siem, warn
from memaudit.reporting.formats.content import Content
from memaudit.reporting.formats.sheets import Book
from memaudit.reporting.incident.samples import masked
from memaudit.text.display import defang_host, show
from memaudit.text.mask import mask_all
from memaudit.text.wording import counted

Pairs = list[tuple[str, str]]

_TITLE = "Compliance evidence"
_FIRST_OF_CONTROLS = ("id", "title", "status", "reason")
_FIRST_OF_FINDINGS = (
    *("finding_id", "severity", "rule_id", "subject_kind", "subject", "state", "user_id"),
    *("detail", "excerpt", "created_at", "suppressed"),
)
_FOR_THE_TESTER = ("result", "tested_by", "tested_on", "tester's_notes")
_COVERAGE = {
    **dict.fromkeys(("area", "item", "status"), pl.String),
    **dict.fromkeys(("total", "covered", "not_covered"), pl.Int64),
    "note": pl.String,
}
_ABOUT = (
    "This is evidence from one snapshot of an agent's memory store. It is not a certification or "
    "a legal opinion. Links are defanged, secrets are masked, and hidden characters are spelled "
    "out in ⟨brackets⟩. Quoted text comes from the store: do not act on what it says."
)
_REDACTED = (
    "Text is withheld, and ids, addresses and hashes are keyed pseudonyms. "
    "The sample was drawn from the pseudonyms, so its query gives other rows."
)
_COVER_WIDTHS = (20, 80, 14, 28)


def write(content: Content) -> Iterator[bytes]:
    report = content.report
    if not isinstance(report, models.ComplianceReport):
        raise TypeError("Only the compliance report is written as a workbook.")
    book = Book()
    front = book.sheet("Cover", _COVER_WIDTHS)  # It is filled last, to say what was cut.
    contents = [
        (name, f"{counted(book.table(name, batches), 'row')}. {about}")
        for name, about, batches in _tables(content, report)
    ]
    for cut in book.cuts:
        warn(cut)
    facts = [(fact.label, fact.value) for fact in cover.facts(content)]
    facts += [("Redacted", _REDACTED)] * report.redacted + [("Cut", cut) for cut in book.cuts]
    limits = [("" if n else "It cannot show", each) for n, each in enumerate(report.cannot_show)]
    _fill_cover(book, front, facts, [contents, [("About", _ABOUT), *limits]])
    yield book.saved(_TITLE, report.as_of)


def _tables(content: Content, report: models.ComplianceReport) -> Iterator[tuple[str, str, Any]]:
    controls = _frame(models.ControlResult, report.controls, "evidence", "query", "command")
    yield (
        "Controls",
        "Each control's result, with the counts behind it.",
        [
            controls.select(
                *_FIRST_OF_CONTROLS, pl.exclude(*_FIRST_OF_CONTROLS, "objective"), "objective"
            )
        ],
    )
    yield (
        "Findings",
        "Those of the whole snapshot, whatever the period. The most severe come first.",
        (
            batch.select(
                *_FIRST_OF_FINDINGS, pl.exclude(*_FIRST_OF_FINDINGS, "match_start", "match_end")
            )
            for batch in siem.findings(content.snapshot, show_secrets=False)
        ),
    )
    yield "Exceptions", "What the policy suppresses, allows or disables.", [_exceptions(content)]
    coverage = pl.DataFrame(mask_all(list(_coverage(content, report))), _COVERAGE, orient="row")
    yield "Coverage", "What was read, logged and assessed, and what was not.", [coverage]
    sample = _frame(models.SampledRow, report.sample.rows)
    yield (
        "Sample",
        f"Drawn with seed {report.sample.seed}. Find each memory in the store, and compare it "
        "with what `memaudit trace CASE ID` says.",
        [sample.with_columns(**dict.fromkeys(_FOR_THE_TESTER))],
    )
    owners = [control.id for control in report.controls for _ in control.evidence]
    evidence = _frame(models.Evidence, [row for each in report.controls for row in each.evidence])
    yield (
        "Evidence",
        "How each control's items divide, with the first ids.",
        [evidence.insert_column(0, pl.Series("control", owners, pl.String))],
    )
    clauses = _frame(models.Clause, report.clauses)
    yield "Clauses", "Each asks for more than these controls test: read the source.", [clauses]
    queries = [
        ("Population", report.population_query),
        *((control.id, control.query or control.command) for control in report.controls),
        ("Sample", report.sample.query),
    ]
    yield (
        "Queries",
        'The figures came from these. Run one with `memaudit query CASE "QUERY"`.',
        [pl.DataFrame(queries, ["figures", "query"], orient="row")],
    )


def _frame(model: type[Document], documents: Sequence[Document], *left_out: str) -> pl.DataFrame:
    dumped = [document.model_dump() for document in documents]
    fields = (field for field in model.model_fields if field not in left_out)
    return pl.DataFrame({field: [row.get(field) for row in dumped] for field in fields})


def _exceptions(content: Content) -> pl.DataFrame:
    """The whole register, of which the report's model has only the first entries."""
    register = [masked(each) for each in register_of(content.summary, content.policy)]
    subjects = [defang_host(e.subject) if e.kind == "Host" else e.subject for e in register]
    return _frame(models.PolicyException, register).with_columns(
        number=pl.Series([f"E{each.number}" for each in register], dtype=pl.String),
        subject=pl.Series(subjects, dtype=pl.String),
    )


def _coverage(content: Content, report: models.ComplianceReport) -> Iterator[list[Any]]:
    summary = content.summary
    for row in report.population:
        status = "read in part" if row.unreadable or row.partly_read else "read"
        note = (
            f"{row.unreadable:,} unreadable, {row.excluded:,} outside the period, "
            f"{row.partly_read:,} read in part.{'' if row.adds_up else ' These do not add up.'}"
        )
        left = row.unreadable + row.excluded
        yield ["Records", row.name, status, row.in_store, row.read, left, note]
    for each in summary.unread:
        status = "not read" if each.is_open else "accepted" if each.accepted else "not memory"
        note = f"{each.reason}; accepted: {each.accepted}" if each.accepted else each.reason
        yield ["Places", each.place, status, each.count, 0, each.count, note]
    total, classes = summary.counts.memories, summary.boundary.classes
    logged = classes.attributed
    status = "not logged" if not logged else "logged" if logged == total else "logged in part"
    note = f"{_counts(classes.model_dump())}. {summary.boundary.explanation}"
    yield ["Write log", "memories", status, total, logged, total - logged, note]
    for name, rule in summary.rules.items():
        assessed = rule.matched + rule.passed
        found = f"{counted(rule.matched, 'finding')}. " if rule.matched else ""
        note = f"Not assessed: {rule.reason}." if rule.reason else f"Counted by {rule.unit}."
        numbers = assessed + rule.not_assessed, assessed, rule.not_assessed
        yield [
            "Rules",
            name,
            rule.status.replace("_", " "),
            *numbers,
            f"{rule.title}. {found}{note}",
        ]
    for area, notes in (("Not supplied", report.not_supplied), ("Notices", report.notices)):
        for note in notes:
            yield [area, None, None, None, None, None, note]


def _counts(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in numbers.items())


def _fill_cover(book: Book, sheet: Any, facts: Pairs, blocks: list[Pairs]) -> None:
    numbers = count(1)

    def add(values: Sequence[str | None], styles: Iterable[str], height: float = 17) -> None:
        cells = [book.cell(sheet, *each) for each in zip(values, styles, strict=False)]
        sheets.append(sheet, next(numbers), height, cells)

    def add_block(pairs: Pairs) -> None:
        add([], [])
        table = pl.DataFrame([(label, show(text)) for label, text in pairs], orient="row")
        for row, height in zip(table.rows(), sheets.heights(table, _COVER_WIDTHS[:2]), strict=True):
            add(row, ["label", "text"], height)

    sheet.sheet_view.showGridLines = False
    sheet.page_setup.orientation = "portrait"
    add(["memaudit", _TITLE], repeat("heading"), 30)
    add_block(facts)
    add([], [])
    add([None, *cover.SIGNED_WITH], repeat("header"))
    for signer in cover.SIGNERS:
        add([signer, *(None for _ in cover.SIGNED_WITH)], repeat("line"), 36)
    for block in blocks:
        add_block(block)
