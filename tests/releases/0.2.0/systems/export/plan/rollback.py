"""Undoes revoke.py. A dry run without --apply. The work is done in clean_export.py."""

import sys

sys.dont_write_bytecode = True

from clean_export import main

sys.exit(main(undo=True))
