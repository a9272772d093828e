"""Folders of notes, and the instruction files of coding agents."""

from pathlib import Path

from memaudit.store.system import DECLARATION, load_system

SYSTEM = load_system(Path(__file__).with_name(DECLARATION))
