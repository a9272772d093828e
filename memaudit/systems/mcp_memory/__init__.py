"""The MCP reference memory server."""

from memaudit.store.system import System

SYSTEM = System(name="mcp-memory", stage="files")
