"""Mastra: the working memory of a resource or a thread, observations, and messages."""

from memaudit.store.system import System

SYSTEM = System(name="mastra", hidden_homes=(".mastra",))
