"""The write-time gate and recorder. Nothing here imports DuckDB. See docs/retrofit/gate.md."""

import memaudit.preload  # noqa: F401
from memaudit.gate.api import Gate
from memaudit.gate.candidate import Candidate, Outcome, Provenance, Quarantined
from memaudit.gate.recorder.orm import keep_log_tables
from memaudit.gate.turns import Turn, fetched, turn
from memaudit.lineage.evidence import Definition
from memaudit.policy.row.python import Hit

__all__ = [
    "Candidate",
    "Definition",
    "Gate",
    "Hit",
    "Outcome",
    "Provenance",
    "Quarantined",
    "Turn",
    "fetched",
    "keep_log_tables",
    "turn",
]
