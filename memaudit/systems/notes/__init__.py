"""Folders of notes, and the instruction files of coding agents."""

from memaudit.store.system import System

SYSTEM = System(name="notes", stage="fallback")
