"""LangGraph's store, which LangMem writes to."""

from memaudit.store.system import System

SYSTEM = System(name="langgraph", hidden_homes=(".langgraph",))
