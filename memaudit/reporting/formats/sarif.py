"""Renders every finding of an audit as a SARIF 2.1.0 log."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import Rule
from memaudit.reporting.formats import rows
from memaudit.reporting.formats.content import Content
from memaudit.reporting.formats.file_places import FilePlaces
from memaudit.reporting.incident.models import AuditReport
from memaudit.reporting.summary import Summary
from memaudit.text.wording import counted

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
LEVELS = {"info": "note", "low": "note", "medium": "warning", "high": "error", "critical": "error"}
# Code scanning services rank by this score, and each lies in the band of the same name.
_SCORES = {"info": "0.0", "low": "2.0", "medium": "5.5", "high": "8.0", "critical": "9.5"}
_BASE = "STORE"
_NOTICES = {
    "rule-not-assessed": "A rule lacked its inputs for all or part of the store.",
    "record-unreadable": "Records could not be read in full, and so were not checked.",
    "store-notice": "Something about the store that bears on the results.",
}
# In a message, brackets make a link and braces a placeholder. Some viewers also render markup.
_ESCAPES = {"{": "{{", "}": "}}"} | {each: f"\\{each}" for each in "\\[]<>"}
_KIND = pl.when(pl.col("state") == "residue").then(pl.lit("residue")).otherwise("subject_kind")
_PROPERTIES = (
    *("severity", "action", "subject_kind", "subject", "state", "excerpt", "user_id"),
    *("tenant_id", "kind", "created_at", "locator", "content_sha256", "admitted_under"),
)


def write(content: Content) -> Iterator[bytes]:
    report, policy, summary = content.report, content.policy, content.summary
    if not isinstance(report, AuditReport) or content.listing is None:
        raise TypeError("Only the incident report has findings to write as SARIF.")
    places = FilePlaces(content.snapshot.manifest)
    run = {
        "tool": tool(summary, [described(rule) for rule in policy.rules]),
        "invocations": [
            {
                "executionSuccessful": not summary.is_incomplete,
                "toolExecutionNotifications": list(notifications(report)),
            }
        ],
        "originalUriBaseIds": {
            _BASE: {"description": {"text": "The store's folder, or the one that holds its file."}}
        },
        "properties": properties(summary),
        "results": [],
    }
    batches = filter(len, content.listing.rows)
    return log(run, (_results(batch, policy, places) for batch in batches))


def log(run: dict[str, Any], results: Iterable[pl.Series]) -> Iterator[bytes]:
    document = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return rows.json_document(document, "results", results)


def tool(summary: Summary, rules: list[dict[str, Any]]) -> dict[str, Any]:
    notices = [{"id": name, "shortDescription": {"text": text}} for name, text in _NOTICES.items()]
    driver = {"name": "memaudit", "version": summary.tool_version}
    return {"driver": driver | {"rules": rules, "notifications": notices}}


def properties(summary: Summary) -> dict[str, Any]:
    wanted = {"snapshot_digest", "policy_sha256", "as_of", "counts", "problems"}
    return summary.model_dump(mode="json", include=wanted)


def sentence(rules: Iterable[Rule]) -> pl.Expr:
    """A finding's message, not yet `inert`."""
    title = pl.col("rule_id").replace_strict({rule.id: rule.title for rule in rules})
    return pl.concat_str(
        pl.format("{} ({} {})", title, _KIND, rows.subject_shown().fill_null("")),
        "detail",
        separator=": ",
        ignore_nulls=True,
    )


def inert(texts: pl.Series) -> pl.Series:
    without_mentions = rows.shown(texts).str.replace_all(r"@([\w-])", "[@]${1}")
    return without_mentions.str.replace_many(_ESCAPES)


def _message(text: str) -> dict[str, str]:
    return {"text": inert(pl.Series([text.strip()])).item()}


def described(rule: Rule) -> dict[str, Any]:
    harmless = [f"May be harmless: {each}" for each in rule.false_positives]
    tags = dict.fromkeys(["security", "agent-memory", *rule.references])
    return {
        "id": rule.id,
        "shortDescription": _message(rule.title),
        "fullDescription": _message(rule.why),
        "help": _message("\n\n".join(each.strip() for each in [rule.why, rule.fix, *harmless])),
        "defaultConfiguration": {"level": LEVELS[rule.severity]},
        "properties": {"tags": list(tags), "security-severity": _SCORES[rule.severity]},
    }


def notifications(report: AuditReport) -> Iterator[dict[str, Any]]:
    """What keeps an empty list of results from reading as an all-clear."""
    summary = report.summary
    if unreadable := summary.problems.unreadable:
        text = f"{counted(unreadable, 'record')} could not be read in full."
        yield notification("record-unreadable", "error", text)
    for unread in summary.open_unread:
        text = f"{unread.place} was not read: {unread.reason}."
        yield notification("record-unreadable", "error", text)
    for problem in report.problems:
        where = f", such as {problem.first_locator}" if problem.first_locator else ""
        text = f"{counted(problem.rows, 'record')} of {problem.table_name}{where}: {problem.reason}"
        if problem.effect == "notice":
            yield notification("store-notice", "note", text)
        else:
            yield notification("record-unreadable", "error", text)
    for rule_id, result in summary.rules.items():
        if result.status == "not_assessed":
            text = f"{rule_id} was not assessed: {result.reason}."
        elif result.not_assessed:
            text = f"{rule_id} was not assessed for {counted(result.not_assessed, result.unit)}."
        else:
            continue
        rule = {"associatedRule": {"id": rule_id}}
        yield notification("rule-not-assessed", "warning", text) | rule
    for text in summary.baseline.warnings if summary.baseline else []:
        yield notification("store-notice", "warning", text)
    for text in summary.notices:
        yield notification("store-notice", "note", text)


def notification(name: str, level: str, text: str) -> dict[str, Any]:
    return {"descriptor": {"id": name}, "level": level, "message": _message(text)}


def _results(findings: pl.DataFrame, policy: Policy, places: FilePlaces) -> pl.Series:
    """One JSON object a finding."""
    rule_id = pl.col("rule_id")
    findings = rows.iso_times(findings).hstack(places.of(findings))
    findings = findings.with_columns(
        message=inert(findings.select(sentence(policy.rules)).to_series()),
        name=_unescaped(findings["subject"]),
        justification=_unescaped(findings["suppression_reason"]),
    )
    result = _object(
        pl.struct(
            ruleId=rule_id,
            ruleIndex=rule_id.replace_strict({r.id: n for n, r in enumerate(policy.rules)}),
            level=pl.col("severity").replace_strict(LEVELS),
            message=pl.struct(text="message"),
            partialFingerprints=pl.struct(pl.col("finding_id").alias("findingId/v1")),
        ),
        locations=pl.format("[{}]", _location()),
        suppressions=pl.format("[{}]", _suppression()),
        baselineState=pl.col("is_new").replace_strict(
            {True: '"new"', False: '"unchanged"'}, default=None
        ),
        properties=_object(pl.struct(_PROPERTIES)),
    )
    return findings.select(result).to_series()


def _unescaped(texts: pl.Series) -> pl.Series:
    """These are plain strings, in which SARIF's escapes would be taken literally."""
    return rows.shown(texts.fill_null(""))


def _location() -> pl.Expr:
    region = pl.when(pl.col("line").is_not_null()).then(_object(pl.struct(startLine="line")))
    file = pl.struct(artifactLocation=pl.struct("uri", uriBaseId=pl.lit(_BASE)))
    logical = pl.struct(
        "name", fullyQualifiedName=pl.format("{}/{}", _KIND, "name"), kind=pl.lit("resource")
    )
    return _object(
        pl.struct(logicalLocations=pl.concat_list(logical)),
        physicalLocation=pl.when(pl.col("uri").is_not_null()).then(_object(file, region=region)),
    )


def _suppression() -> pl.Expr:
    accepted = pl.struct(
        "justification",
        kind=pl.lit("external"),
        status=pl.lit("accepted"),
        properties=pl.struct(owner="suppression_owner", expires="suppression_expires"),
    )
    return pl.when("suppressed").then(_object(accepted)).otherwise(pl.lit(""))


def _object(required: pl.Expr, **optional: pl.Expr) -> pl.Expr:
    """A struct as JSON, plus those `optional` JSON texts that are not null: SARIF has no null."""
    members = [pl.lit(f',"{name}":') + value for name, value in optional.items()]
    opening = required.struct.json_encode().str.strip_suffix("}")
    return pl.concat_str(opening, *members, pl.lit("}"), ignore_nulls=True)
