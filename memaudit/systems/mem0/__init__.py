"""mem0, a memory layer that keeps its records in a vector database."""

from memaudit.store.system import System

SYSTEM = System(name="mem0", before=("chroma", "qdrant"), hidden_homes=(".mem0",))
