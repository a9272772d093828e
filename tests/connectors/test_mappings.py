import json

import pytest

from memaudit import MemauditError
from tests.support.stores import Store

MAPPING = """
name: notes
timezone: Asia/Tokyo
memories:
  table: notes
  columns:
    text: {column: doc, path: $.body}
    user_id: [owner, {column: doc, path: "$.users[0].id"}, {value: nobody}]
    kind: {value: note}
    created_at: made
"""


@pytest.fixture
def notes(tmp_path):
    schema = "CREATE TABLE notes (space, name, doc, owner, made, PRIMARY KEY (space, name))"
    return Store(tmp_path / "notes.db", schema)


def test_paths_constants_fallbacks_and_a_composite_key(notes, take):
    doc = json.dumps({"body": "tea", "users": [{"id": 7}]})
    notes.insert("notes", space="a/b", name="c", doc=doc, made="2026-04-02 09:00")
    notes.insert("notes", space="a", name="b/c", doc=doc, owner="ada")
    notes.insert("notes", space="a", name=1, doc='{"body": "jam"}')
    case = take(notes, MAPPING)
    found = case.query(
        "SELECT memory_id, text, user_id, kind, hour(created_at), extra ->> 'doc' "
        "FROM memories ORDER BY locator"
    )
    assert found.rows() == [
        ("a%2Fb/c", "tea", "7", "note", 0, doc),
        ("a/b%2Fc", "tea", "ada", "note", None, doc),
        ("a/1", "jam", "nobody", "note", None, '{"body": "jam"}'),
    ]
    assert [key.name for key in case.manifest.recipes["notes"].keys] == ["space", "name"]
    assert case.manifest.stores[0].system == "notes"


def test_bad_json_is_read_or_listed(notes, take):
    docs = [json.dumps({"body": "\ud83d 🧀 \\ud83d"}), b'{"body": "caf\xe9"}', '{"body": "to', "{}"]
    for n, doc in enumerate(docs):
        notes.insert("notes", space="a", name=n, doc=doc)
    case = take(notes, MAPPING)
    texts = case.query("SELECT text FROM memories ORDER BY 1")["text"].to_list()
    assert texts == ["caf\ufffd", "\ufffd 🧀 \\ud83d", None, None]
    assert case.query("SELECT locator, effect FROM problems ORDER BY 1").rows() == [
        ("notes row 3 (a/2)", "partial"),
        ("notes row 4 (a/3)", "partial"),
    ]


def test_a_key_from_json_cannot_be_revoked_by_sql(notes, take):
    notes.insert("notes", space="a", name=1, doc='{"body": "tea", "id": "k"}')
    key = "  key: [{value: x}, {column: doc, path: $.id}]\n"
    case = take(notes, MAPPING + key)
    assert case.query("SELECT memory_id FROM memories").item() == "x/k"
    assert case.manifest.recipes["notes"].kind == "manual"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("table: notes", "table: note", "memories.table: the store has no table note (did you"),
        (": made", ": mode", "memories.columns.created_at: table notes has no column mode (did"),
        ("user_id:", "userid:", "memories.columns.userid: unknown field (did you mean user_id?)"),
        ("columns:", "colums:", "memories.colums: unknown key (did you mean columns?)"),
        ("$.body", "$..", "memories.columns.text.0: `path`"),
        ("$.body", "$.*", "memories.columns.text.0: `path`"),
        (": made", ": []", "memories.columns.created_at: "),
        ("name: notes", "required: [memory]", "required: there is no section memory"),
        ("name: notes", "format: 2", "format: this memaudit reads format 1"),
    ],
)
def test_a_typo_is_named_with_file_key_and_cause(notes, refusal, right, wrong, message):
    assert f"mapping.yaml: {message}" in refusal(notes, MAPPING.replace(right, wrong))


def test_a_log_needs_only_ids_and_decisions(store, take):
    store.memory("m")
    store.script("DROP TABLE memory_write_log; CREATE TABLE memory_write_log (memory_id)")
    with pytest.raises(MemauditError, match="has no column decision"):
        take(store)
    store.script("ALTER TABLE memory_write_log ADD decision")
    store.insert("memory_write_log", memory_id="m", decision="admit")
    case = take(store)
    assert case.query("SELECT memory_id, decision FROM writes").rows() == [("m", "admit")]
    assert not case.manifest.supplies("writes", "written_at")
    case.scan()
    assert case.findings().is_empty()


def test_a_null_decision_is_not_taken_for_admit(store, take):
    for decision in (None, " Reject", "maybe"):
        store.log("m", decision=decision)
    case = take(store)
    found = case.query("SELECT decision FROM writes ORDER BY position")
    assert found["decision"].to_list() == [None, "reject", None]
    assert case.query("SELECT value FROM problems").item() == "maybe"


def test_a_log_that_names_no_memory_is_refused(store, take):
    store.execute("ALTER TABLE memory_write_log RENAME memory_id TO memory")
    with pytest.raises(MemauditError, match="memory_write_log has no column memory_id"):
        take(store)


def test_a_log_with_a_json_policy(store, take):
    store.script("DROP TABLE memory_write_log; CREATE TABLE memory_write_log (memory_id, policy)")
    policy = {"version": "v3", "decision": "quarantine", "classifier": {"score": 0.5}}
    store.insert("memory_write_log", memory_id="m", policy=json.dumps(policy))
    found = take(store).query("SELECT policy_version, decision, classifier FROM writes")
    assert found.rows() == [("v3", "quarantine", '{"score":0.5}')]


def test_an_unrelated_sessions_table_is_left_out(store, take):
    store.script("DROP TABLE sessions; CREATE TABLE sessions (cookie); DROP TABLE memory_write_log")
    manifest = take(store).manifest
    assert manifest.not_supplied == ["a write log", "sessions"]
    assert [each.place.rpartition(": ")[2] for each in manifest.unread] == ["sessions"]
