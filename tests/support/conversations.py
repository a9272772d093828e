"""A made-up application: a memory table, and conversations delivered straight as events."""

import itertools
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

import memaudit
from memaudit.connectors.history.messages import call_event
from memaudit.connectors.ingest.events import Event, as_body

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class App:
    """Each conversation starts two hours after the last, and each step takes a second."""

    def __init__(self):
        self.memories, self.events, self.now = {}, [], START
        self.numbers = itertools.count(1)

    def chat(self, user, said=None, *, session=None, after=timedelta(hours=2), named=True):
        self.now += after
        chat = Chat(self, user, session or f"s{next(self.numbers)}", named)
        return chat.step("user", said) if said else chat

    def store(self, user, text, key=None):
        key = key or f"m{next(self.numbers)}"
        self.memories[key] = (key, user, text, self.now.isoformat())
        return key

    def database(self, folder):
        with closing(sqlite3.connect(folder / "app.db")) as db, db:
            db.execute("CREATE TABLE memories (id PRIMARY KEY, user_id, text, created_at)")
            db.executemany("INSERT INTO memories VALUES (?, ?, ?, ?)", self.memories.values())
        return folder / "app.db"

    def case(self, folder, *other_records):
        def read(places, intake):
            for record in (self.events, *other_records):
                intake.add_events(record)

        reader = SimpleNamespace(claim=list, read=read)
        with patch("memaudit.connectors.registry.conversation_readers", return_value=[reader]):
            return memaudit.Case.create(self.database(folder), folder / "case")


class Chat:
    def __init__(self, app, user, session, named):
        self.app, self.user, self.session, self.named = app, user, session, named

    def step(self, kind, body, **fields):
        self.app.events.append(self._where()._replace(kind=kind, body=as_body(body), **fields))
        return self

    def call(self, tool, arguments, result):
        call_id = f"call{next(self.app.numbers)}"
        call = {"id": call_id, "name": tool, "args": arguments}
        self.app.events.append(call_event(call, self._where()))
        return self.step("tool_result", result, tool_call_id=call_id)

    def fetch(self, url, page):
        return self.call("browse", {"address": url}, page)

    def recall(self, *keys):
        return self.step("state", [self.app.memories[key][2] for key in keys])

    def save(self, text, key=None):
        """Write a memory by a tool."""
        self.call("keep", {"note": text}, "ok")
        return self.app.store(self.user, text, key)

    def extract(self, text, delay=timedelta(seconds=30)):
        """Write a memory in the background."""
        self.app.now += delay
        return self.app.store(self.user, text)

    def _where(self):
        self.app.now += timedelta(seconds=1)
        user = self.user if self.named else None
        return Event(self.session, "state", "", f"step {len(self.app.events)}", self.app.now, user)
