"""Reads a rendered page, and makes the pages of a store."""

from html.parser import HTMLParser

import memaudit

ATTACK = (
    '"\'></title></style></script><script>window.owned=1</script><img src=x onerror="owned=1">'
    "<a href=https://evil.example/a>{{7*7}}\u202e\x1b"
)


class Page(HTMLParser):
    """`text` is what a reader sees, with its white space collapsed."""

    def __init__(self, path):
        super().__init__()
        self.path = path
        self.source = path.read_text(encoding="utf-8")
        self.elements = []
        self._pieces = []
        self._is_code = False
        self.feed(self.source)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._is_code = tag in ("script", "style")

    def handle_endtag(self, tag):
        self._is_code = False

    def handle_data(self, data):
        if not self._is_code:
            self._pieces.append(data)


def audit_page(store, folder):
    memaudit.audit(store.location, folder / "case")
    return Page(folder / "case" / "report.html")


def all_pages(case, folder, memory_id, source):
    case.report(folder / "audit.html")
    case.trace(memory_id, report=folder / "trace.html")
    case.plan(folder / "plan", sources=source)
    case.report(folder / "response.html", kind="response", plans=folder / "plan")
    paths = {name: f"{name}.html" for name in ("audit", "trace", "response")}
    paths["plan"] = "plan/report.html"
    return {name: Page(folder / path) for name, path in paths.items()}
