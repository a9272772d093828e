"""Undoes what revoke.py did, and nothing else. A dry run without --apply."""

import sys

sys.dont_write_bytecode = True

import runner
from revoke import Store

sys.exit(runner.main(Store, undo=True))
