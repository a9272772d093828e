"""Traces exported from LangSmith."""

from memaudit.store.system import System

SYSTEM = System(name="langsmith")
