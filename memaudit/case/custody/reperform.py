"""Scans a copy of a case again, by its own policy and as-of time, and compares the results.

The policy is as hostile as the rest. Its SQL can reach the snapshot alone, it may spill only so
much, and a model that it names is never loaded.
"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from memaudit.case.custody.models import Difference, Reperformance
from memaudit.case.folder import FINDINGS, POLICY, SUMMARY, CaseFolder
from memaudit.case.scan import ScanRequest, scan_case
from memaudit.documents import read_json
from memaudit.errors import MemauditError, first_line
from memaudit.policy.findings.table import SCHEMA
from memaudit.policy.load import load_resolved
from memaudit.policy.schema.policy import Policy
from memaudit.policy.store_rules import check_sql, reads
from memaudit.reporting.summary import Summary
from memaudit.runtime.limits import spilling_at_most
from memaudit.runtime.progress import Progress
from memaudit.snapshot.failures import ShortageError, explained
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.mask import mask_all
from memaudit.version import __version__

SPILL_GROWTH, SPILL_ALLOWANCE = 20, 2**30

_LISTED = 20
_FROM_A_BASELINE = ("stalled_log", "removed_entries")
_BY_A_BASELINE = ("is_new", "reported_rows", "reported_users")
_WORDING = ("detail", "excerpt", "match_start", "match_end")
# Of the summary: what is about the scan itself, and what adds up the findings of all rules.
_NO_RESULT = ("tool_version", "findings_sha256", "policy_sha256", "baseline")
_TOTALS = (
    *("counts.findings", "counts.flagged", "counts.suppressed"),
    *("severities", "verdicts", "stores", "suppressions"),
)
_DAMAGE = (duckdb.Error, pa.ArrowException, pl.exceptions.PolarsError)


def reperform_scan(copy: CaseFolder, progress: Progress) -> Reperformance:
    """`copy` is scratch: its results are replaced."""
    size = sum(path.stat().st_size for path in copy.snapshot.rglob("*"))
    room = min(SPILL_GROWTH * size + SPILL_ALLOWANCE, shutil.disk_usage(copy.path).free // 2)
    try:
        with spilling_at_most(room), explained(copy.path):
            return _reperform(copy, progress)
    except ShortageError as error:
        raise ShortageError(
            f"{error} To re-perform a scan, at most {room / 10**6:,.0f} MB is spilled to TMPDIR."
        ) from None
    except _DAMAGE as error:
        raise MemauditError(f"{copy.path} cannot be scanned again: {first_line(error)}.") from None


def _reperform(copy: CaseFolder, progress: Progress) -> Reperformance:
    then = read_json(Summary, copy.path / SUMMARY)
    faults = list(copy.mismatches(then))
    policy = load_resolved(copy.path / POLICY)
    check_sql(policy.rules)
    skipped = dict(_out_of_reach(policy, then))
    stored = copy.findings.rename(copy.path / f"stored.{FINDINGS}")
    declared = then.lineage_from if then.boundary.basis == "flag" else None
    request = ScanRequest(policy.without_classifier(), declared, then.as_of, None)
    now = scan_case(copy, request, progress)

    gaps = [f"The rule {rule_id}: {reason}." for rule_id, reason in skipped.items()]
    columns, ignored = set(SCHEMA.names), {*_NO_RESULT, *(f"rules.{each}" for each in skipped)}
    if then.baseline:
        columns -= {*_BY_A_BASELINE}
        gaps.append("Which findings are new, and the trend: the baseline is another case.")
    if any(each.rules[id].matched for each in (then, now) for id in each.rules.keys() & skipped):
        ignored |= {*_TOTALS}
        gaps.append("The summary's totals of findings, which include those rules'.")
    if then.tool_version != __version__:
        columns -= {*_WORDING}
        gaps.append(f"The wording of findings: memaudit {then.tool_version} scanned the case.")
    compared, differing, first = _compare(copy, stored, sorted(columns), list(skipped))
    unequal = _unequal(then.model_dump(mode="json"), now.model_dump(mode="json"), ignored)
    # Only a snapshot of a later release lists what was not read, so that key is never excused.
    absent = {*Summary.model_fields} - then.model_fields_set - {"unread"}
    for key in unequal:
        if key in absent:
            gaps.append(f"The summary's {key}: it has none, as that of an earlier release.")
        else:
            faults.append(key)
    return Reperformance(
        agrees=not (differing or faults),
        scanned_by=then.tool_version,
        reperformed_by=__version__,
        policy_version=policy.version,
        policy_sha256=then.policy_sha256,
        as_of=then.as_of,
        compared=compared,
        differing=differing,
        differences=first,
        summary_differences=mask_all(faults),
        not_reperformed=gaps,
    )


def _out_of_reach(policy: Policy, then: Summary) -> Iterator[tuple[str, str]]:
    for rule in policy.rules:
        if rule.classifier:
            yield rule.id, "a model that a case names is never loaded"
        elif then.baseline and any(reads(rule, table) for table in _FROM_A_BASELINE):
            yield rule.id, "it reads the baseline, which is another case"


def _compare(
    copy: CaseFolder, stored: Path, columns: Sequence[str], skipped: Sequence[str]
) -> tuple[int, int, list[Difference]]:
    """How many of the case's findings were compared, how many findings differ, and the first."""
    with Snapshot(copy.snapshot, {"stored": stored, "found": copy.findings}) as snapshot:
        then, now = (
            snapshot.view(
                f"SELECT {', '.join(columns)} FROM {table} "
                f"WHERE list_contains({literals(skipped)}, rule_id) IS NOT true",
                table,
            )
            for table in ("stored", "found")
        )
        differences = snapshot.keep(
            f"""
            SELECT if(count(DISTINCT side) = 2, 'changed', min(side)) AS kind,
                   min(rule_id)::TEXT AS rule_id, finding_id::TEXT AS finding_id
            FROM (SELECT 'added' AS side, * FROM (FROM {then} EXCEPT ALL FROM {now})
                  UNION ALL SELECT 'missing', * FROM (FROM {now} EXCEPT ALL FROM {then}))
            GROUP BY finding_id
            """,
            "differences",
        )
        first = snapshot.rows(f"FROM {differences} ORDER BY kind DESC, 2, 3 LIMIT {_LISTED}")
        return (
            snapshot.value(f"SELECT count(*) FROM {then}"),
            snapshot.value(f"SELECT count(*) FROM {differences}"),
            [Difference(**row) for row in mask_all(first)],
        )


def _unequal(then: dict[str, Any], now: dict[str, Any], ignored: set[str]) -> Iterator[str]:
    """The keys of the summary that differ, two deep."""
    for key, said in then.items():
        found = now[key]
        if key in ignored or said == found:
            continue
        if not (isinstance(said, dict) and isinstance(found, dict)):
            yield key
            continue
        for inner in sorted(said.keys() | found.keys()):
            if said.get(inner) != found.get(inner) and f"{key}.{inner}" not in ignored:
                yield f"{key}.{inner}"
