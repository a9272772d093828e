"""OpenClaw."""

from memaudit.store.system import System

SYSTEM = System(
    name="openclaw", stage="files", before=("claude-code",), home_markers=(".openclaw",)
)
