"""Expires or deletes the mem0 memories in targets.jsonl. A dry run without --apply.

Needs mem0ai and its vector store's client. It uses mem0's vector store and history classes:
`Memory` itself would need a model, and would embed each text again.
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
from datetime import datetime, timezone
from importlib import import_module
from pathlib import Path
from typing import Any

Json = dict[str, Any]

EXPIRY, LONG_AGO = "expiration_date", "1970-01-01"


class Store:
    def __init__(self, settings: Json) -> None:
        home = tempfile.TemporaryDirectory()  # Importing mem0 writes to its home.
        atexit.register(home.cleanup)
        os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=home.name)
        from mem0 import Memory
        from mem0.memory.storage import SQLiteManager

        self.deletes, self.provider = settings["delete"], settings["backend"]
        if not self.deletes and EXPIRY not in inspect.signature(Memory.update).parameters:
            raise RuntimeError(f"this mem0 ignores {EXPIRY}. Make the plan again with --delete")
        # The snapshot's history does not belong to a store that is somewhere else.
        history = os.environ.get("MEM0_HISTORY_DB") or (
            None if settings["store"] else settings.get("history")
        )
        if history and not Path(history).is_file():
            raise FileNotFoundError(f"{history} is missing. Name it in MEM0_HISTORY_DB")
        if not history:
            print("Set MEM0_HISTORY_DB to have this logged in mem0's history.", file=sys.stderr)
        self.backend = import_module("backend").Store(settings)
        self.history = SQLiteManager(history) if history and settings["apply"] else None
        self.vectors = functools.cache(self.open_vectors)

    def open_vectors(self, collection: str) -> Any:
        if self.provider == "pgvector":
            return self.backend.vectors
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
        if not has_same_text(target, record):
            return "changed since the snapshot"
        if not self.deletes and record["payload"].get(EXPIRY) == LONG_AGO:
            return "already expired"
        return record

    def revoke(self, target: Json, saved: Json) -> None:
        if self.deletes:
            self.vectors(target["collection"]).delete(target["id"])
            self.log(target, saved["payload"], "DELETE")
        else:
            self.set_expiry(target, LONG_AGO)

    def obstacle(self, target: Json, saved: Json) -> str | None:
        record = self.backend.read(target)
        if self.deletes:
            return "its id is in use" if record else None
        if record is None:
            return "deleted since"
        if record["payload"].get(EXPIRY) != LONG_AGO:
            return f"its {EXPIRY} is no longer the plan's"
        return None if has_same_text(target, record) else "changed since it was revoked"

    def restore(self, target: Json, saved: Json) -> None:
        if self.deletes:
            self.backend.restore(target, saved)  # mem0's insert would drop a sparse vector.
            self.log(target, saved["payload"], "ADD")
        else:
            self.set_expiry(target, saved["payload"].get(EXPIRY))

    def set_expiry(self, target: Json, date: str | None) -> None:
        payload = self.backend.read(target)["payload"] | {EXPIRY: date}
        # pgvector replaces a payload, and the others merge into it.
        change = payload if self.provider == "pgvector" else {EXPIRY: date}
        self.vectors(target["collection"]).update(target["id"], vector=None, payload=change)
        self.log(target, payload, "UPDATE")

    def log(self, target: Json, payload: Json, event: str) -> None:
        if self.history:
            self.history.add_history(
                str(target["id"]),
                None if event == "ADD" else payload["data"],
                None if event == "DELETE" else payload["data"],
                event,
                created_at=payload.get("created_at"),
                updated_at=datetime.now(timezone.utc).isoformat(),  # noqa: UP017 (mem0 runs on 3.10)
                is_deleted=int(event == "DELETE"),
                actor_id=payload.get("actor_id"),
                role=payload.get("role"),
            )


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
