import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "store.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "CREATE TABLE agent_memory (id, user_id, kind, text, created_at);"
            "INSERT INTO agent_memory VALUES ('m1', 'rui', 'fact', 'Likes tea', '2026-04-01')"
        )
    return path


def test_one_row_per_id_and_bad_lines_are_problems(take, store, tmp_path):
    log = tmp_path / "recalls.jsonl"
    log.write_text(
        '{"at": "2026-04-01T19:00:00-07:00", "session_id": "s1", "memory_ids": ["m1", "a\\",b"]}\n'
        '{"at": 1775095200, "session_id": "s2", "memory_ids": [12345678901234567890123, "007"]}\n'
        '{"at": 1775095200, "session_id": "s3", "memory_ids": []}\n'
        '{"at": 1775095200, "session_id": "s4", "memory_ids": "m1"}\n'
        '{"at": "soon", "session_id": "s5", "memory_ids": ["m1"]}\n'
        '{"at": 1775095200, "sess\n'
    )
    take(store, recalls=log)
    at = datetime(2026, 4, 2, 2, tzinfo=UTC)
    assert pl.read_parquet(tmp_path / "case0/snapshot/recalls").drop("sequence").rows() == [
        (at, "s1", "m1", 1),
        (at, "s1", 'a",b', 1),
        (at, "s2", "12345678901234567890123", 2),
        (at, "s2", "007", 2),
        (at, "s3", None, 3),
        (None, "s5", "m1", 5),
    ]
    problems = pl.read_parquet(tmp_path / "case0/snapshot/problems").sort("locator")
    assert set(problems["table_name"]) == {"recalls"}
    assert problems.select("effect", "reason").rows() == [
        ("lost", "memory_ids is not a list of ids"),
        ("partial", "recalled_at is not a time"),
        ("lost", "the record is not valid JSON"),
    ]


@pytest.mark.parametrize("content", ["", "Some prose.\n", '{"id": 1, "text": "x"}\n'])
def test_another_kind_of_file_is_refused(refusal, store, tmp_path, content):
    (tmp_path / "other").write_text(content)
    assert "at, session_id and memory_ids" in refusal(store, recalls=tmp_path / "other")
