"""Deletes the points in targets.jsonl through Qdrant's client. A dry run without --apply.

Needs qdrant-client. A server's key is taken from QDRANT_API_KEY.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TEXT_KEYS = ("data", "text", "page_content", "document", "content", "memory", "body", "chunk")


class Store:
    def __init__(self, settings: Json) -> None:
        from qdrant_client import QdrantClient, models

        self.models = models
        location = settings["store"] or settings["location"]
        if location.lower().startswith(("http://", "https://")):
            key = os.environ.get("QDRANT_API_KEY")
            self.client = QdrantClient(url=location, port=None, api_key=key)
        elif Path(location, "meta.json").is_file():
            self.client = QdrantClient(path=location)
        else:  # The client would make an empty store there, in which all seems gone.
            raise FileNotFoundError(f"{location} has no meta.json. Name its folder with --store")
        atexit.register(self.client.close)

    def read(self, target: Json) -> Json | None:
        found = self.client.retrieve(target["collection"], [target["id"]], with_vectors=True)
        return found[0].model_dump() if found else None

    def inspect(self, target: Json) -> Json | str:
        point = self.read(target)
        if point is None:
            return "already gone"
        if sha256(text_of(point["payload"] or {})) != target["sha256"]:
            return "changed since the snapshot"
        return point

    def revoke(self, target: Json, saved: Json) -> None:
        self.client.delete(target["collection"], [target["id"]], wait=True, **shard_of(saved))

    def obstacle(self, target: Json, saved: Json) -> str | None:
        return "its id is in use" if self.read(target) else None

    def restore(self, target: Json, saved: Json) -> None:
        point = self.models.PointStruct(
            id=target["id"], vector=saved["vector"] or {}, payload=saved["payload"]
        )
        self.client.upsert(target["collection"], [point], wait=True, **shard_of(saved))


def shard_of(point: Json) -> Json:
    return {} if point.get("shard_key") is None else {"shard_key_selector": point["shard_key"]}


def text_of(payload: Json) -> str | None:
    """As in the snapshot: the first of the usual keys, or else every string, one a line."""
    usual = (payload.get(key) for key in TEXT_KEYS)
    found = next((text for text in usual if text and isinstance(text, str)), None)
    return found or "\n".join(strings_in(payload)) or None


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def sha256(text: str | None) -> str | None:
    if text is None:
        return None
    return hashlib.sha256(re.sub("[\ud800-\udfff]", "\ufffd", text).encode()).hexdigest()


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
