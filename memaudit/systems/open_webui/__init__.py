"""Open WebUI, which keeps each memory twice: as a row, and as a vector that its search returns."""

from memaudit.store.system import System

VECTORS = "Open WebUI's vector store, whose copies of the memories are what its search returns"

SYSTEM = System(
    name="open-webui",
    before=("mem0", "chroma"),
    hidden_homes=(".open-webui",),
    credentials=(".webui_secret_key",),
    may_lack=(VECTORS,),
)
