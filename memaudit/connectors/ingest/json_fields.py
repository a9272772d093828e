"""Lenient accessors for other programs' JSON: a value of the wrong type reads as empty."""

import hashlib
from datetime import UTC, datetime
from typing import Any


def instant(value: Any) -> datetime | None:
    """From ISO 8601 or epoch seconds. These systems write UTC."""
    try:
        if isinstance(value, str) and "-" in value:
            at = datetime.fromisoformat(value)
            return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
        return datetime.fromtimestamp(float(value), UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def object_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def encoded(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def digest(text: str | bytes) -> str:
    return hashlib.sha256(encoded(text)).hexdigest()
