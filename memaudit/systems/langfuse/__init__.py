"""Traces exported from Langfuse."""

from memaudit.store.system import System

SYSTEM = System(name="langfuse")
