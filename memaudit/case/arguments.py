"""Brings what callers of the API pass into the one form that the stages take."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, cast

from memaudit.errors import MemauditError

if TYPE_CHECKING:
    from memaudit.connectors.drivers.exports.frame import Frame

    Stores = str | os.PathLike[str] | Frame | Sequence[str | os.PathLike[str] | Frame]

StrPath = str | os.PathLike[str]


def as_path(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given)


def as_strings(given: StrPath | Sequence[StrPath]) -> list[str]:
    return [
        os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)
    ]


def as_stores(given: Stores) -> list[str | Frame]:
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    if hasattr(given, "__arrow_c_stream__"):
        return [cast("Frame", given)]
    if isinstance(given, Iterable) and not isinstance(given, bytes | dict):
        return [store for each in given for store in as_stores(each)]
    raise MemauditError(
        f"A {type(given).__name__} is not a store. Give a path, a URL, or a Polars, pandas or "
        "Arrow table. Collect a lazy one first."
    )


def in_utc(instant: datetime | None) -> datetime | None:
    """A time without a zone is UTC, never the local time of whoever runs the audit."""
    return instant and instant.replace(tzinfo=instant.tzinfo or UTC).astimezone(UTC)
