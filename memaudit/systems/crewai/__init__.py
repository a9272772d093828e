"""CrewAI: its LanceDB store, and the SQLite table of long-term memories that came before."""

from memaudit.store.system import System

SYSTEM = System(name="crewai")
