"""What a report quotes from the store, with its secrets masked."""

from typing import Any, TypeVar

from memaudit.documents import Document
from memaudit.reporting.incident import models
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import mask, mask_all

_EXCERPT = 240

D = TypeVar("D", bound=Document)


def masked(document: D) -> D:
    return type(document).model_validate(mask_all(document.model_dump()))


def samples(snapshot: Snapshot, query: str, **parameters: Any) -> list[models.Sample]:
    """`query` starts at its FROM."""
    rows = snapshot.rows(f"SELECT memory_id, user_id, created_at, text {query}", **parameters)
    return [models.Sample(excerpt=_shortened(row.pop("text")), **mask_all(row)) for row in rows]


def _shortened(text: str | None) -> str | None:
    text = text and mask(text)
    return f"{text[:_EXCERPT]}…" if text and len(text) > _EXCERPT else text
