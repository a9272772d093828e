"""Forensics and audit for the memory stores of LLM agents."""

from typing import TYPE_CHECKING, Any

from memaudit.errors import MemauditError
from memaudit.runtime.limits import limits
from memaudit.version import __version__

if TYPE_CHECKING:
    from memaudit.case.api import Case
    from memaudit.case.audit import audit, verify

__all__ = ["Case", "MemauditError", "__version__", "audit", "limits", "verify"]


def __getattr__(name: str) -> Any:
    # DuckDB, Polars and Arrow take a while to import, and `--help` needs none of them.
    if name in ("Case", "audit", "verify"):
        from memaudit.case import audit

        return getattr(audit, name)
    raise AttributeError(f"module 'memaudit' has no attribute {name!r}")
