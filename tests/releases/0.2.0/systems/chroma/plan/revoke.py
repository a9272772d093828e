"""Deletes the records in targets.jsonl through Chroma's client. A dry run without --apply.

Needs chromadb, in the application's version: a newer one migrates the store on opening it.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Store:
    def __init__(self, settings: Json) -> None:
        folder = settings["store"] or settings["location"]
        if not Path(folder, "chroma.sqlite3").is_file():
            # The client would make an empty store there.
            raise FileNotFoundError(f"{folder} has no chroma.sqlite3. Name its folder with --store")
        os.environ["ANONYMIZED_TELEMETRY"] = "False"
        import chromadb

        self.client = chromadb.PersistentClient(
            folder,
            chromadb.Settings(anonymized_telemetry=False),
            tenant=settings["tenant"],
            database=settings["database"],
        )
        self.collection = functools.cache(
            lambda name: self.client.get_collection(name, embedding_function=None)
        )

    def read(self, target: Json) -> Json | None:
        parts = ["documents", "metadatas", "embeddings", "uris"]
        found = self.collection(target["collection"]).get([target["id"]], include=parts)
        if not found["ids"]:
            return None
        return {
            "document": found["documents"][0],
            "payload": found["metadatas"][0] or {},
            "vector": [float(number) for number in found["embeddings"][0]],
            "uri": found["uris"][0],
        }

    def inspect(self, target: Json) -> Json | str:
        record = self.read(target)
        if record is None:
            return "already gone"
        text = record["document"]
        if text is None:  # Then the strings of its metadata are all that it says.
            strings = [each for each in record["payload"].items() if isinstance(each[1], str)]
            text = json.dumps(sorted(strings))
        if hashlib.sha256(text.encode()).hexdigest() != target["sha256"]:
            return "changed since the snapshot"
        return record

    def revoke(self, target: Json, saved: Json) -> None:
        self.collection(target["collection"]).delete([target["id"]])

    def obstacle(self, target: Json, saved: Json) -> str | None:
        return "its id is in use" if self.read(target) else None

    def restore(self, target: Json, saved: Json) -> None:
        self.collection(target["collection"]).add(
            ids=[target["id"]],
            embeddings=[saved["vector"]],
            metadatas=[saved["payload"]] if saved["payload"] else None,
            documents=None if saved["document"] is None else [saved["document"]],
            uris=None if saved["uri"] is None else [saved["uri"]],
        )


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
