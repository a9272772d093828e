"""Takes the working memory out of the threads in targets.jsonl. A dry run without --apply."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KEY = "workingMemory"


class Store:
    def __init__(self, settings: Json) -> None:
        file = Path(settings["store"] or settings["location"]).resolve()
        self.db = sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, isolation_level=None)

    def metadata(self, target: Json) -> Json | None:
        query = "SELECT {} FROM mastra_threads WHERE id = ?"
        if not (row := self.db.execute(query.format("metadata"), [target["id"]]).fetchone()):
            return None
        if isinstance(row[0], bytes) and sqlite3.sqlite_version_info < (3, 45):
            raise RuntimeError("this store holds JSONB. Use a Python with SQLite 3.45 or later")
        (text,) = self.db.execute(query.format("json(metadata)"), [target["id"]]).fetchone()
        return json.loads(text or "null") or {}

    def inspect(self, target: Json) -> Json | str:
        if not (value := (self.metadata(target) or {}).get(KEY)):
            return "already gone"
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest() != target["sha256"]:
            return "changed since the snapshot"
        return {"value": value}

    def revoke(self, target: Json, saved: Json) -> None:
        self.update(f"json_remove(metadata, '$.{KEY}')", target["id"])

    def obstacle(self, target: Json, saved: Json) -> str | None:
        if (metadata := self.metadata(target)) is None:
            return "the thread is gone"
        return "the thread has a working memory again" if metadata.get(KEY) else None

    def restore(self, target: Json, saved: Json) -> None:
        value = json.dumps(saved["value"], ensure_ascii=False)
        self.update(f"json_set(metadata, '$.{KEY}', json(?))", value, target["id"])

    def update(self, metadata: str, *values: str) -> None:
        self.db.execute(f"UPDATE mastra_threads SET metadata = {metadata} WHERE id = ?", values)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
