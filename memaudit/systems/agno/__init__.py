"""Agno, once called Phidata: its memories, learnings and sessions in SQL."""

from memaudit.store.system import System

SYSTEM = System(name="agno")
