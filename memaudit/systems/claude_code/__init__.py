"""Claude Code."""

from pathlib import Path

from memaudit.store.system import DECLARATION, load_system

SYSTEM = load_system(Path(__file__).with_name(DECLARATION))
