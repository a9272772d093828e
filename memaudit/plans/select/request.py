"""What the user asks a plan to cover. Selectors add up; filters narrow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, get_args

# Unlike a selector, an option of a retrofit may select nothing.
RetrofitOption = Literal["rescore", "free-text", "before-lineage"]
RETROFIT_OPTIONS: tuple[RetrofitOption, ...] = get_args(RetrofitOption)


@dataclass(frozen=True)
class Filters:
    users: Sequence[str] = ()
    tenants: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    exclude: Sequence[str] = ()

    @property
    def can_stand_alone(self) -> bool:
        """An owner or a time window is a selection of its own."""
        return bool(self.users or self.tenants or self.since or self.until)


@dataclass(frozen=True)
class Request:
    sources: Sequence[str] = ()
    uris: Sequence[str] = ()
    hosts: Sequence[str] = ()
    sessions: Sequence[str] = ()
    rules: Sequence[str] = ()
    memories: Sequence[str] = ()
    ids_from: Path | None = None
    listed_ids: Sequence[str] = ()  # What `ids_from` holds. Only the layers above read files.
    matches: Sequence[str] = ()
    clusters: Sequence[str] = ()
    all_free_text: bool = False
    before_lineage: bool = False
    retrofit_option: RetrofitOption | None = None
    filters: Filters = Filters()
    delete: bool = False
    include_inferred: bool = False
