"""Qdrant without Qdrant: local folders as its client writes them, and a stand-in server."""

import json
import pickle
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

_OPENING = b"\x80\x04cqdrant_client.http.models.models\nPointStruct\n)\x81"


def pickled_point(key, payload, vector=(0.5, 0.25), protocol=4):
    state = {"__dict__": {"id": key, "vector": list(vector), "payload": payload}}
    return _OPENING + pickle.dumps(state, protocol)[:-1] + b"b."


def point_around(opcodes):
    """A point whose payload is whatever these opcodes build."""
    return _OPENING + b"}\x8c\x08__dict__}(\x8c\x02idK\x01\x8c\x07payload" + opcodes + b"usb."


def write_local(folder, collections):
    """Each collection is a list of (id, payload) pairs, or of raw pickles."""
    for name, points in collections.items():
        (folder / "collection" / name).mkdir(parents=True)
        with closing(sqlite3.connect(folder / "collection" / name / "storage.sqlite")) as db, db:
            db.execute("CREATE TABLE points (id TEXT PRIMARY KEY, point BLOB)")
            raw = [each if isinstance(each, bytes) else pickled_point(*each) for each in points]
            db.executemany("INSERT INTO points VALUES (?, ?)", enumerate(raw))
    meta = {"collections": {name: {} for name in collections}, "aliases": {}}
    (folder / "meta.json").write_text(json.dumps(meta))
    return folder


class StandIn(HTTPServer):
    """Lists, counts and scrolls as the published REST API does, with faults to switch on."""

    def __init__(self, collections, key=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.collections, self.key = collections, key
        self.requests = []
        self.failures = []  # Statuses with which to answer the next requests.
        self.redirect_to = None
        self.overcount = 0
        self.largest_limit = 10_000
        self.loops = False
        self.allows_exact = True

    def answer(self, path, body, key):
        self.requests.append((path, body))
        if self.failures:
            return self.failures.pop(0), None
        if self.redirect_to:
            return 307, None
        if key != self.key:
            return 401, f"Invalid key {key}"
        if path == "/collections":
            return 200, {"collections": [{"name": name} for name in self.collections]}
        parts = path.split("/")
        if len(parts) != 5 or unquote(parts[2]) not in self.collections:
            return 404, None
        points = self.collections[unquote(parts[2])]
        if parts[4] == "count":
            if body["exact"] and not self.allows_exact:
                return 400, None
            return 200, {"count": len(points) + self.overcount}
        if body["limit"] > self.largest_limit:
            return 400, None
        ids = sorted(points)
        ids = ids[ids.index(body["offset"]) :] if "offset" in body else ids
        page = [
            {"id": each, "payload": points[each] if body["with_payload"] else None}
            for each in ids[: body["limit"]]
        ]
        following = ids[0] if self.loops else next(iter(ids[body["limit"] :]), None)
        return 200, {"points": page, "next_page_offset": following}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, result = self.server.answer(
            self.path, json.loads(sent or "null"), self.headers.get("api-key")
        )
        reply = json.dumps({"result": result, "status": "ok", "time": 0.0}).encode()
        self.send_response(status)
        if self.server.redirect_to:
            self.send_header("Location", self.server.redirect_to + self.path)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def serving(collections, key=None):
    with StandIn(collections, key) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
