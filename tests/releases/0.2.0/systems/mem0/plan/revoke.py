"""Expires or deletes the mem0 memories in targets.jsonl. A dry run without --apply.

Needs the vector store's client and, except for Redis, MongoDB and the Node SDK's file, mem0ai. It
uses mem0's vector store classes: `Memory` itself would need a model, and would embed each text.
"""

from __future__ import annotations

import atexit
import functools
import hashlib
import inspect
import os
import re
import sys
import tempfile
from importlib import import_module
from typing import Any

Json = dict[str, Any]

EXPIRY, LONG_AGO = "expiration_date", "1970-01-01"
# mem0 hides an expired memory from search, but still shows its text to the extractor.
TEXT_KEYS, WITHHELD = ("data", "text_lemmatized", "textLemmatized"), "[revoked]"
WITHOUT_MEM0 = ("node", "redis", "mongodb")


class Store:
    """Memories and saved messages alike, each handed to its own keeper."""

    def __init__(self, settings: Json) -> None:
        self.history = import_module("history").History(settings)
        self.memories = Memories(settings, self.history)

    def keeper(self, target: Json) -> Any:
        return self.history if target.get("what") == "messages" else self.memories

    def inspect(self, target: Json) -> Any:
        return self.keeper(target).inspect(target)

    def revoke(self, target: Json, saved: Json) -> None:
        self.keeper(target).revoke(target, saved)

    def obstacle(self, target: Json, saved: Json) -> Any:
        return self.keeper(target).obstacle(target, saved)

    def restore(self, target: Json, saved: Json) -> None:
        self.keeper(target).restore(target, saved)


class Memories:
    def __init__(self, settings: Json, history: Any) -> None:
        home = tempfile.TemporaryDirectory()  # Importing mem0 writes to its home.
        atexit.register(home.cleanup)
        os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=home.name)
        self.deletes, self.provider = settings["delete"], settings["backend"]
        if self.provider not in WITHOUT_MEM0:
            from mem0 import Memory

            if not self.deletes and EXPIRY not in inspect.signature(Memory.update).parameters:
                raise RuntimeError(f"this mem0 ignores {EXPIRY}. Make the plan again with --delete")
        self.backend = import_module("backend").Store(settings)
        self.history = history
        self.vectors = functools.cache(self.open_vectors)

    def open_vectors(self, collection: str) -> Any:
        if self.provider == "pgvector":
            return self.backend.vectors
        if self.provider in WITHOUT_MEM0:
            return self.backend
        if self.provider == "chroma":
            from mem0.vector_stores.chroma import ChromaDB

            return ChromaDB(collection, client=self.backend.client)
        from mem0.vector_stores.qdrant import Qdrant

        # Never give mem0 the path: without on_disk, 1.0.0 erases that folder.
        return Qdrant(collection, 1, client=self.backend.client, on_disk=True)

    def inspect(self, target: Json) -> Json | str:
        record: Json | None = self.backend.read(target)
        if record is None:
            return "already gone"
        if not self.deletes and is_withheld(record):
            return "already expired"
        return record if has_same_text(target, record) else "changed since the snapshot"

    def revoke(self, target: Json, saved: Json) -> None:
        payload = saved["payload"]
        if self.deletes:
            self.vectors(target["collection"]).delete(target["id"])
            self.history.log(target["id"], "DELETE", payload, payload["data"], None)
        else:
            texts = {key: WITHHELD for key in TEXT_KEYS if key in payload}
            self.change(target, texts | {EXPIRY: LONG_AGO})

    def obstacle(self, target: Json, saved: Json) -> str | None:
        record = self.backend.read(target)
        if self.deletes:
            return "its id is in use" if record else None
        if record is None:
            return "deleted since"
        if record["payload"].get(EXPIRY) != LONG_AGO:
            return f"its {EXPIRY} is no longer the plan's"
        return None if is_withheld(record) else "changed since it was revoked"

    def restore(self, target: Json, saved: Json) -> None:
        payload = saved["payload"]
        if self.deletes:
            self.backend.restore(target, saved)  # mem0's insert would drop a sparse vector.
            self.history.log(target["id"], "ADD", payload, None, payload["data"])
        else:
            texts = {key: payload[key] for key in TEXT_KEYS if key in payload}
            self.change(target, texts | {EXPIRY: payload.get(EXPIRY)})

    def change(self, target: Json, fields: Json) -> None:
        payload = self.backend.read(target)["payload"]
        # pgvector replaces a payload, and the others merge into it.
        change = payload | fields if self.provider == "pgvector" else fields
        self.vectors(target["collection"]).update(target["id"], vector=None, payload=change)
        self.history.log(target["id"], "UPDATE", payload, payload["data"], fields["data"])


def is_withheld(record: Json) -> bool:
    payload = record["payload"] or {}
    return bool(payload.get(EXPIRY) == LONG_AGO and payload.get("data") == WITHHELD)


def has_same_text(target: Json, record: Json) -> bool:
    text = (record["payload"] or {}).get("data")
    if not isinstance(text, str):
        return False
    encoded = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
    return bool(hashlib.sha256(encoded).hexdigest() == target["sha256"])


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
