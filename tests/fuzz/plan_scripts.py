"""The scripts that go into plans, imported as they are there: by their bare names."""

import sys
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from memaudit.plans import scripts

with patch.object(sys, "path", [str(Path(scripts.__file__).parent), *sys.path]):
    entry_cuts, export_cuts, spans = map(import_module, ("entry_cuts", "export_cuts", "spans"))
    sys.modules["hermes_layout"] = import_module("memaudit.systems.hermes.script")
