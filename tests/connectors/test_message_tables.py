"""A team's own table of messages, guessed or mapped."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest

import memaudit
from tests.support.cli import error_of
from tests.systems.fixtures.traces import CALL, EVENTS, HISTORY, PAGE, URL, write_lines

ROWS = [
    {"Conversation ID": "s1", "user_id": "ines", "role": each["role"].title()}
    | {"content": each.get("content"), "created_at": f"2026-09-21 14:13:2{number}"}
    | {"tool_call_id": each.get("tool_call_id"), "tool_calls": json.dumps(each.get("tool_calls"))}
    for number, each in enumerate(HISTORY)
]
FACTS = [{"id": "m1", "text": PAGE, "user_id": "ines", "created_at": "2026-09-21 14:13:30"}]
MAPPED_FACTS = """
memories: {table: facts, key: id, columns: {text: text, user_id: user_id, created_at: created_at}}
"""


def database(path, **tables):
    with closing(sqlite3.connect(path)) as db, db:
        for name, rows in tables.items():
            db.execute(f"CREATE TABLE {name} ({', '.join(map(json.dumps, rows[0]))})")
            marks = ", ".join("?" * len(rows[0]))
            db.executemany(f"INSERT INTO {name} VALUES ({marks})", [[*r.values()] for r in rows])
    return path


def read(folder, *stores, mapping=None):
    if mapping:
        (folder / "m.yaml").write_text(mapping)
    case = memaudit.Case.create(stores, folder / "case", mapping=mapping and folder / "m.yaml")
    assert case.query("FROM problems").rows() == []
    events = case.query(
        'SELECT kind, decode(body) AS body, uri, "at" FROM events '
        "JOIN payloads ON source_sha256 = body_sha256 ORDER BY sequence"
    )
    return case, events


def in_one_database(folder):
    return [database(folder / "app.db", chat_messages=ROWS, facts=FACTS)]


def in_one_document(folder):
    (folder / "app.json").write_text(json.dumps({"messages": ROWS, "facts": FACTS}))
    return [folder / "app.json"]


def in_a_folder_newest_first(folder):
    (folder / "exports").mkdir()
    pl.DataFrame(ROWS[::-1]).write_csv(folder / "exports/chat_history.csv")
    write_lines(folder / "exports/facts.jsonl", FACTS)
    return [folder / "exports"]


@pytest.mark.parametrize("stores", [in_one_database, in_one_document, in_a_folder_newest_first])
@pytest.mark.parametrize(
    "mapping",
    [
        None,
        MAPPED_FACTS,
    ],
    ids=["guessed", "mapped"],
)
def test_messages_beside_memories_are_guessed_and_linked(tmp_path, stores, mapping):
    case, events = read(tmp_path, *stores(tmp_path), mapping=mapping)
    assert events["kind", "body"].rows() == EVENTS
    assert case.query("SELECT memory_id FROM memories").rows() == [("m1",)]
    assert case.query("SELECT session_id, sources[1].uri FROM writes").rows() == [("s1", URL)]


@pytest.mark.parametrize(
    "cells",
    [HISTORY, [HISTORY], [HISTORY[:1], HISTORY[:3], {"messages": HISTORY}]],
    ids=["one a row", "a list", "a growing list"],
)
def test_a_column_of_whole_messages(tmp_path, cells):
    rows = [{"id": n, "session_id": "s1", "message": json.dumps(c)} for n, c in enumerate(cells)]
    case, events = read(tmp_path, database(tmp_path / "app.db", message_store=rows))
    assert events["kind", "body"].rows() == EVENTS
    assert case.manifest.rows("memories") == 0


def test_a_mapping_of_events_alone_makes_a_case(tmp_path):
    said = [("user", None, "Where is the ferry?"), ("tool", CALL["function"]["arguments"], PAGE)]
    rows = [
        {"ticket": 7, "by": by, "given": given, "doc": {"words": words}, "on": "2026-09-21 16:00"}
        for by, given, words in [*said, ("bot", None, "At pier four.")]
    ]
    mapping = """
        timezone: Europe/Berlin
        events:
          columns:
            {session_id: ticket, role: by, content: {column: doc, path: $.words},
             arguments: given, at: "on"}
    """
    _, events = read(tmp_path, write_lines(tmp_path / "log.jsonl", rows), mapping=mapping)
    assert events["kind", "body"].rows() == EVENTS
    assert events["uri"].to_list() == [None, URL, URL, None]
    assert set(events["at"]) == {datetime(2026, 9, 21, 14, tzinfo=UTC)}


@pytest.mark.parametrize(
    ("name", "changed", "mapping"),
    [
        ("chat_memory", {}, None),
        ("messages", {"embedding": "[0.5]"}, None),
        ("messages", {"role": "preference"}, None),
        ("messages", {}, "memories: {columns: {text: content}}"),
        ("messages", {}, "memories: {table: Messages, columns: {text: content}}"),
    ],
)
def test_a_memory_table_is_never_taken_for_messages(tmp_path, name, changed, mapping):
    rows = [{"id": "m1", **ROWS[0], **changed}]
    case, _ = read(tmp_path, database(tmp_path / "app.db", **{name: rows}), mapping=mapping)
    assert (case.manifest.rows("memories"), case.manifest.rows("events")) == (1, 0)


def test_what_cannot_be_read_is_listed_and_its_text_is_kept(tmp_path):
    odd = [{"Conversation ID": ""}, {"created_at": "soon"}, {"role": "critic"}]
    path = write_lines(tmp_path / "messages.jsonl", [ROWS[0] | each for each in odd])
    case = memaudit.Case.create([path], tmp_path / "case")
    assert case.query("SELECT reason FROM problems ORDER BY locator").to_series().to_list() == [
        "the message names no session",
        "created_at cannot be read",
    ]
    assert sorted(case.query("SELECT kind FROM events").to_series()) == ["state", "user", "user"]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("session_id: user_id, role: role", "give `role` and `content`, or `message`"),
        ("session_id: user_id, mesage: content", "unknown field (did you mean message?)"),
        ("session_id: user_id, message: contents", "has no column contents"),
    ],
)
def test_a_wrong_mapping_says_why(tmp_path, columns, cause):
    (tmp_path / "m.yaml").write_text(f"events: {{columns: {{{columns}}}}}")
    path = write_lines(tmp_path / "log.jsonl", ROWS)
    options = ("-o", tmp_path / "case", "--mapping", tmp_path / "m.yaml")
    assert cause in error_of("snapshot", path, *options)
