"""Traces one memory of a case, with what the last scan found in it."""

from pathlib import Path

from memaudit.case import stages
from memaudit.case.folder import CaseFolder, write_file
from memaudit.lineage.trace.build import find_memory, trace
from memaudit.lineage.trace.models import Hit, Memory, Today, Trace
from memaudit.policy.schema.rule import ACTIONS
from memaudit.reporting.incident import build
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
            from memaudit.reporting.formats import html  # Slow to import, and seldom wanted.

            case.check_output(page)
            write_file(page, html.render(build.trace_report(snapshot, case.path, found)))
    return found


def _today(scan: stages.Scan, memory: Memory) -> Today:
    hits = scan.snapshot.rows(_HITS, id=memory.memory_id)
    otherwise = "not_assessed" if memory.text is None else "admit"
    verdict = max(
        (hit["action"] for hit in hits), key=("suppressed", *ACTIONS).index, default=otherwise
    )
    return Today(
        policy_version=scan.policy.version, verdict=verdict, hits=[Hit(**hit) for hit in hits]
    )
