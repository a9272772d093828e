"""Qdrant, a vector database."""

from memaudit.store.system import System

SYSTEM = System(name="qdrant", hidden_homes=(".qdrant",))
