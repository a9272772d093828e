"""The text that `read.py` will find in an item, worked out before it is stored, without DuckDB.

The log holds this text's hash, so the two must agree to the byte. A test on the real stores
holds them to it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

_FIELD_NAME = re.compile(r"[A-Za-z_-]{1,24}[0-9]{0,2}")
_CREDENTIAL = re.compile(
    r"[\w-]*(?:password|passwd|secret|token|api.?key|access.?key)", re.ASCII | re.IGNORECASE
)
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z]+){1,4}")


def text_and_kind(value: Any) -> tuple[str, str | None]:
    """`value` is plain JSON, with its keys in the order that the store keeps."""
    kind = None
    if isinstance(value, dict) and value.keys() == {"kind", "content"}:
        name, content = value["kind"], value["content"]
        if isinstance(content, dict) and isinstance(name, str) and _CLASS_NAME.fullmatch(name):
            kind, value = name, content
    lines = list(_lines(value))
    return "\n".join(lines) if lines else json.dumps(value, separators=(",", ":")), kind


def in_jsonb_order(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(sorted(pairs, key=lambda pair: (len(pair[0].encode()), pair[0].encode())))


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _lines(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if isinstance(each, str) and _CREDENTIAL.fullmatch(key):
                yield f"{key}: {each}"
                continue
            if not _FIELD_NAME.fullmatch(key):
                yield key
            yield from _lines(each)
