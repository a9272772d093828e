import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

import memaudit
from tests.support.stores import sha
from tests.systems import STORES, copied

ADD, UPDATE, UPSERT, DELETE = range(4)


def rows(case, query):
    return case.query(query, show_secrets=True).rows()


def change(store, script="", queued=()):
    with closing(sqlite3.connect(store / "chroma" / "chroma.sqlite3")) as db, db:
        [(topic,)] = db.execute("SELECT topic FROM embeddings_queue WHERE seq_id = 1")
        for operation, key, text in queued:
            db.execute(
                "INSERT INTO embeddings_queue (created_at, operation, topic, id, metadata) "
                "VALUES ('2027-01-01 00:00:00', ?, ?, ?, ?)",
                [operation, topic, key, json.dumps({"chroma:document": text} if text else {})],
            )
        db.execute("UPDATE max_seq_id SET seq_id = (SELECT max(seq_id) FROM embeddings_queue)")
        db.executescript(script)


def test_metadata_and_hidden_times(tmp_path):
    store, expected = copied("chroma", tmp_path)
    file = store / "chroma" / "chroma.sqlite3"
    case = memaudit.Case.create(file, tmp_path / "case", timezone="Asia/Tokyo")
    extras = rows(case, "SELECT memory_id, extra FROM memories")
    assert {key: json.loads(extra or "null") for key, extra in extras} == {
        f"{row['collection']}/{row['id']}": row["metadata"] for row in expected["live"]
    }
    written = datetime(2026, 12, 25, 5, 8, 41, tzinfo=UTC)
    assert rows(case, "SELECT DISTINCT created_at FROM memories") == [(written,)]
    assert rows(case, "SELECT native_id FROM memories WHERE updated_at NOTNULL") == [("mem-010",)]
    assert rows(case, "SELECT place, text, user_id FROM residue ORDER BY text") == [
        ("embeddings_queue", "Lives in Hamburg", "alice"),
        ("embeddings_queue", "Old locker code hint is marmalade-otter", "bob"),
    ]


def test_the_queue_is_replayed_as_chroma_would(tmp_path):
    store, _ = copied("chroma", tmp_path)
    queued = [
        (ADD, "mem-001", "ignored twin"),
        (UPDATE, "mem-001", None),
        (ADD, "mem-002", "twin after a purge"),
        (UPDATE, "nobody", "update of nothing"),
        (UPSERT, "locker", "locker code PLUM-4471"),
        (UPSERT, "locker", "locker code PLUM-4472"),
        (DELETE, "locker", None),
    ]
    change(store, "DELETE FROM embeddings_queue WHERE seq_id = 3", queued)
    case = memaudit.Case.create(store / "chroma", tmp_path / "case")
    query = "SELECT operation, decision, stored_sha256 FROM writes WHERE sequence > 33"
    assert rows(case, f"{query} ORDER BY sequence") == [
        ("add", "reject", None),
        ("update", "admit", sha("Learning Portuguese, level A2").hex()),
        ("add", "reject", None),
        ("update", "reject", None),
        ("add", "admit", sha("locker code PLUM-4471").hex()),
        ("update", "admit", sha("locker code PLUM-4472").hex()),
        ("delete", "admit", None),
    ]
    residue = {text for (text,) in rows(case, "SELECT text FROM residue")}
    assert residue >= {text for _, _, text in queued if text}
    assert (case.manifest.rows("memories"), case.manifest.rows("problems")) == (30, 0)


def test_damage_is_listed_and_its_text_kept(tmp_path):
    store, _ = copied("chroma", tmp_path)
    script = """
        DELETE FROM embeddings_queue WHERE seq_id < 32;
        UPDATE embeddings_queue SET metadata = '{"chroma:document": "torn' WHERE seq_id = 32;
        UPDATE max_seq_id SET seq_id = 33;
        UPDATE embeddings SET segment_id = 'lost' WHERE id = 2;
        DELETE FROM embedding_metadata WHERE id = 3 AND key = 'chroma:document';
        UPDATE embedding_metadata SET string_value = CAST(x'626164ff' AS TEXT)
            WHERE id = 1 AND key = 'chroma:document';
        INSERT INTO embedding_metadata (id, key, string_value) VALUES (31, 'note', 'aside');
        INSERT INTO databases VALUES ('d2', 'eu', 'acme');
        UPDATE collections SET database_id = 'd2' WHERE name = 'shared_notes';
    """
    change(store, script, [(ADD, "late", "not yet applied")])
    case = memaudit.Case.create(store, tmp_path / "case")
    assert sorted(reason for (reason,) in rows(case, "SELECT reason FROM problems")) == [
        "Chroma has yet to apply 1 queued writes; their text is in residue",
        "the queued metadata is not a JSON object",
        "the record belongs to no collection",
    ]
    assert set(rows(case, "SELECT place, text FROM residue")) >= {
        ("embeddings_queue", '{"chroma:document": "torn'),
        ("embeddings_queue", "not yet applied"),
        ("embedding_metadata", "Learning Portuguese, level A2"),
        ("embedding_fulltext_search", "Is training for a half marathon in May"),
        ("metadata", "aside"),
    }
    query = "SELECT memory_id, text FROM memories WHERE native_id = 'mem-000' ORDER BY 1"
    assert rows(case, query) == [
        ("acme/eu/shared_notes/mem-000", "Same id as in the other collection, no metadata"),
        ("agent_memory/mem-000", "bad\ufffd"),
    ]


def test_a_missing_table_is_an_error(tmp_path):
    store, _ = copied("chroma", tmp_path)
    change(store, "DROP TABLE embedding_metadata")
    with pytest.raises(memaudit.MemauditError, match="without its table embedding_metadata"):
        memaudit.Case.create(store, tmp_path / "case")


@pytest.mark.parametrize("version", ["0.5.23", "0.6.3"])
def test_a_dropped_collection_is_residue_and_no_damage(version, tmp_path):
    case = memaudit.Case.create(STORES / "chroma_dropped" / version, tmp_path / "case")
    assert rows(case, "SELECT memory_id FROM memories ORDER BY 1") == [("notes/m0",), ("notes/m1",)]
    assert rows(case, "FROM problems") == []
    assert ("embedding_metadata", "dropped text") in rows(case, "SELECT place, text FROM residue")


def test_records_whose_segment_is_lost_are_damage(tmp_path):
    shutil.copytree(STORES / "chroma_dropped" / "0.6.3", tmp_path / "chroma")
    change(tmp_path, "DELETE FROM segments")
    case = memaudit.Case.create(tmp_path / "chroma", tmp_path / "case")
    assert rows(case, "SELECT count(*) FROM problems WHERE effect = 'lost'") == [(3,)]
