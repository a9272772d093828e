"""The SQLite file of mem0's Node SDK, which reads it anew for every search."""

from __future__ import annotations

import atexit
import json
import sqlite3
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Store:
    def __init__(self, settings: Json) -> None:
        path = Path(settings["store"] or settings["location"])
        if not path.is_file():  # SQLite would make an empty one.
            raise FileNotFoundError(f"{path} is no file. Name vector_store.db with --store")
        self.db = sqlite3.connect(path, isolation_level=None)
        atexit.register(self.db.close)

    def read(self, target: Json) -> Json | None:
        query = "SELECT payload, hex(vector) FROM vectors WHERE id = ?"
        for stored, vector in self.db.execute(query, [target["id"]]).fetchall():
            return {"payload": json.loads(stored), "stored": stored, "vector": vector}
        return None

    def delete(self, key: str) -> None:
        self.db.execute("DELETE FROM vectors WHERE id = ?", [key])

    def restore(self, target: Json, saved: Json) -> None:
        row = target["id"], bytes.fromhex(saved["vector"]), saved["stored"]
        self.db.execute("INSERT INTO vectors (id, vector, payload) VALUES (?, ?, ?)", row)
