"""Claude Code."""

from memaudit.store.system import System

SYSTEM = System(
    name="claude-code",
    stage="files",
    before=("mcp-memory",),
    home_markers=(".claude/projects",),
    credentials=(".credentials.json", ".claude.json"),
)
