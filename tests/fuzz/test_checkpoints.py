"""A thread of checkpoints whose bytes or whose shape is damaged gives events or problems."""

import json
import random
from contextlib import suppress
from unittest.mock import Mock

import msgpack

from memaudit.systems.langgraph.serde import Decoder
from memaudit.systems.langgraph.thread import Row, Thread
from tests.fuzz.mutation import mutated, reshaped

CALL = {"name": "get", "args": {"url": "https://a.example"}, "id": "a"}
MESSAGES = [
    ["user", "Hello"],
    {"type": "ai", "content": "", "additional_kwargs": {}, "id": "1", "tool_calls": [CALL]},
    {"type": "tool", "content": "Page", "additional_kwargs": {}, "artifact": [{"url": "/a"}]},
    {"lc": 1, "type": "constructor", "id": ["AIMessage"], "kwargs": {"content": [{"text": "Hi"}]}},
]
VALUES = {"__start__": {"input": "Hi"}, "chat": {"log": MESSAGES}, "user": {"id": 7}}
CHECKPOINT = {"ts": "2026-01-01", "channel_values": VALUES, "channel_versions": {"old": "1"}}
METADATA = {"source": "loop", "step": 1, "config": {"user_id": "oda"}}
RECORDS = [
    ("blob", "1", "old", MESSAGES),
    ("checkpoint", "a", "", CHECKPOINT),
    ("write", "a", "delta", MESSAGES),
    ("write", "a", "__pregel_tasks", ["tools", {"state": VALUES}]),
    ("checkpoint", "b", "", CHECKPOINT),
]


def damaged(rng, value, serialiser):
    encode = msgpack.packb if serialiser == "msgpack" else lambda each: json.dumps(each).encode()
    if rng.random() < 0.8:
        with suppress(ValueError, OverflowError):  # MessagePack cannot spell every odd value.
            return encode(reshaped(rng, value))
    return mutated(rng, encode(value))


def test_a_damaged_thread_is_read_or_listed(fuzz):
    def check(seed):
        rng, intake = random.Random(seed), Mock()
        serialiser = rng.choice(["msgpack", "json"])
        rows = [
            Row("t", table, "", name, "a" * (name == "b"), channel, serialiser, *raw, "row")
            for table, name, channel, value in RECORDS
            for raw in [(damaged(rng, value, serialiser), damaged(rng, METADATA, "json"))]
        ]
        events = list(Thread("t", bytes, Decoder(), intake).events(rows))
        assert events or intake.problem.called
        for event in events:
            assert isinstance(event.body, str)
            assert all(isinstance(each, str | None) for each in (event.user_id, event.tool_name))

    fuzz.seeded(check, lambda rng: rng.getrandbits(32), 500)
