"""Undoes revoke.py. A dry run without --apply. The work is done in edit_files.py."""

import sys

sys.dont_write_bytecode = True

from edit_files import main

sys.exit(main(undo=True))
