"""mem0, a memory layer that keeps its records in a vector database."""

from memaudit.store.system import System

GRAPH_STORE = "mem0's graph store, if one is configured (1.x searches it too)"

SYSTEM = System(
    name="mem0",
    before=("chroma", "qdrant"),
    has_adapter=True,
    hidden_homes=(".mem0",),
    may_lack=("mem0's history database (history.db)", "mem0's vector store", GRAPH_STORE),
)
