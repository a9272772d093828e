import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import memaudit
from memaudit.connectors.ingest.times import Calendar
from tests.support.stores import TABLES, Store, sha

LOG = {
    "memory_id": "m1",
    "at": "2026-04-02T01:00:00Z",
    "origin": "tool_result",
    "source_sha256": sha("page").hex(),
    "extractor": {"model": "small", "prompt_version": "p2"},
    "policy": {"version": "v3", "slot": "note", "decision": "admit", "classifier": {"score": 1}},
    "trace": "t-9",
}
MEMORIES = "id,text\nm1,tea\n"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "store" / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


def texts(case):
    return case.query("SELECT text FROM memories ORDER BY 1")["text"].to_list()


def starter(message):
    return Path(message.rpartition("--mapping ")[2].removesuffix(".")).read_text()


def test_usual_names_are_guessed_and_shown(write, take):
    path = write(
        "a.csv",
        "Memory ID,User ID,Content,createdAt,Is Deleted,Status\n"
        "007,ada,tea,2026-04-02T01:00Z,FALSE,1\n8,bo,jam,,TRUE,\n9,bo,ham,,maybe,\n"
        "10,bo,egg,,,Deleted\n",
    )
    case = take(path)
    found = case.query("SELECT memory_id, user_id, text, hour(created_at), state FROM memories")
    assert found.rows() == [
        ("007", "ada", "tea", 1, "live"),
        ("8", "bo", "jam", None, "revoked"),
        ("9", "bo", "ham", None, "live"),
        ("10", "bo", "egg", None, "revoked"),
    ]
    assert case.query("SELECT locator FROM problems").item().endswith("(9)")
    assert "a (id = Memory ID, text = Content, user_id = User ID," in case.manifest.notices[0]
    recipe = case.manifest.recipes["a"]
    assert (recipe.kind, recipe.table, recipe.keys[0].name) == ("export", ["a"], "Memory ID")
    assert recipe.options == {"path": str(path), "format": "csv"}


def test_fields_inside_json_and_json_that_is_too_deep(tmp_path, take):
    store = Store(tmp_path / "a.db", "CREATE TABLE memories (n INTEGER PRIMARY KEY, doc)")
    deep = '{"text": "deep", "a": ' + "[" * 201 + "]" * 201 + "}"
    for doc in ('{"text": "tea", "metadata": {"User ID": "ada"}}', deep, '{"text": "torn'):
        store.insert("memories", doc=doc)
    case = take(store)
    assert case.query("SELECT text, user_id FROM memories").row(0) == ("tea", "ada")
    assert "200 levels" in case.query("SELECT reason FROM problems WHERE locator ~ '.*2.'").item()
    assert case.query("SELECT text FROM residue")["text"].to_list() == [deep, '{"text": "torn']
    assert case.manifest.recipes["memories"].options["text_path"] == "$.text"


def test_a_path_that_matches_nothing_and_no_table_or_id(write, take):
    mapping = "memories: {columns: {text: said, user_id: {column: more, path: $.uesr}}}"
    case = take(write("a.jsonl", [{"said": "tea", "more": {"user": "ada"}}]), mapping)
    assert case.query("SELECT memory_id FROM memories").item() == f"sha256:{sha('tea').hex()[:16]}"
    assert "No row of a has user_id at $.uesr in more." in case.manifest.notices


def test_two_text_columns(write, take, tmp_path):
    path = write("a.csv", 'id,text,Content,"a: #b"\n1,tea,jam,x\n')
    (tmp_path / "out.mapping.yaml").write_text("mine")
    with pytest.raises(memaudit.MemauditError, match="holds the text: text, Content") as caught:
        memaudit.Case.create(path, tmp_path / "out")
    assert (tmp_path / "out.mapping.yaml").read_text() == "mine"
    assert str(caught.value).endswith("out.2.mapping.yaml.")
    assert list(path.parent.iterdir()) == [path]
    chosen = starter(str(caught.value)).replace("text: text", "text: Content")
    assert texts(take(path, chosen)) == ["jam"]


def test_two_tables(tmp_path, take, refusal):
    schema = "CREATE TABLE notes (id, text); CREATE TABLE messages (id, content)"
    store = Store(tmp_path / "a.db", schema)
    store.insert("notes", id=1, text="tea")
    assert [each.place for each in take(store).manifest.unread] == [f"{tmp_path}/a.db: messages"]
    store.script("CREATE TABLE facts (id, text); INSERT INTO facts VALUES (2, 'jam')")
    message = refusal(store)
    assert "Which table holds the memories: facts, notes?" in message
    assert texts(take(store, starter(message).replace("# more_", "more_"))) == ["jam", "tea"]


def test_nothing_fits(write, take, refusal):
    path = write("a.csv", "id,Größe: #1\n1,tea\n")
    message = refusal(path)
    assert "columns: id, Größe: #1" in message
    draft = starter(message)
    assert "has no column COLUMN" in refusal(path, draft)
    assert texts(take(path, draft.replace("COLUMN", draft.split("one of id, ")[1]))) == ["tea"]


def test_a_json_log_is_known_by_its_columns(write, take, store):
    store.memory("m1", "tea")
    store.execute("DROP TABLE memory_write_log")
    log = write("events.jsonl", [LOG])
    memories = write("export.csv", MEMORIES)
    both = write("all.json", {"rows": [{"id": "m1", "text": "tea"}], "audit": [LOG]})
    mapped = "memories: {key: id, columns: {text: text}}"
    for case in (take([store.location, log]), take([log, memories], mapped), take(both)):
        assert texts(case) == ["tea"]
        assert case.query(
            "SELECT memory_id, hour(written_at), decision, slot, policy_version, classifier, "
            "extractor_model, sources[1].sha256, extra ->> 'trace' FROM writes"
        ).rows() == [
            ("m1", 1, "admit", "note", "v3", '{"score":1}', "small", sha("page").hex(), "t-9")
        ]


def test_no_named_file_or_log_is_passed_over(write, take, refusal):
    log, memories = write("log.jsonl", [LOG]), write("a.csv", MEMORIES)
    assert "a write log, but no memories" in refusal(log)
    assert take([memories, log, write("log.1.jsonl", [LOG])]).manifest.rows("writes") == 2
    other = write("other.csv", "memory_id,decision\nm1,admit\n")
    assert "Which table is the write log: log, other?" in refusal([memories, log, other])
    assert "orders.csv (tables: orders)" in refusal([memories, write("orders.csv", "n,sum\n1,2\n")])
    assert "a.csv:a, a.jsonl:a" in refusal([memories, write("a.jsonl", [{"text": "jam"}])])


def test_a_stray_table_among_notes_is_not_guessed(write, take):
    write("a.csv", MEMORIES)
    case = take(write("notes.md", "Likes jam.\n").parent)
    assert texts(case) == ["Likes jam."]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_the_exported_incident_gives_the_same_findings(kind, incident, tmp_path, take):
    folder = tmp_path / "exports"
    folder.mkdir()
    with closing(sqlite3.connect(incident.store)) as db:
        for number, table in enumerate(TABLES):
            cursor = db.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            rows = [[v.hex() if isinstance(v, bytes) else v for v in row] for row in cursor]
            with (folder / f"{number}.{kind}").open("w", encoding="utf-8", newline="") as file:
                if kind == "csv":
                    csv.writer(file).writerows([names, *rows])
                else:
                    records = (dict(zip(names, row, strict=True)) for row in rows)
                    file.writelines(json.dumps(record) + "\n" for record in records)
    case = take(folder)
    case.scan(incident.policy)
    assert set(case.findings()["finding_id"]) == set(incident.case.findings()["finding_id"])
    assert case.manifest.not_supplied == []
    bodies = "SELECT source_sha256, sha256(body) FROM payloads ORDER BY ALL"
    assert case.query(bodies).rows() == incident.case.query(bodies).rows()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Wed, 01 Apr 2026 19:00:00 -0700", "Wed, 1 Apr 2026 19:00:00 PDT"], "04-02 02:00"),
        (["Thu, 02 Apr 2026 02:00:00 GMT", "Thu, 02 Apr 2026 02:00:00 UTC"], "04-02 02:00"),
        (["Thu Apr 02 2026 04:00:00 GMT+0200 (Central European Summer Time)"], "04-02 02:00"),
        (["April 2nd, 2026 at 2:00 PM", "2-Apr-2026 14:00"], "04-02 14:00"),
        (["Thu Apr  2 14:00:00 2026", "Thu Apr 2 15:00:00 2026 +0100"], "04-02 14:00"),
        (["2 April 2026", "Apr 2, 2026", "2026-04-02"], "04-02 00:00"),
        (["46114.5", "46114,5"], "04-02 12:00"),
        (["46114", "17", "Mayhem 2, 2026", "31 April 2026", "2 April 2026 14:00 CST"], None),
    ],
)
def test_spellings_of_a_time(values, expected):
    instants, _ = Calendar().instants(pl.Series(values))
    assert set(instants.dt.to_string("%m-%d %H:%M")) == {expected}
