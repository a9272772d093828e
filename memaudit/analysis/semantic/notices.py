"""What a run that may take hours tells the person who waits for it."""

import sys

from memaudit.text.display import defang_web_links, reveal
from memaudit.text.wording import counted


def notify(message: str) -> None:
    print(defang_web_links(reveal(message)), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(max(1, round(seconds)), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return f"{seconds / 3600:,.1f} hours"
