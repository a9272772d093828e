"""Reads a Qdrant server through its REST API. Only the address given is ever contacted."""

import http.client
import json
import os
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.ingest.records import TOO_DEEP
from memaudit.errors import MemauditError
from memaudit.text import urls

PAGE_POINTS = 512
RETRY_SECONDS = (0.25, 1.0, 3.0)

_TIMEOUT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 30
_MAX_REPLY_BYTES = 2 * MAX_RECORD_BYTES
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_PATH = re.compile(r"(.*?)(?:/dashboard|/collections(?:/([^/]+)(?:/points)?)?)?/*")
_KEY_REMEDY = "Set QDRANT_API_KEY to a key that may read the collections."
_NOT_QDRANT = "the reply is not Qdrant's"


class Point(NamedTuple):
    """With a `fault`, the payload could not be fetched."""

    id: Any
    payload: Any
    fault: str | None = None


class _PageError(Exception):
    """A smaller request may succeed."""


class QdrantServer:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(urls.with_escaped_password(url))
            self._host, self._port = parts.hostname or "", parts.port
            path = _PATH.fullmatch(parts.path)
        except ValueError:
            path = None
        if not path or not self._host:
            raise MemauditError("The URL is malformed. Give one such as http://HOST:6333.")
        self._is_secure = parts.scheme == "https"
        self._base, self._only = quote(path[1], safe="/%"), path[2] and unquote(path[2])
        self.location = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self._base}"
        in_query = re.fullmatch(r"api_key=([^&]*)", parts.query)
        # Any other spelling would not be known for a secret where the command is recorded.
        if (parts.query and not in_query) or (parts.username and parts.password is None):
            raise self._error("the URL has more than an address and ?api_key=KEY", _KEY_REMEDY)
        key = unquote(in_query[1] if in_query else parts.password or "")
        key = (key or os.environ.get("QDRANT_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise self._error("the API key has a character that HTTP cannot carry", _KEY_REMEDY)
        self._headers = {"Content-Type": "application/json"} | ({"api-key": key} if key else {})

    def collections(self) -> list[str]:
        if self._only:
            return [self._only]
        listed = self._field(self._result("/collections"), "collections", list)
        return sorted(self._field(each, "name", str) for each in listed)

    def count(self, collection: str) -> int:
        """Exact. Where strict mode forbids that, the ids are listed and counted."""
        path = f"{_points(collection)}/count"
        try:
            return int(self._field(self._ask(path, {"exact": True}), "count", int))
        except _PageError:
            estimate = self._field(self._result(path, {"exact": False}), "count", int)
        return sum(1 for _ in self.points(collection, estimate, with_payload=False))

    def points(
        self, collection: str, expected: int, *, with_payload: bool = True
    ) -> Iterator[Point]:
        offset, limit, offsets, progress = None, PAGE_POINTS, set(), 0
        while True:
            fault = None
            try:
                page = self._ask(*_scroll(collection, offset, limit, with_payload=with_payload))
            except _PageError as error:
                if limit > 1:
                    limit //= 2
                    continue
                fault = str(error)
                page = self._result(*_scroll(collection, offset, 1, with_payload=False))
                limit = PAGE_POINTS
            points = self._field(page, "points", list)
            for point in points:
                yield Point(self._field(point, "id", int | str), point.get("payload"), fault)
            if page.get("next_page_offset") is None:
                return
            offset = self._field(page, "next_page_offset", int | str)
            progress += len(points) or PAGE_POINTS
            if offset in offsets or progress > 2 * expected + 100 * PAGE_POINTS:
                raise self._error(f"the pages of {collection} never end", "Check any proxy.")
            offsets.add(offset)

    def _result(self, path: str, body: dict[str, Any] | None = None) -> Any:
        try:
            return self._ask(path, body)
        except _PageError:
            raise self._error(_NOT_QDRANT) from None

    def _ask(self, path: str, body: dict[str, Any] | None) -> Any:
        status, reply = self._with_retries(path, body)
        if status in (401, 403):
            raise self._error(f"access was refused (HTTP {status})", _KEY_REMEDY)
        if 300 <= status < 400:
            raise self._error("it redirects, which is never followed", "Give the final URL.")
        if status == 400 and body and (body.get("limit", 1) > 1 or body.get("exact")):
            raise _PageError  # Strict mode caps the size of a page, and may forbid exact counts.
        if status != 200:
            raise self._error(f"{path} answered HTTP {status}")
        if len(reply) > _MAX_REPLY_BYTES:
            raise _PageError(TOO_LARGE)
        try:
            return self._field(json.loads(reply.decode(errors="replace")), "result", dict)
        except RecursionError:
            raise _PageError(TOO_DEEP) from None
        except ValueError:
            raise self._error(_NOT_QDRANT) from None

    def _with_retries(self, path: str, body: dict[str, Any] | None) -> tuple[int, bytes]:
        # What a server says is never quoted: it could repeat the key.
        for pause in (*RETRY_SECONDS, None):
            asked_wait = ""
            try:
                status, asked_wait, reply = self._send(path, body)
                if status not in _TRANSIENT:
                    return status, reply
                cause = f"HTTP {status}"
            except ssl.SSLCertVerificationError:
                remedy = "Name its authority's certificate in SSL_CERT_FILE."
                raise self._error("its certificate is not trusted", remedy) from None
            except (OSError, http.client.HTTPException, UnicodeError) as error:
                cause = getattr(error, "strerror", None) or type(error).__name__
            if pause is not None:
                wait = int(asked_wait[:4]) if asked_wait.isdecimal() else 0
                time.sleep(max(pause, min(wait, _LONGEST_WAIT_SECONDS)))
        raise self._error(f"{cause}, in {len(RETRY_SECONDS) + 1} attempts")

    def _send(self, path: str, body: dict[str, Any] | None) -> tuple[int, str, bytes]:
        # Unlike urllib, http.client follows no redirect and uses no proxy.
        kind = http.client.HTTPSConnection if self._is_secure else http.client.HTTPConnection
        port = self._port or kind.default_port
        with closing(kind(self._host, port, timeout=_TIMEOUT_SECONDS)) as connection:
            method, sent = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, self._base + path, sent, self._headers)
            with connection.getresponse() as response:
                reply = response.read(_MAX_REPLY_BYTES + 1)
                if response.length and len(reply) <= _MAX_REPLY_BYTES:
                    raise http.client.IncompleteRead(b"")
                return response.status, response.getheader("Retry-After", ""), reply

    def _field(self, document: Any, name: str, kind: Any) -> Any:
        if not isinstance(document, dict) or not isinstance(document.get(name), kind):
            raise self._error(_NOT_QDRANT)
        return document[name]

    def _error(
        self, cause: str, remedy: str = "Check that a Qdrant server's REST port is at that URL."
    ) -> MemauditError:
        return MemauditError(f"Cannot read {self.location}: {cause}. {remedy}")


def _points(collection: str) -> str:
    return f"/collections/{quote(collection, safe='', errors='replace')}/points"


def _scroll(
    collection: str, offset: Any, limit: int, *, with_payload: bool
) -> tuple[str, dict[str, Any]]:
    body = {"limit": limit, "with_payload": with_payload, "with_vector": False}
    return f"{_points(collection)}/scroll", body | ({} if offset is None else {"offset": offset})
