"""mem0's history database: logs each change, and removes and restores saved messages.

Plain SQL, since mem0 has no call that removes a message, and would migrate the file on opening it.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import sqlite3
import sys
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NOT_NAMED = "MEM0_HISTORY_DB is not set"


class History:
    def __init__(self, settings: Json) -> None:
        self.erases = bool(settings.get("erase"))  # An entry would repeat the text.
        # The snapshot's history does not belong to a store that is somewhere else.
        path = os.environ.get("MEM0_HISTORY_DB") or (
            None if settings["store"] else settings.get("history")
        )
        if path and not Path(path).is_file():
            raise FileNotFoundError(f"{path} is missing. Name it in MEM0_HISTORY_DB")
        if not (path or self.erases):
            print("Set MEM0_HISTORY_DB to have this logged in mem0's history.", file=sys.stderr)
        self.is_named = bool(path)
        self.db = sqlite3.connect(path or ":memory:", isolation_level=None)
        self.db.row_factory = sqlite3.Row
        atexit.register(self.db.close)

    def log(self, key: object, event: str, payload: Json, old: str | None, new: str | None) -> None:
        if self.erases or not self.is_named:
            return
        row = {
            "memory_id": str(key),
            "created_at": payload.get("created_at") or payload.get("createdAt"),
            "updated_at": datetime.now(timezone.utc).isoformat(),  # noqa: UP017 (mem0 runs on 3.10)
            "is_deleted": int(event == "DELETE"),
            "new_value": new,
        }
        if self.columns("memory_history"):  # The Node SDK's.
            self.insert("memory_history", row | {"previous_value": old, "action": event})
        else:
            row |= {"id": str(uuid.uuid4()), "event": event, "new_memory": new}
            row |= {name: payload.get(name) for name in ("actor_id", "role")}
            self.insert("history", row | {"old_memory": old, "prev_value": old})

    def inspect(self, target: Json) -> Json | str:
        if not self.is_named:
            return NOT_NAMED
        message = self.message("id", target["id"])
        if message is None:
            return "already gone"
        if hashlib.sha256(str(message["content"]).encode()).hexdigest() != target["sha256"]:
            return "changed since the snapshot"
        return message

    def revoke(self, target: Json, saved: Json) -> None:
        self.db.execute("DELETE FROM messages WHERE id = ?", [target["id"]])

    def obstacle(self, target: Json, saved: Json) -> str | None:
        if not self.is_named:
            return NOT_NAMED
        return "its id is in use" if self.message("id", target["id"]) else None

    def restore(self, target: Json, saved: Json) -> None:
        # The messages of one call have one time, so their row numbers give their order.
        is_taken = self.message("rowid", saved["rowid"])
        self.insert("messages", saved | {"rowid": None} if is_taken else saved)

    def message(self, column: str, value: object) -> Json | None:
        found = self.db.execute(f"SELECT rowid, * FROM messages WHERE {column} = ?", [value])
        return next(map(dict, found), None)

    def columns(self, table: str) -> list[str]:
        return [row["name"] for row in self.db.execute(f"PRAGMA table_info({table})")]

    def insert(self, table: str, row: Json) -> None:
        """Of `row`, the columns that this version's table has."""
        names = [name for name in ("rowid", *self.columns(table)) if name in row]
        values = ", ".join(f":{name}" for name in names)
        self.db.execute(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({values})", row)
