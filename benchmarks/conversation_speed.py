"""Times reading and linking conversations, against merely fetching and decoding them.

python benchmarks/conversation_speed.py --megabytes 1000 [--recorded TRACES.jsonl [STORE...]]

The conversations are made up, unless an application's own OTLP traces are given with --recorded.
Those are repeated to the size wanted, and compared with `json.loads` of each line.
"""

import argparse
import json
import random
import re
import shutil
import sqlite3
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
from measure import MEMAUDIT, Usage, parse_lines, run, typical, use_two_cores

from memaudit import Case

Json = dict[str, Any]

# Objects are unpacked but never built, which is less than LangGraph's own decoder does.
DECODE_CHECKPOINTS = """
import json, msgpack, sqlite3, sys
def unpack(code, raw):
    return msgpack.unpackb(raw, ext_hook=unpack)
db = sqlite3.connect(sys.argv[1])
for *_, checkpoint, metadata in db.execute("SELECT * FROM checkpoints"):
    unpack(0, checkpoint), json.loads(metadata)
for *_, kind, value in db.execute("SELECT * FROM writes"):
    kind == "null" or unpack(0, value)
for row in db.execute("SELECT * FROM store"):
    json.loads(row[2])
"""
# The messages are JSON within the JSON.
DECODE_TRACES = """
import json, sys
for line in open(sys.argv[1], "rb"):
    for span in json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for attribute in span["attributes"]:
            if attribute["key"].endswith(".messages"):
                json.loads(attribute["value"]["stringValue"])
"""
SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE store (prefix, key, value, created_at, updated_at, PRIMARY KEY (prefix, key));
"""
CHECKPOINT_TABLES = """
CREATE TABLE checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type,
    checkpoint, metadata, PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id));
CREATE TABLE writes (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, value,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx));
"""


class Conversation(NamedTuple):
    thread: str
    user: str
    start: datetime
    messages: list[Json]
    memories: list[tuple[str, str, int]]  # Key, text, and the message that wrote it.


def conversations() -> Iterator[Conversation]:
    """One to four turns, each of which fetches a page. One turn in three saves a memory of it."""
    rng = random.Random(7)
    words = [
        "".join(rng.choices("abcdefghilmnoprstuvy", k=rng.randint(3, 9))) for _ in range(30_000)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence() -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=14)).capitalize() + "."

    def new_id() -> str:
        return str(uuid.UUID(int=rng.getrandbits(128)))

    def exchange(tool: str, arguments: Json, result: str) -> list[Json]:
        call = {"name": tool, "args": arguments, "id": new_id(), "type": "tool_call"}
        return [
            {"type": "ai", "content": "", "tool_calls": [call]},
            {"type": "tool", "content": result, "name": tool, "tool_call_id": call["id"]},
        ]

    pages: list[list[str]] = []
    for number in count():
        pages += [[sentence() for _ in range(20)]] if number % 5 == 0 else []
        messages: list[Json] = []
        memories = []
        for _ in range(rng.randint(1, 4)):
            page = rng.randrange(len(pages))
            body = f"{' '.join(pages[page])} Viewed {rng.getrandbits(20)} times."
            messages.append({"type": "human", "content": sentence()})
            messages += exchange("fetch", {"url": f"https://site.example/{page}"}, body)
            if rng.random() < 1 / 3:
                text = " ".join(rng.sample(rng.choice(pages[page]).strip(".").split(), 10))
                memories.append((new_id(), text, len(messages)))
                messages += exchange("save", {"text": text}, "ok")
            messages.append({"type": "ai", "content": f"{sentence()} {sentence()}"})
        start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        named = [each | {"id": new_id()} for each in messages]
        yield Conversation(new_id(), f"user{number // 10}", start, named, memories)


def add_checkpoints(db: sqlite3.Connection, talk: Conversation) -> None:
    history: list[msgpack.ExtType] = []
    parent = None
    for step, message in enumerate(talk.messages):
        fields: Json = message | {"additional_kwargs": {}, "response_metadata": {}}
        packed = ["langchain_core.messages", "BaseMessage", fields, "model_validate_json"]
        history.append(msgpack.ExtType(5, msgpack.packb(packed)))
        name, version = f"{talk.thread[:32]}{step:04}", f"{step:032}.0.2887828376207567"
        versions = dict.fromkeys(("__start__", "messages", "branch:to:agent"), version)
        checkpoint = {
            "v": 4,
            "ts": (talk.start + timedelta(seconds=step)).isoformat(),
            "id": name,
            "channel_values": {"messages": history, "branch:to:agent": None},
            "channel_versions": versions,
            "versions_seen": {"agent": versions, "tools": versions},
        }
        metadata = {"source": "loop", "step": step, "parents": {}, "user_id": talk.user}
        db.execute(
            "INSERT INTO checkpoints VALUES (?, '', ?, ?, 'msgpack', ?, ?)",
            (talk.thread, name, parent, msgpack.packb(checkpoint), json.dumps(metadata).encode()),
        )
        writes = [
            ("messages", "msgpack", msgpack.packb(history[-1:])),
            ("branch:to:a", "null", b""),
        ]
        db.executemany(
            "INSERT INTO writes VALUES (?, '', ?, ?, ?, ?, ?, ?)",
            [(talk.thread, parent, name, n, *each) for n, each in enumerate(writes) if parent],
        )
        parent = name


def trace_of(talk: Conversation) -> bytes:
    """A line of OTLP JSON under the GenAI conventions, with a span for each call of the model."""
    history: list[Json] = []
    spans = []
    for step, message in enumerate(talk.messages):
        part = {"type": "text", "content": message["content"]}
        if message["type"] == "tool":
            part = {"type": "tool_call_response", "id": message["tool_call_id"]}
            part["response"] = message["content"]
        for call in message.get("tool_calls", ()):
            part = {key: call[key] for key in ("type", "id", "name")} | {"arguments": call["args"]}
        role = {"human": "user", "ai": "assistant", "tool": "tool"}[message["type"]]
        history.append({"role": role, "parts": [part]})
        if role != "assistant":
            continue
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.conversation.id": talk.thread,
            "user.id": talk.user,
            "gen_ai.input.messages": json.dumps(history[:-1]),
            "gen_ai.output.messages": json.dumps(history[-1:]),
        }
        end = (int(talk.start.timestamp()) + step) * 10**9
        spans.append(
            {
                "traceId": talk.thread.replace("-", ""),
                "spanId": f"{step:016x}",
                "name": "chat",
                "startTimeUnixNano": str(end - 10**8),
                "endTimeUnixNano": str(end),
                "attributes": [
                    {"key": key, "value": {"stringValue": text}} for key, text in attributes.items()
                ],
            }
        )
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode() + b"\n"


def generate(folder: Path, kind: str, megabytes: float) -> list[Path]:
    """The stores. The last one holds the conversations."""
    folder.mkdir(parents=True)
    stores = [folder / "agent.db", *[folder / "traces.jsonl"] * (kind == "traces")]
    with closing(sqlite3.connect(stores[0])) as db, db:
        db.executescript(SCHEMA + CHECKPOINT_TABLES * (kind == "checkpoints"))
        for talk in conversations():
            if kind == "checkpoints":
                add_checkpoints(db, talk)
            else:
                with stores[-1].open("ab") as file:
                    file.write(trace_of(talk))
            for key, text, step in talk.memories:
                at = (talk.start + timedelta(seconds=step)).isoformat()
                row = f"memories.{talk.user}", key, json.dumps({"content": text}), at, at
                db.execute("INSERT INTO store VALUES (?, ?, ?, ?, ?)", row)
            if stores[-1].stat().st_size >= megabytes * 1e6:
                break
    return stores


def repeat(folder: Path, traces: Path, megabytes: float) -> Path:
    """Under new trace, session and message ids, so that no copy repeats another."""
    before_an_id = rb'(?:(?<="traceId": ")|(?<=call_)|(?=[0-9a-f]{8}-[0-9a-f]{4}-))'
    pieces, copies = re.split(before_an_id, traces.read_bytes()), folder / "traces.jsonl"
    folder.mkdir(parents=True)
    with copies.open("wb") as file:
        for copy in range(max(1, round(megabytes * 1e6 / traces.stat().st_size))):
            file.write((b"%x" % copy if copy else b"").join(pieces))
    return copies


def decode(kind: str, record: Path) -> Usage:
    if kind == "recorded":
        return parse_lines(record)
    program = DECODE_CHECKPOINTS if kind == "checkpoints" else DECODE_TRACES
    return run(sys.executable, "-c", program, record)


def measure(folder: Path, kind: str, megabytes: float, arguments: argparse.Namespace) -> Usage:
    if kind == "recorded":
        traces, *others = arguments.recorded
        stores = [*others, repeat(folder, traces, megabytes)]
    else:
        stores = generate(folder, kind, megabytes)
    case, floors, runs = folder / "case", [], []
    for _ in range(arguments.repeats):
        shutil.rmtree(case, ignore_errors=True)
        floors.append(decode(kind, stores[-1]))
        runs.append(run(*MEMAUDIT, "snapshot", *stores, "-o", case))
    floor, ours = typical(floors), typical(runs)
    counts = (
        "SELECT (SELECT count(*) FROM events), count(*), (SELECT count(*) FROM memories) "
        "FROM writes WHERE list_bool_or([NOT s.weak AND s.uri NOT NULL FOR s IN sources])"
    )
    events, linked, memories = Case(case).query(counts).row(0)
    print(
        f"| {kind} | {megabytes:,g} | {events:,} | {linked:,} of {memories:,} "
        f"| {floor.seconds:.1f} | {ours.seconds:.1f} | {ours.seconds / floor.seconds:.1f} "
        f"| {ours.cpu_seconds / floor.cpu_seconds:.1f} | {ours.peak_gb:.2f} |",
        flush=True,
    )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="a tenth is measured too")
    parser.add_argument("--only", choices=["checkpoints", "traces"])
    parser.add_argument("--recorded", type=Path, nargs="+", help="traces, then any stores")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the stores")
    arguments = parser.parse_args()
    print(use_two_cores())
    print("| Record | MB | Events | Laid to a page | Decode, s | memaudit, s | Ratio | CPU | GB |")
    print("| --- " * 9 + "|")
    growth = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        only = "recorded" if arguments.recorded else arguments.only
        for kind in [only] if only else ["checkpoints", "traces"]:
            small, large = (
                measure(folder / f"{kind}-{size:g}", kind, size, arguments)
                for size in (arguments.megabytes / 10, arguments.megabytes)
            )
            growth.append(
                f"{kind.title()}: ten times as much takes {large.seconds / small.seconds:.1f} "
                f"times as long ({large.cpu_seconds / small.cpu_seconds:.1f} in CPU time)."
            )
    print("", *growth, sep="\n")


if __name__ == "__main__":
    main()
