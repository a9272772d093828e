"""PowerContext."""

from memaudit.store.system import System

SYSTEM = System(name="powercontext", hidden_homes=(".powercontext",))
