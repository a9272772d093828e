"""Chroma, a vector database."""

from memaudit.store.system import System

SYSTEM = System(name="chroma", hidden_homes=(".chroma",))
