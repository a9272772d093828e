"""mem0, a memory layer that keeps its records in a vector database."""

from memaudit.store.system import System

SYSTEM = System(
    name="mem0",
    before=("chroma", "qdrant"),
    hidden_homes=(".mem0",),
    may_lack=("mem0's history database (history.db)", "mem0's vector store"),
)
