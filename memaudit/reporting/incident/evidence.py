"""The audit report's table of source definitions and their declarations."""

from memaudit.reporting.incident.models import DefinitionView, EvidenceView
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import mask_all

DEFINITIONS_SHOWN = 20

_GROUP = ", ".join(name for name in DefinitionView.model_fields if name not in ("writes", "live"))
_RECORDED = (
    "coalesce(definition_name, definition_version, definition_fingerprint, bound_by) NOT NULL"
)
_DEFINITIONS = f"""
SELECT {_GROUP}, sum(writes) AS writes, sum(live) AS live, count(*) OVER () AS total
FROM (
    SELECT {_GROUP}, count(DISTINCT (write_id, memory_id, written_at)) AS writes, 0 AS live
    FROM write_evidence WHERE {_RECORDED} GROUP BY ALL
    UNION ALL
    SELECT {_GROUP}, 0, count(DISTINCT memory_id)
    FROM memory_evidence WHERE {_RECORDED} AND state = 'live' GROUP BY {_GROUP}
)
GROUP BY {_GROUP} ORDER BY live DESC, writes DESC, {_GROUP} LIMIT {DEFINITIONS_SHOWN}
"""


def evidence_view(snapshot: Snapshot) -> EvidenceView | None:
    rows = snapshot.rows(_DEFINITIONS) if snapshot.manifest.rows("evidence") else []
    totals = [row.pop("total") for row in rows]
    return EvidenceView(definitions=mask_all(rows), total=totals[0]) if rows else None
