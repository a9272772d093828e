"""AutoGen's AgentChat: the state of an agent or team, and a ListMemory, saved as JSON."""

from memaudit.store.system import System

SYSTEM = System(name="autogen")
