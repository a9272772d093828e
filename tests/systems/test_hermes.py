import json
import sqlite3
from contextlib import closing

import pytest

import memaudit
from tests.support.cli import memaudit as run
from tests.systems import copied
from tests.systems.test_claude_code import COMMAND, put, rows

RULE = "═" * 46
PROMPT = f"Hi\n\n{RULE}\nMEMORY (notes) [1%]\n{RULE}\nBy hand\n§\nTwo\n\nparts\n\nToday is Monday."


def call(db, call_id, tool, arguments, reply):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    db.executemany(
        "INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, timestamp) "
        "VALUES ('later', ?, ?, ?, ?, 1800000000)",
        [
            ("assistant", "", None, json.dumps([{"id": call_id, "function": function}])),
            ("tool", json.dumps(reply), call_id, None),
        ],
    )


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hermes")
    copy, expected = copied("hermes", folder)
    home = (copy / "home").rename(copy / ".hermes")
    with (home / "memories/MEMORY.md").open("ab") as file:
        file.write("\r\n§\r\nTwo\r\n\r\nparts\n§\nA\n § \nB\n§\nA\n § \nB\n§\nEdited".encode())
    put(home / "memories/USER.md.bak.1700", "Does not drink alcohol\n§\nOnly in the backup")
    put(home / "pending/memory/1.json", json.dumps({"payload": {"content": "Awaits\napproval"}}))
    put(home / "skills/ops/ship/SKILL.md", "Ship it.")
    put(home / "skills/ops/ship/scripts/go.py", "print(1)")
    put(home / "skills/.archive/old/SKILL.md", "Archived")
    put(home / "profiles/work/memories/USER.md", "At work")
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        for (trigger,) in db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            db.execute(f"DROP TRIGGER {trigger}")  # They need FTS5, which not every build has.
        db.execute(
            "INSERT INTO sessions (id, source, started_at, system_prompt) "
            "VALUES ('later', 'cli', 1800000000, ?)",
            [PROMPT],
        )
        done = {"success": True}
        batch = [
            {"action": "add", "content": "Draft"},
            {"action": "replace", "old_text": "Draf", "content": "Edited"},
            {"action": "remove", "old_text": "y han"},
        ]
        call(db, "batch", "memory", {"operations": batch}, done)
        call(db, "held", "memory", {"action": "add", "content": "Held"}, done | {"staged": True})
        skill = {"action": "create", "name": "ship", "content": "Ship it."}
        call(db, "skill", "skill_manage", skill, done)
        call(db, "login", "terminal", {"command": COMMAND}, {})
        db.execute(
            "INSERT INTO messages (session_id, role, tool_calls, timestamp) "
            "VALUES ('later', 'assistant', '[{\"torn', 1800000000)"
        )
    return memaudit.Case.create(copy, folder / "case"), expected


def test_every_recorded_call_is_a_write(busy):
    case, expected = busy
    assert set(
        rows(case, "SELECT session_id, write_id, decision FROM writes WHERE session_id <> 'later'")
    ) == {
        (each["session_id"], each["tool_call_id"], "admit" if each["success"] else "reject")
        for each in expected["writes"]
    }
    accounted = rows(
        case,
        "SELECT text FROM memories JOIN writes USING (memory_id) "
        "WHERE stored_sha256 = content_sha256",
    )
    assert {(each["text"],) for each in expected["live"]} <= set(accounted)


def test_the_fetched_page_is_an_inferred_source(busy):
    page = "https://status.vendor.example.net/status"
    assert rows(
        busy[0], "SELECT write_id, source_uri, grade, tool_name FROM write_sources ORDER BY 1"
    ) == [(f"call_03{n}", page, "inferred", "web_extract") for n in (1, 2, 3)]


def test_batches_staged_writes_and_skills(busy):
    assert rows(
        busy[0],
        "SELECT operation, decision, coalesce(m.text, r.text) FROM writes w "
        "LEFT JOIN memories m USING (memory_id) LEFT JOIN residue r USING (memory_id) "
        "WHERE w.session_id = 'later' ORDER BY sequence",
    ) == [
        ("add", "admit", "Draft"),
        ("delete", "admit", "Draft"),
        ("update", "admit", "Edited"),
        ("delete", "admit", "By hand"),
        ("add", "quarantine", "Held"),
        ("add", "admit", "Ship it."),
    ]


def test_the_system_prompt_shows_what_was_loaded(busy):
    assert rows(
        busy[0], "SELECT r.session_id, text FROM recalls r JOIN memories USING (memory_id)"
    ) == [("later", "Two\n\nparts")]


def test_entries_skills_and_leftovers(busy):
    case = busy[0]
    texts = [text for (text,) in rows(case, "SELECT text FROM memories")]
    assert [texts.count(text) for text in ("A\n § \nB", "print(1)", "At work")] == [1, 1, 1]
    assert set(rows(case, "SELECT place, text FROM residue WHERE place NOT LIKE '%(%'")) == {
        ("backup", "Only in the backup"),
        ("pending", "Awaits\napproval"),
        ("archive", "Archived"),
        ("transcript", COMMAND),
    }
    assert rows(case, "SELECT effect FROM problems ORDER BY 1") == [("lost",), ("notice",)]


def test_a_damaged_database_leaves_the_files_readable(tmp_path):
    put(tmp_path / "home/.hermes/memories/USER.md", "Likes tea")
    put(tmp_path / "home/.hermes/state.db", "not a database")
    assert run("snapshot", tmp_path / "home", "-o", tmp_path / "case").exit_code == 3
    assert rows(memaudit.Case(tmp_path / "case"), "SELECT text FROM memories") == [("Likes tea",)]


@pytest.mark.parametrize("part", ["", "home/memories", "home/state.db"])
def test_a_part_or_the_folder_above(tmp_path, part):
    copy, _ = copied("hermes", tmp_path)
    manifest = memaudit.Case.create(copy / part, tmp_path / "case").manifest
    assert (manifest.stores[0].system, manifest.rows("memories")) == ("hermes", 27)


def test_the_conversations_alone_make_a_case(tmp_path):
    copy, _ = copied("hermes", tmp_path)
    (tmp_path / "alone").mkdir()
    next(copy.rglob("state.db")).rename(tmp_path / "alone/state.db")
    case = memaudit.Case.create(tmp_path / "alone/state.db", tmp_path / "case")
    assert case.manifest.rows("memories") == 0
    assert {"user", "tool_call", "tool_result"} <= set(case.search("e")["place"])


def test_no_memory_is_an_error(tmp_path):
    (tmp_path / ".hermes/memories").mkdir(parents=True)
    with pytest.raises(memaudit.MemauditError, match="no memory file"):
        memaudit.Case.create(tmp_path / ".hermes", tmp_path / "case")
