"""What a third party's connector may import. See docs/contributor/connectors.md."""

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.snapshot.manifest import Recipe, Store

__all__ = ["Intake", "Place", "Recipe", "Store", "read_rows"]
