"""Saves, removes and restores a Redis key, or one item of it. The password is REDISCLI_AUTH."""

from __future__ import annotations

import os
import time
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, urlencode

Json = dict[str, Any]

_NEIGHBOURS = 200
_MEANWHILE = "a record changed while the script ran"


class Server:
    """`companions` is the prefix of keys that go with a target, and end as its key does.

    `unique` are fields that no two keys of the table may share.
    """

    def __init__(self, settings: Json) -> None:
        import redis

        self.rows = import_module("nosql_rows")
        address, _, query = (settings["store"] or settings["location"]).partition("?")
        options = dict(parse_qsl(query), protocol="2")
        for name in ("match", "decode_responses"):
            options.pop(name, None)
        self.client: Any = redis.Redis.from_url(
            f"{address}?{urlencode(options)}",
            password=os.environ.get("REDISCLI_AUTH"),
            socket_connect_timeout=15,
        )
        self.companions, self.unique = settings.get("companions"), settings.get("unique", [])
        self.taken: dict[str, set[str]] = {}

    def read(self, table: list[str], row_id: str) -> tuple[Json, Json] | str:
        key = self.rows.redis_key(row_id)
        with self.client.pipeline() as watch:
            watch.watch(key)  # So that what is saved is what was checked.
            kind, rows = self.rows_of(key)
            found = [(fields, member) for fields, member in rows if fields["_id"] == row_id]
            if not found:
                return "already gone"
            if kind == "stream":
                return "a stream's entry cannot be put back. Remove it yourself, with XDEL"
            [(fields, member)] = found
            saved = self.whole(key, fields) if member is None else self.item(key, kind, member)
            watch.multi()
            watch.ping().execute()
        return fields, saved

    def rows_of(self, key: bytes) -> tuple[str, list[tuple[Json, bytes | None]]]:
        kind = self.client.type(key).decode()
        command = self.rows.REDIS_READS.get(kind)
        value = command and self.client.execute_command(command[0], key, *command[1:])
        return kind, [] if value is None else list(self.rows.redis_rows(key, kind, value))

    def whole(self, key: bytes, fields: Json) -> Json:
        keys = [key]
        if self.companions:
            keys.append(self.companions.encode() + b":" + key.rpartition(b":")[2])
        dumps = [
            {"key": each.hex(), "dump": dump.hex(), "expires": self.expiry(each)}
            for each in keys
            if (dump := self.client.dump(each))
        ]
        return {"key": key.hex(), "dumps": dumps, "identity": self.identity(fields)}

    def item(self, key: bytes, kind: str, member: bytes) -> Json:
        saved: Json = {"key": key.hex(), "kind": kind, "member": member.hex()}
        if kind == "hash":
            saved["value"] = self.client.hget(key, member).hex()
        elif kind == "zset":
            saved["score"] = self.client.zscore(key, member)
        elif kind == "list":  # For each copy, the items before it: its index will have shifted.
            items = self.client.lrange(key, 0, -1)
            saved["after"] = [
                [self.rows.label_of(each) for each in items[max(0, at - _NEIGHBOURS) : at]]
                for at, item in enumerate(items)
                if item == member
            ]
        return saved | {"expires": self.expiry(key)}

    def expiry(self, key: bytes) -> int:
        left = self.client.pttl(key)
        return int(time.time() * 1000 + left) if left > 0 else 0

    def identity(self, fields: Json) -> str:
        return repr([self.rows.cell(fields.get(name)) for name in self.unique])

    def remove(self, saved: Json) -> None:
        key, member = bytes.fromhex(saved["key"]), bytes.fromhex(saved.get("member", ""))
        with self.client.pipeline() as change:
            change.watch(key)
            if "dumps" in saved and (change.dump(key) or b"").hex() != saved["dumps"][0]["dump"]:
                raise RuntimeError(_MEANWHILE)
            if "value" in saved and (change.hget(key, member) or b"").hex() != saved["value"]:
                raise RuntimeError(_MEANWHILE)
            change.multi()
            if "dumps" in saved:
                change.delete(*(bytes.fromhex(each["key"]) for each in saved["dumps"]))
            elif saved["kind"] == "list":
                change.lrem(key, 0, member)
            else:
                remove = {"hash": change.hdel, "set": change.srem, "zset": change.zrem}
                remove[saved["kind"]](key, member)
            change.execute()

    def obstacle(self, saved: Json) -> str | None:
        key = bytes.fromhex(saved["key"])
        kind, rows = self.rows_of(key)
        if kind == "none":
            expires = saved["dumps"][0]["expires"] if "dumps" in saved else saved["expires"]
            if 0 < expires <= time.time() * 1000:
                return "it would have expired by now"
            return "it was written again under another key" if self.is_taken(saved) else None
        if kind != saved.get("kind") or saved["member"] in (m and m.hex() for _, m in rows):
            return "its id is in use"
        return None

    def is_taken(self, saved: Json) -> bool:
        if not self.unique:
            return False
        prefix = bytes.fromhex(saved["key"]).rpartition(b":")[0] + b":"
        if prefix.hex() not in self.taken:
            keys = (each for each in self.client.scan_iter(count=5000) if each.startswith(prefix))
            self.taken[prefix.hex()] = {
                self.identity(fields) for each in keys for fields, _ in self.rows_of(each)[1]
            }
        return saved["identity"] in self.taken[prefix.hex()]

    def restore(self, saved: Json) -> None:
        if "dumps" in saved:
            change = self.client.pipeline()
            for each in saved["dumps"]:
                key, dump = bytes.fromhex(each["key"]), bytes.fromhex(each["dump"])
                is_companion = each["key"] != saved["key"]
                change.restore(key, each["expires"], dump, replace=is_companion, absttl=True)
            for result in change.execute(raise_on_error=False):  # Its own error quotes the record.
                if isinstance(result, Exception):
                    raise result
        else:
            key = bytes.fromhex(saved["key"])
            self.client.transaction(lambda change: self.put_back(change, key, saved), key)

    def put_back(self, change: Any, key: bytes, saved: Json) -> None:
        kind, member = saved["kind"], bytes.fromhex(saved["member"])
        expires = self.expiry(key) if change.exists(key) else saved["expires"]
        items = change.lrange(key, 0, -1) if kind == "list" else []
        change.multi()
        if kind == "hash":
            change.hset(key, member, bytes.fromhex(saved["value"]))
        elif kind == "set":
            change.sadd(key, member)
        elif kind == "zset":
            change.zadd(key, {member: saved["score"]})
        else:
            for before in saved["after"]:
                items.insert(place_after(list(map(self.rows.label_of, items)), before), member)
            change.delete(key).rpush(key, *items)
        if expires:
            change.pexpireat(key, expires)


def place_after(labels: list[str], before: list[str]) -> int:
    """Just past those of the earlier items that are still there, in their order."""
    place = 0
    for label in before:
        if label in labels[place:]:
            place = labels.index(label, place) + 1
    return place
