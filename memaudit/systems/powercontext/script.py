"""Has PowerContext forget the memories in targets.jsonl. A dry run without --apply.

--store takes its server's URL, with the token in POWERCONTEXT_TOKEN, or its SQLite file, which
needs the powercontext package.
"""

from __future__ import annotations

import asyncio
import atexit
import hashlib
import json
import os
import sys
import tempfile
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

Json = dict[str, Any]

FAMILY = "atomic-memory"


class Head(NamedTuple):
    text: str
    revision: int
    state: str
    state_version: int


class Store:
    def __init__(self, settings: Json) -> None:
        location = settings["store"] or settings["location"]
        self.api: Server | Embedded
        if location.lower().startswith(("http://", "https://")):
            self.api = Server(location)
        elif settings["needs_server"]:
            raise RuntimeError("this store is changed through its server. Give its URL as --store")
        else:
            self.api = Embedded(Path(location).resolve())
            atexit.register(self.api.opened.close)

    def inspect(self, target: Json) -> Json | str:
        head = self.api.head(target)
        if head is None:
            return "already gone"
        if head.state != "active":
            return f"already {head.state}"
        if hashlib.sha256(head.text.encode()).hexdigest() != target["sha256"]:
            return "changed since the snapshot"
        return {"revision": head.revision, "state_version": head.state_version}

    def revoke(self, target: Json, saved: Json) -> None:
        self.api.forget(target, saved["revision"], saved["state_version"])

    def obstacle(self, target: Json, saved: Json) -> str | None:
        head = self.api.head(target)
        if head is None or head.state != "forgotten":
            return f"it is {head.state if head else 'gone'}"
        if (head.revision, head.state_version) != (saved["revision"], saved["state_version"] + 1):
            return "changed since it was revoked"
        return None

    def restore(self, target: Json, saved: Json) -> None:
        self.api.restore(target)


class Embedded:
    def __init__(self, file: Path) -> None:
        if not file.is_file():  # PowerContext would make an empty store there.
            raise FileNotFoundError(f"{file} is not a file. Name the database with --store")
        self.opened = ExitStack()
        home = self.opened.enter_context(tempfile.TemporaryDirectory())
        os.environ.update(OTEL_SDK_DISABLED="true", DO_NOT_TRACK="1", POWERCONTEXT_HOME=home)
        from powercontext.builtin.persistence.sqlite import SQLiteConfig
        from powercontext.builtin.runtime import BuiltinConfig, open_builtin_runtime

        self.run = self.opened.enter_context(asyncio.Runner()).run
        config = BuiltinConfig(database=SQLiteConfig(url=f"sqlite+aiosqlite:///{file}"))
        opening = open_builtin_runtime(config, scheduler_path=Path(home, "scheduler.db"))
        self.memories = self.run(opening.__aenter__()).atomic_memory.for_scope
        self.opened.callback(lambda: self.run(opening.__aexit__(None, None, None)))

    def head(self, target: Json) -> Head | None:
        from powercontext.builtin.scope.errors import ScopeNotFoundError
        from powercontext.errors import ArtifactNotFoundError

        try:
            found = self.run(self.memories(target["scope"]).get(target["id"]))
        except (ArtifactNotFoundError, ScopeNotFoundError):
            return None
        text, state = found.artifact.content.text, found.state
        return Head(text, found.ref.revision, state.state.value, state.state_version)

    def forget(self, target: Json, revision: int, state_version: int) -> None:
        expected = {"expected_revision": revision, "expected_state_version": state_version}
        self.run(self.memories(target["scope"]).forget(target["id"], **expected))

    def restore(self, target: Json) -> None:
        self.run(self.memories(target["scope"]).restore(target["id"]))


class Server:
    def __init__(self, url: str) -> None:
        self.url = urlsplit(url)
        self.headers = {"Content-Type": "application/json"}
        if token := os.environ.get("POWERCONTEXT_TOKEN", "").strip():
            self.headers["Authorization"] = f"Bearer {token}"

    def ask(self, path: str, body: Json | None = None) -> Any:
        connect = HTTPSConnection if self.url.scheme == "https" else HTTPConnection
        method, data = ("POST", json.dumps(body)) if body else ("GET", None)
        with closing(connect(self.url.netloc.rpartition("@")[2], timeout=60)) as connection:
            connection.request(method, self.url.path.rstrip("/") + path, data, self.headers)
            response = connection.getresponse()
            # A 404 too: PowerContext keeps every memory, so this would be the wrong server.
            if response.status != 200:
                raise RuntimeError(f"HTTP {response.status} for {method} {path}")
            return json.load(response)

    def head(self, target: Json) -> Head | None:
        scope, key = (quote(target[part], safe="") for part in ("scope", "id"))
        path = f"/v1/scopes/{scope}/artifacts/{FAMILY}/{key}"
        state = self.ask(f"{path}/state")
        revision = state["artifact"]["revision"]
        text = self.ask(f"{path}/revisions/{revision}")["content"]["text"]
        return Head(text, revision, state["state"], state["state_version"])

    def forget(self, target: Json, revision: int, state_version: int) -> None:
        artifact = {"family": FAMILY, "artifact_id": target["id"], "revision": revision}
        expected = {"artifact": artifact, "state_version": state_version}
        body = {"scope_id": target["scope"], "target": expected, "state": "forgotten"}
        self.ask(f"/v1/{FAMILY}/lifecycle", body)

    def restore(self, target: Json) -> None:
        body = {"scope_id": target["scope"], "target": {"artifact_id": target["id"]}}
        self.ask(f"/v1/{FAMILY}/restorations", body)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    import runner

    sys.exit(runner.main(Store))
