import hashlib
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import memaudit
from memaudit.connectors.drivers.sqlite import files as sqlite_files
from tests.support.stores import SCHEMA, Store

TEXTS = "SELECT memory_id, text FROM memories ORDER BY 1"
FILL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
INSERT INTO agent_memory (id, text) SELECT 'm' || i, 'Likes tea, number ' || i FROM n;
"""
CRASH = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(sys.argv[2])
os._exit(0)
"""
WRITER = """
import itertools, sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30)
db.executescript(f"PRAGMA journal_mode = {sys.argv[2]}; PRAGMA synchronous = OFF")
for n in itertools.count():
    db.executescript(f'''BEGIN; INSERT INTO agent_memory (id, text) VALUES ('b{n}', 'x');
        INSERT INTO memory_write_log (memory_id, decision) VALUES ('b{n}', 'admit'); COMMIT''')
    if n == 0:
        print(flush=True)
    time.sleep(0.002)
"""


def contents(store):
    files = Path(store.location).parent.iterdir()
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def crash_during(store, script):
    store.db.close()
    subprocess.run([sys.executable, "-c", CRASH, store.location, script], check=True)


def leave_hot_journal(store):
    store.script(FILL)
    crash_during(store, "PRAGMA cache_size = 1; BEGIN; UPDATE agent_memory SET text = 'torn'")
    assert b"torn" in Path(store.location).read_bytes()


@contextmanager
def busy_writer(store, mode):
    command = [sys.executable, "-c", WRITER, store.location, mode]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            yield
        finally:
            writer.kill()


def test_rows_only_in_the_wal_are_read_from_a_read_only_folder(store, take):
    crash_during(
        store, "PRAGMA journal_mode = WAL; INSERT INTO agent_memory (id, text) VALUES ('m', 'new!')"
    )
    before = contents(store)
    assert b"new!" not in before["memory.db"][0]
    folder = Path(store.location).parent
    folder.chmod(0o500)
    case = take(store)
    folder.chmod(0o700)
    assert case.query(TEXTS).rows() == [("m", "new!")]
    assert contents(store) == before
    assert {file.path: file.sha256 for file in case.manifest.stores[0].files} == {
        name: hashlib.sha256(before[name][0]).hexdigest() for name in ("memory.db", "memory.db-wal")
    }


def test_a_closed_wal_database_gets_no_sidecars(store, take):
    store.execute("PRAGMA journal_mode = WAL")
    store.memory("m")
    store.db.close()
    assert take(store).manifest.rows("memories") == 1
    assert list(contents(store)) == ["memory.db"]


def test_a_hot_journal_is_rolled_back_in_the_copy_alone(store, take):
    leave_hot_journal(store)
    before = contents(store)
    assert (
        take(store).query("SELECT count(*) FROM memories WHERE text LIKE 'Likes%'").item() == 2000
    )
    assert contents(store) == before


def test_a_super_journal_is_not_deleted(store, take):
    leave_hot_journal(store)
    super_journal = Path(store.location + "-mj0123459AB")
    super_journal.write_bytes(b"moved.db-journal\0")
    name = bytes(super_journal)
    with Path(store.location + "-journal").open("ab") as journal:
        journal.write((2**30 // 4096 + 1).to_bytes(4) + name + len(name).to_bytes(4))
        journal.write(sum(name).to_bytes(4) + bytes.fromhex("d9d505f920a163d7"))
    before = contents(store)
    assert (
        take(store).query("SELECT count(*) FROM memories WHERE text LIKE 'Likes%'").item() == 2000
    )
    assert contents(store) == before


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_busy_writer_gives_whole_transactions(store, take, mode, monkeypatch):
    store.db.close()
    with busy_writer(store, mode):
        first = take(store).manifest
        monkeypatch.setattr(sqlite_files, "_copy_quiescent", lambda *_: False)
        never_at_rest = take(store).manifest
    for manifest in (first, never_at_rest):
        assert manifest.rows("memories") == manifest.rows("writes") > 0
    assert "its files have no hashes" in " ".join(never_at_rest.notices)
    sidecars = {"memory.db-wal", "memory.db-shm"} if mode == "WAL" else {"memory.db-journal"}
    assert contents(store).keys() <= {"memory.db", *sidecars}


@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_utf16(tmp_path, take, encoding):
    store = Store(tmp_path / "wide.db", f"PRAGMA encoding = '{encoding}';" + SCHEMA)
    store.logged("ü1", "Mag Käse 🧀")
    found = take(store).query(
        "SELECT memory_id, text, turn_index, content_sha256 = stored_sha256 "
        "FROM memories JOIN writes USING (memory_id)"
    )
    assert found.rows() == [("ü1", "Mag Käse 🧀", 1, True)]


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE agent_memory (id PRIMARY KEY, text) WITHOUT ROWID;"
        "INSERT INTO agent_memory VALUES ('m', 'tea')",
        "CREATE VIEW agent_memory AS SELECT 'm' AS id, 'tea' AS text;"
        "CREATE VIEW broken AS SELECT * FROM gone",
        "CREATE VIRTUAL TABLE agent_memory USING fts5(id, text);"
        "INSERT INTO agent_memory VALUES ('m', 'tea')",
        'CREATE TABLE Agent_Memory (ID, Text, _rowid_, "*", "^a$", "it\'s ""x""");'
        "INSERT INTO agent_memory VALUES ('m', 'tea', 'x', x'ff', x'ff' || zeroblob(2000), 3)",
        "CREATE TABLE agent_memory (id text PRIMARY KEY COLLATE own, text, more, yet_more);"
        "INSERT INTO agent_memory VALUES ('m', 'tea', 1, 2)",
    ],
    ids=["without rowid", "view", "fts5", "odd names", "own collation"],
)
def test_kinds_of_table(tmp_path, take, schema):
    db = sqlite3.connect(tmp_path / "a.db")
    db.create_collation("own", lambda a, b: (a > b) - (a < b))
    db.executescript(schema)
    db.close()
    found = take(tmp_path / "a.db").query("SELECT memory_id, text, lower(locator) FROM memories")
    assert found.rows() == [("m", "tea", "agent_memory row 1")]


def test_odd_paths(tmp_path):
    folder = tmp_path / "a b?c#d%41[1]*'é" / "user_id=7"
    folder.mkdir(parents=True)
    Store(folder / "m?x=1#%20.db").memory("m")
    case = memaudit.Case.create(folder / "m?x=1#%20.db", folder / "case [1]")
    assert case.query("SELECT memory_id, user_id FROM memories").rows() == [("m", "ada")]
    assert case.verify().ok


def test_a_column_that_is_long_null_and_then_mixed(tmp_path, take):
    store = Store(tmp_path / "a.db", "CREATE TABLE agent_memory (id, text, user_id)")
    store.script(FILL.replace("2000", "100000"))
    for n, user in enumerate(["ada", 2**63 - 1, 1.5, b"\xff\x00"]):
        store.insert("agent_memory", id=n, text="x", user_id=user)
    case = take(store)
    found = case.query("SELECT user_id FROM memories WHERE user_id NOT NULL ORDER BY memory_id")
    assert found["user_id"].to_list() == ["ada", "9223372036854775807", "1.5", r"\xff00"]
    assert case.manifest.rows("memories") == 100_004


def test_damage_is_one_clear_error(store, refusal, tmp_path):
    store.script(FILL)
    store.memory("long", "x" * 20_000)
    whole = Path(store.location).read_bytes()
    middle = len(whole) // 8192 * 4096
    damaged = tmp_path / "damaged.db"
    for content in (
        whole[:50],
        whole[:middle],
        whole[:-100],
        whole[:100] + random.Random(1).randbytes(3996) + whole[4096:],
        whole[:middle] + bytes(5 * 4096) + whole[middle + 5 * 4096 :],
    ):
        damaged.write_bytes(content)
        assert refusal(damaged).startswith(f"Cannot read {damaged}: ")


def test_what_is_no_store(refusal, tmp_path):
    (tmp_path / "empty.db").touch()
    Store(tmp_path / "other.db", "CREATE TABLE orders (id)")
    assert "does not exist" in refusal(tmp_path / "absent.db")
    assert "empty.db is empty" in refusal(tmp_path / "empty.db")
    assert "No memory table found" in refusal(tmp_path / "other.db")
    assert "Cannot take the snapshot" in refusal(tmp_path / ("x" * 300))
    assert "No store" in refusal([])


def test_a_file_at_rest_is_read_in_place_and_again_if_a_writer_wakes(store, take, tmp_path):
    store.logged("a")
    copies = []

    def watch(label, done, total):
        copies.append(any(tmp_path.glob("case*/cache/**/copy.db")))
        if label == "memory_write_log" and done == 0 and not any(copies):
            store.logged("b")

    os.utime(store.location, (0, 0))
    case = take(store, progress=watch)
    assert (copies[0], copies[-1]) == (False, True)
    assert (case.manifest.rows("memories"), case.manifest.rows("writes")) == (2, 2)
    assert case.verify().ok
