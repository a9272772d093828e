"""mem0's records in Redis or MongoDB, through the server's own client.

mem0's classes for these servers change their search indexes on opening, so they are not used.
"""

from __future__ import annotations

import json
from contextlib import suppress
from importlib import import_module
from typing import Any

Json = dict[str, Any]


class Store:
    def __init__(self, settings: Json) -> None:
        self.server = import_module("server").Server(settings)
        self.cell = import_module("nosql_rows").cell
        self.table, self.is_redis = settings["table"], settings["backend"] == "redis"
        self.checked: dict[str, Json] = {}

    def read(self, target: Json) -> Json | None:
        key = str(target["id"])
        found = self.server.read(self.table, f"{self.table[-1]}:{key}" if self.is_redis else key)
        if isinstance(found, str):
            return None
        fields, saved = found
        self.checked[key] = saved
        return {"payload": self.payload(fields), "record": saved}

    def payload(self, fields: Json) -> Any:
        if not self.is_redis:
            return json.loads(self.cell(fields.get("payload") or {}))
        payload = {"data": (self.cell(fields.get("memory")) or b"").decode(errors="replace")}
        with suppress(ValueError, TypeError):
            payload.update(json.loads(fields.get("metadata") or ""))
        return payload

    def delete(self, key: str) -> None:
        self.server.remove(self.checked.pop(str(key)))

    def restore(self, target: Json, saved: Json) -> None:
        self.server.restore(saved["record"])
