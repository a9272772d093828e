"""Hermes Agent."""

from memaudit.store.system import System

SYSTEM = System(
    name="hermes",
    stage="files",
    before=("openclaw", "claude-code"),
    home_markers=(".hermes",),
    credentials=("auth.json",),
)
