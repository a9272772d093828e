"""Graphiti, a knowledge graph of episodes, the facts drawn from them, and entities."""

from memaudit.store.system import System

LIVE_GRAPH = "the graph that the export came from"

SYSTEM = System(name="graphiti", may_lack=(LIVE_GRAPH,))
