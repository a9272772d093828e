"""Traces one memory of a case, with what the last scan found in it, or several together."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from memaudit.case import stages
from memaudit.case.folder import CaseFolder, write_file
from memaudit.documents import Document
from memaudit.errors import MemauditError
from memaudit.lineage.trace.build import find_memory, trace
from memaudit.lineage.trace.models import Hit, Memory, SharedTrace, Today, Trace
from memaudit.lineage.trace.shared import trace_together
from memaudit.policy.schema.rule import ACTIONS
from memaudit.reporting.incident import advice, build
from memaudit.reporting.incident.models import SharedTraceReport
from memaudit.reporting.incident.samples import masked
from memaudit.text.mask import mask

_HITS = """
SELECT rule_id, severity, if(suppressed, 'suppressed', action) AS action, detail
FROM findings
WHERE subject_kind = 'memory' AND subject = $id AND state <> 'residue' ORDER BY rule_id
"""


def trace_memory(
    case: CaseFolder, memory_id: str, page: Path | None, *, show_secrets: bool
) -> Trace:
    with stages.scanned(case, or_default=True) as scan:
        snapshot, lineage_from = scan.snapshot, scan.summary.lineage_from
        memory = find_memory(snapshot, memory_id)
        today = _today(scan, memory)
        found = trace(snapshot, memory, lineage_from, today, str if show_secrets else mask)
        found = found if show_secrets else masked(found)
        if page is not None:
            _write_page(case, page, build.trace_report(snapshot, case.path, found))
    return found


def trace_memories(
    case: CaseFolder, memory_ids: Sequence[str], page: Path | None, *, show_secrets: bool
) -> SharedTrace:
    if not memory_ids:
        raise MemauditError("Give the id of at least one memory.")
    with stages.opened(case) as snapshot:
        memories = {
            each.memory_id: each for each in map(partial(find_memory, snapshot), memory_ids)
        }
        found = trace_together(snapshot, list(memories.values()))
        found = found if show_secrets else masked(found)
        if page is not None:
            steps = advice.shared_trace_steps(case.path, found)
            _write_page(case, page, SharedTraceReport(trace=found, next_steps=steps))
    return found


def _write_page(case: CaseFolder, page: Path, report: Document) -> None:
    from memaudit.reporting.formats import format_of, html  # Slow to import, and seldom wanted.

    format_of(page, "html")
    case.check_output(page)
    write_file(page, html.render(report))


def _today(scan: stages.Scan, memory: Memory) -> Today:
    hits = scan.snapshot.rows(_HITS, id=memory.memory_id)
    otherwise = "not_assessed" if memory.text is None else "admit"
    verdict = max(
        (hit["action"] for hit in hits), key=("suppressed", *ACTIONS).index, default=otherwise
    )
    return Today(
        policy_version=scan.policy.version, verdict=verdict, hits=[Hit(**hit) for hit in hits]
    )
