"""The open findings as SARIF that GitHub's code scanning accepts."""

import gzip
from collections.abc import Iterator
from typing import Any

import polars as pl

from memaudit.policy.schema.rule import Rule
from memaudit.reporting.formats import cover, rows, sarif, warn
from memaudit.reporting.formats.content import Content
from memaudit.reporting.formats.repository import ELSEWHERE, located
from memaudit.reporting.incident.models import AuditReport
from memaudit.text.wording import counted

# GitHub refuses a file beyond the first three, and drops what is beyond the others.
MAX_RESULTS = MAX_RULES = 25_000
MAX_GZIPPED_BYTES = 10_000_000
SHOWN_RESULTS, MAX_TAGS, MAX_CHARACTERS = 5_000, 10, 1_000

# GitHub discards the results of a run that did not succeed, so the gap is an alert of its own.
_INCOMPLETE = {
    "id": "memaudit-incomplete",
    "shortDescription": {"text": "Part of the store was not read"},
    "fullDescription": {"text": "What was not read may hold anything. This is no all-clear."},
    "help": {"text": "The HTML report lists what was not read, and why."},
    "defaultConfiguration": {"level": "error"},
    "properties": {"tags": ["security", "agent-memory"], "security-severity": "8.0"},
}


def write(content: Content) -> Iterator[bytes]:
    report = content.report
    if not isinstance(report, AuditReport) or content.listing is None:
        raise TypeError("Only the incident report has findings to write as SARIF.")
    room = MAX_RESULTS - content.summary.is_incomplete
    findings = located(content.snapshot, _most_severe(content.listing.rows, room))
    while True:
        notes = list(_notes(content, findings, is_too_large=len(findings) < room))
        log = b"".join(_log(content, report, findings, notes))
        size = len(gzip.compress(log, 6))
        if size <= MAX_GZIPPED_BYTES or findings.is_empty():
            break
        # With a margin, for an uploader that compresses less well.
        findings = findings.head(int(len(findings) * 0.95 * MAX_GZIPPED_BYTES / size))
    for note in notes:
        warn(note)
    yield log


def _most_severe(batches: rows.Batches, room: int) -> pl.DataFrame:
    """GitHub ignores suppressions, and would open an alert for each."""
    kept: list[pl.DataFrame] = []
    for batch in batches:
        kept.append(batch.filter(~pl.col("suppressed")))
        if sum(map(len, kept)) >= room:
            break
    return pl.concat(kept).head(room)


def _notes(content: Content, findings: pl.DataFrame, *, is_too_large: bool) -> Iterator[str]:
    counts, kept = content.summary.counts, len(findings)
    if kept < counts.findings:
        limit = "10 MB, gzipped" if is_too_large else f"{MAX_RESULTS:,} results"
        yield (
            f"GitHub takes at most {limit}. This file has the {kept:,} most severe of "
            f"{counts.findings:,} findings, and {counts.findings - kept:,} were cut. "
            "--format sarif has them all."
        )
    if kept > SHOWN_RESULTS:
        yield f"GitHub shows only the {SHOWN_RESULTS:,} most severe results of a run."
    if counts.suppressed:
        yield f"Left out: {counted(counts.suppressed, 'suppressed finding')}."
    if outside := kept - findings["in_repository"].sum():
        yield (
            f"With no file in the repository, and so placed under {ELSEWHERE}/: "
            f"{counted(int(outside), 'finding')}."
        )
    if content.summary.is_incomplete:
        yield cover.unread(content)


def _log(
    content: Content, report: AuditReport, findings: pl.DataFrame, notes: list[str]
) -> Iterator[bytes]:
    summary, rules = content.summary, list(content.policy.rules)
    if len(rules) >= MAX_RULES:
        matched = set(findings["rule_id"])
        rules = [rule for rule in rules if rule.id in matched]
    notifications = [
        *(sarif.notification("store-notice", "warning", note) for note in notes),
        *sarif.notifications(report),
    ]
    for each in notifications:
        each["message"] = _shortened(each["message"])
    run = {
        "tool": sarif.tool(summary, [*map(_rule, rules), *[_INCOMPLETE] * summary.is_incomplete]),
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "properties": sarif.properties(summary)
        | {"findings_cut": summary.counts.findings - len(findings)},
        "results": [],
    }
    results = [_results(_gap(content))] if summary.is_incomplete else []
    if len(findings):
        results.append(_results(findings.with_columns(message=_message(rules))))
    return sarif.log(run, results)


def _rule(rule: Rule) -> dict[str, Any]:
    described = sarif.described(rule)
    described["properties"]["tags"] = described["properties"]["tags"][:MAX_TAGS]
    return described | {
        name: _shortened(described[name]) for name in ("shortDescription", "fullDescription")
    }


def _shortened(message: dict[str, str]) -> dict[str, str]:
    return {"text": _fitted(pl.Series([message["text"]])).item()}


def _fitted(escaped: pl.Series) -> pl.Series:
    """A cut leaves no half of an escape behind."""
    cut = escaped.str.head(MAX_CHARACTERS - 7).str.strip_chars_end("\\{}") + "… (cut)"
    return cut.zip_with(escaped.str.len_chars() > MAX_CHARACTERS, escaped)


def _message(rules: list[Rule]) -> pl.Expr:
    """With the locator, where the path and line do not lead to the record."""
    where = pl.when(pl.col("line").is_null()).then(pl.format("(at {})", "locator"))
    return pl.concat_str(sarif.sentence(rules), where, separator=" ", ignore_nulls=True)


def _gap(content: Content) -> pl.DataFrame:
    name = _INCOMPLETE["id"]
    gap = {"rule_id": name, "finding_id": name, "severity": "high", "line": 1}
    return pl.DataFrame([gap | {"message": cover.unread(content), "uri": f"{ELSEWHERE}/all"}])


def _results(findings: pl.DataFrame) -> pl.Series:
    line = pl.col("line").fill_null(1)
    place = pl.struct(
        artifactLocation=pl.struct("uri"),
        region=pl.struct(startLine=line, startColumn=1, endLine=line),
    )
    result = pl.struct(
        ruleId="rule_id",
        level=pl.col("severity").replace_strict(sarif.LEVELS),
        message=pl.struct(text="message"),
        locations=pl.concat_list(pl.struct(physicalLocation=place)),
        partialFingerprints=pl.struct(primaryLocationLineHash=pl.format("{}:1", "finding_id")),
    )
    findings = findings.with_columns(message=_fitted(sarif.inert(findings["message"])))
    return findings.select(result.struct.json_encode()).to_series()
