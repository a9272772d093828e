"""Reads Redis with read commands only. The keys that share a prefix are a table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlencode

from memaudit.connectors.drivers.base import FAULT, Table
from memaudit.connectors.drivers.nosql.records import SAMPLED, Records, missing_extra, table_of
from memaudit.errors import MemauditError, first_line
from memaudit.store.nosql_rows import ID, REDIS_READS, Fields, redis_name, redis_rows
from memaudit.text import urls
from memaudit.text.wording import listed

MAX_KEYS = 5_000_000
_MAX_TABLES, _PIPELINED = 1000, 200
_TOPIC = re.compile(
    r"(?i)(?:\w*_)?(?:memory|memories|mem|notes?|facts?|preferences?|messages?|history)"
)
_NAME = re.compile(r"(?!.*\d{3})[\w.-]{1,40}", re.ASCII)
_REMEDIES = {
    "Authentication": "Check the user and password in the URL, or REDISCLI_AUTH.",
    "NoPermission": "Give this user +@read and +@connection on the keys, or add ?match=PATTERN.",
    "Response": "memaudit reads Redis 6 and later.",
}


class Redis(Records):
    driver = "redis"

    def __init__(self, url: str) -> None:
        try:
            import redis
        except ImportError:
            raise missing_extra("Redis", "redis") from None
        self._url, self._redis = url, redis
        self.location = urls.without_credentials(url)
        self.notices = ["Redis was read key by key: what was written meanwhile may be missed."]
        address, _, query = urls.with_escaped_password(url).partition("?")
        options = dict(parse_qsl(query))
        match = options.pop("match", None)
        options.pop("decode_responses", None)
        with self._errors():
            # A scan's cursor means nothing to the server that a retry may reach.
            self._client: Any = redis.Redis.from_url(
                f"{address}?{urlencode(options | {'protocol': 2})}",
                password=os.environ.get("REDISCLI_AUTH"),
                socket_connect_timeout=15,
                socket_timeout=120,
                retry=redis.retry.Retry(redis.backoff.NoBackoff(), 0),
            )
            try:
                self._require_one_node()
                self._keys = self._grouped(match)
                self.tables = {name: self._table(name) for name in sorted(self._keys)}
                self._note_the_rest(match)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._client.close()

    def records(self, table: Table) -> Iterator[Fields]:
        with self._errors():
            yield from self._rows(self._keys[table.name])

    def _require_one_node(self) -> None:
        hello = self._client.execute_command("HELLO", 2)
        mode = dict(zip(hello[::2], hello[1::2], strict=True))[b"mode"].decode()
        if mode != "standalone":
            raise MemauditError(
                f"{self.location} runs in {mode} mode, so it holds only some keys or none. "
                "Give a standalone server, or one that holds a copy of every key."
            )

    def _grouped(self, match: str | None) -> dict[str, list[bytes]]:
        groups: dict[str, set[bytes]] = defaultdict(set)
        for number, key in enumerate(self._client.scan_iter(match, 5000), 1):
            if number > MAX_KEYS:
                raise MemauditError(
                    f"{self.location} has more than {MAX_KEYS:,} keys. "
                    "Add ?match=PATTERN to the URL, to read only the agent's."
                )
            name = table_name(key)
            groups[name if name in groups or len(groups) < _MAX_TABLES else "*"].add(key)
        return {name: sorted(groups.pop(name)) for name in list(groups)}

    def _table(self, name: str) -> Table:
        keys = self._keys[name]
        spread = keys[:: len(keys) // SAMPLED + 1]
        return table_of(name, (name,), islice(self._rows(spread), 100 * SAMPLED))

    def _rows(self, keys: Sequence[bytes]) -> Iterator[Fields]:
        for start in range(0, len(keys), _PIPELINED):
            some, pipeline = keys[start : start + _PIPELINED], self._client.pipeline(False)
            for key in some:
                pipeline.type(key)
            kinds = [kind.decode() for kind in pipeline.execute()]
            for key, kind in zip(some, kinds, strict=True):
                if command := REDIS_READS.get(kind):
                    pipeline.execute_command(command[0], key, *command[1:])
            values = iter(pipeline.execute())
            for key, kind in zip(some, kinds, strict=True):
                if kind in REDIS_READS:
                    value = next(values)
                    if value is not None:  # Else it was deleted meanwhile.
                        yield from (row for row, _ in redis_rows(key, kind, value))
                elif kind != "none":
                    yield {ID: redis_name(key), FAULT: f"a key of the type {kind} is not read"}

    def _note_the_rest(self, match: str | None) -> None:
        if match:
            self.notices.append("Only the keys that fit the URL's `match` were read.")
        own = f"db{self._client.get_connection_kwargs().get('db', 0)}"
        with suppress(self._redis.ResponseError):  # A read-only user may not ask.
            if others := [name for name in self._client.info("keyspace") if name != own]:
                self.notices.append(
                    f"The server's other databases were not read: {listed(others)}."
                )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (self._redis.RedisError, OSError, ValueError, TypeError) as error:
            cause = first_line(Exception(urls.scrub(str(error), self._url))).rstrip(".")
            remedy = _REMEDIES.get(
                type(error).__name__.removesuffix("Error"),
                "Check the URL, and that the server is up.",
            )
            raise MemauditError(f"Cannot read {self.location}: {cause}. {remedy}") from None


def table_name(key: bytes) -> str:
    """`memory:7` is in `memory`, `app:memory:7` in `app:memory`, `u:7:notes` in `u:*:notes`."""
    parts = redis_name(key).split(":")
    if len(parts) == 1:
        parts = re.split(r"[_./-]", parts[0])
    first = parts[0] if _NAME.fullmatch(parts[0]) else "*"
    topic = next((at for at, part in enumerate(parts[:4]) if _TOPIC.fullmatch(part)), 0)
    return ":".join([first, *["*"] * (topic - 1), parts[topic]]) if topic else first
