"""Takes memories out of mem0's export. A row's `position` is its number in the list."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import export_cuts, spans
else:
    import export_cuts
    import spans


def without(text: str, rows: list[dict[str, Any]]) -> str:
    items, ids = [], []
    # Its reader knows the form, so the list is the first thing to open with a square bracket.
    for value in spans.values_from(text, text.index("[") + 1):
        items.append((value.start, value.end))
        ids.append(value.parsed.get("id") if isinstance(value.parsed, dict) else None)
    for row in rows:
        if row["position"] > len(ids) or _digest(ids[row["position"] - 1]) != row["id_sha256"]:
            raise export_cuts.not_found(row)
    return spans.cut(text, spans.with_separators(items, {row["position"] - 1 for row in rows}))


def _digest(key: object) -> str:
    return hashlib.sha256(str(key).encode(errors="replace")).hexdigest()
