"""What a run that may take hours tells the person who waits for it."""

import sys

from memaudit.text.display import defang_web_links, reveal


def notify(message: str) -> None:
    print(defang_web_links(reveal(message)), file=sys.stderr, flush=True)
