"""LangGraph's store, which LangMem writes to."""

from memaudit.store.system import System

SYSTEM = System(name="langgraph", has_adapter=True, hidden_homes=(".langgraph",))
