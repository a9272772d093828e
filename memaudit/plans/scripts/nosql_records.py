"""Deletes the Redis or MongoDB records in targets.jsonl. A dry run without --apply.

Needs only the server's client, `redis` or `pymongo`.
"""

from __future__ import annotations

import hashlib
import json
import re
import sys
from importlib import import_module
from typing import Any

Json = dict[str, Any]

_STEP = re.compile(r'\."([^"]+)"|\.([^.\[]+)|\[(-?\d+)\]')


class Store:
    def __init__(self, settings: Json) -> None:
        self.server = import_module("server").Server(settings)
        self.cell = import_module("nosql_rows").cell
        self.settings = settings

    def inspect(self, target: Json) -> Json | str:
        found = self.server.read(self.settings["table"], target["id"])
        if isinstance(found, str):
            return found
        fields, saved = found
        if self.digest(fields) != target["sha256"]:
            return "changed since the snapshot"
        return dict(saved)

    def revoke(self, target: Json, saved: Json) -> None:
        self.server.remove(saved)

    def obstacle(self, target: Json, saved: Json) -> Any:
        return self.server.obstacle(saved)

    def restore(self, target: Json, saved: Json) -> None:
        self.server.restore(saved)

    def digest(self, fields: Json) -> str | None:
        """Of the text as the snapshot took it: from the first origin that has any."""
        texts = [self.value(fields, origin) for origin in self.settings["origins"]]
        text = next((each for each in texts if each and each.strip()), texts[-1])
        text = texts[0] if text is None else text
        return None if text is None else hashlib.sha256(text).hexdigest()

    def value(self, fields: Json, origin: Json) -> Any:
        if "column" not in origin:
            return self.cell(origin["value"])
        value = self.cell(fields if origin["column"] == "_other" else fields.get(origin["column"]))
        if "path" not in origin or value is None:
            return value
        try:
            value = json.loads(value)
            for quoted, name, index in _STEP.findall(origin["path"]):
                value = value[int(index) if index else quoted or name]
        except (ValueError, LookupError, TypeError):
            return None
        return self.cell(value)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
