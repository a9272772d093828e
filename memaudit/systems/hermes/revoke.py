"""Hermes's entries are cut at their separators, under Hermes's own lock."""

from pathlib import Path

from memaudit.plans.renderers.base import Caveats
from memaudit.plans.renderers.file_records import Layout
from memaudit.systems.hermes.recipe import HermesRecipe


class _Entries(Layout):
    script = Path(__file__).with_name("script.py")


FILE_LAYOUTS = {HermesRecipe: _Entries}
FILE_CAVEATS = {
    "hermes": Caveats(
        leaves=("Hermes's state.db, its .bak files, pending writes and archived skills.",)
    )
}
