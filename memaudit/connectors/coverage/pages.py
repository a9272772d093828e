"""Tells from the envelope of an API's answer that an export is only some of its pages."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memaudit.store.usual_names import folded

_NEXT = {
    *("next", "nextpage", "nextpageurl", "nextpagetoken", "nextpageoffset", "nextcursor"),
    *("nexttoken", "nextlink", "odatanextlink", "hasmore", "hasnext", "hasnextpage"),
}
_TOTAL = frozenset(("count", "total", "totalcount"))
_WRAPPERS = frozenset(("links", "meta", "pagination", "paging", "pageinfo"))


class Page(NamedTuple):
    """`total` is the number of records in all pages, if the envelope says."""

    location: str
    records: int
    has_next: bool
    total: int | None


def is_about_paging(key: str) -> bool:
    return folded(key) in _NEXT | _TOTAL | _WRAPPERS


def page_of(location: str, records: int, envelope: Mapping[str, Any]) -> list[Page]:
    """The page that the keys beside the records describe, or none."""
    said = {folded(key): value for key, value in envelope.items()}
    for wrapped in [said[key] for key in _WRAPPERS & said.keys() if isinstance(said[key], dict)]:
        said |= {folded(key): value for key, value in wrapped.items()}
    if not (following := [said[key] for key in _NEXT & said.keys()]):
        return []
    totals = [said[key] for key in _TOTAL & said.keys() if type(said[key]) is int]
    return [Page(location, records, any(following), max(totals, default=None))]


def missing_pages(pages: Sequence[Page]) -> str | None:
    """Why the pages that were given are not all. A `count` may be that of one page only."""
    records = sum(page.records for page in pages)
    total = max((page.total or 0 for page in pages), default=0)
    if total > records:
        return f"further pages are missing: the export has {records:,} of {total:,} records"
    if pages and all(page.has_next for page in pages):
        return "further pages are missing: fetch them, and give all together"
    return None
