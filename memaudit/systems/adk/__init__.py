"""The session database of Google's Agent Development Kit."""

from memaudit.store.system import System

SYSTEM = System(name="adk", hidden_homes=(".adk",))
