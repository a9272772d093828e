"""Letta's agent files (.af), which hold an agent's memory blocks, tools and messages."""

from memaudit.store.system import System

ARCHIVE = "Letta's archival memory, which an agent file does not hold"

SYSTEM = System(name="letta", may_lack=(ARCHIVE,))
