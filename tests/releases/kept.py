"""The folders that write.py has made, oldest first."""

from pathlib import Path

RELEASES = [Path(__file__).parent / version for version in ("0.1.0", "0.2.0")]
FIRST = RELEASES[0]
