"""LangGraph's checkpoints: older layouts and bad input. Its features are in real_libraries."""

import json
import pickle

import msgpack
import pytest

from memaudit import Case
from tests.support.events import events_in, problems_in, sources_in
from tests.systems.fixtures import sessions
from tests.systems.fixtures.sessions import CHECKPOINTS, URL, checkpoint, database, message

SPOKEN = "kind <> 'state'"
HELLO = {"messages": [message("human", "Hello", "1")]}


def case_of(tmp_path, *rows, schema=CHECKPOINTS, **tables):
    store = database(tmp_path / "agent.db", schema, checkpoints=rows, **tables)
    return Case.create(store, tmp_path / "case")


def test_checkpoints_explain_a_table_beside_them(tmp_path):
    case = Case.create(sessions.checkpoints(tmp_path / "agent.db"), tmp_path / "case")
    assert events_in(case, 'kind, second("at")', SPOKEN) == [
        ("user", 0),
        ("tool_call", 1),
        ("tool_result", 2),
        ("tool_call", 3),
        ("tool_result", 4),
        ("assistant", 4),
    ]
    assert sources_in(case) == [("m1", "t1", URL)]


def test_checkpoints_beside_mem0(tmp_path, request):
    from tests.systems.test_conformance import BUILDERS

    sample = BUILDERS["mem0_chroma"](tmp_path, request)
    store = sessions.checkpoints(tmp_path / "agent.db", beside="")
    case = Case.create([store, *sample.stores], tmp_path / "case")
    assert len(events_in(case, where=f"session_id = 't1' AND {SPOKEN}")) == 6
    assert len(case.query("FROM memories WHERE state = 'live'")) == len(sample.live)


def constructor(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", name], "kwargs": fields}


@pytest.mark.parametrize("is_oldest", [False, True])
def test_the_json_layouts(tmp_path, is_oldest):
    said = [constructor("HumanMessage", content="Hello"), constructor("AIMessage", content="Hi")]
    run = {"lc": 2, "type": "constructor", "id": ["os", "system"], "args": [f"touch {tmp_path}/x"]}
    values = [{"messages": said[:1]}, {"messages": said, "agent": "agent", "job": run}]
    rows = [checkpoint(n, each, serialiser="json") for n, each in enumerate(values)]
    schema = CHECKPOINTS
    if is_oldest:
        schema = "CREATE TABLE checkpoints (thread_id, thread_ts, parent_ts, checkpoint, metadata)"
        rows = [(row[0], *row[2:4], *row[5:]) for row in rows]

    assert events_in(case_of(tmp_path, *rows, schema=schema))[1:] == [
        ("user", "Hello"),
        ("assistant", "Hi"),
        ("state", f"touch {tmp_path}/x"),
    ]
    assert not (tmp_path / "x").exists()


def nested_objects(depth):
    value = "end"
    for _ in range(depth):
        value = msgpack.ExtType(0, msgpack.packb(["module", "Class", value]))
    return value


@pytest.mark.parametrize(
    ("serialiser", "values", "reason"),
    [
        ("msgpack", msgpack.packb(HELLO)[:-3], "not valid MessagePack"),
        ("msgpack", b"\xdd\xff\xff\xff\xff", "not valid MessagePack"),
        ("msgpack", b"\x91" * 5000, "nested more than 200"),
        ("msgpack", {"deep": json.loads("[" * 300 + "]" * 300)}, "nested more than 200"),
        ("msgpack", {"deep": nested_objects(40)}, "more than 32 objects"),
        ("msgpack", {"new": msgpack.ExtType(99, b"\x01")}, "unknown type (99)"),
        ("msgpack", b"\x01", "not a checkpoint"),
        ("json", b"{", "not valid JSON"),
        ("pickle", pickle.dumps({}), "pickled"),
        (None, pickle.dumps({}), "pickled"),
        ("msgpack+aes", b"\x00", "encrypted"),
        ("cbor", b"\xa0", "unknown serialiser (cbor)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_checkpoint_is_listed_and_the_rest_is_read(tmp_path, serialiser, values, reason):
    case = case_of(tmp_path, checkpoint(0, values, serialiser=serialiser), checkpoint(1, HELLO))
    assert events_in(case, where=SPOKEN) == [("user", "Hello")]
    [(effect, given)] = problems_in(case)
    assert effect == "lost"
    assert reason in given


def test_a_bad_channel_does_not_hide_the_next(tmp_path):
    case = case_of(tmp_path, checkpoint(0, {"deep": json.loads("[" * 300 + "]" * 300)} | HELLO))
    assert events_in(case, where=SPOKEN) == [("user", "Hello")]


def test_a_missing_parent_is_listed(tmp_path):
    case = case_of(tmp_path, checkpoint(3, HELLO))
    assert events_in(case, where=SPOKEN) == [("user", "Hello")]
    [(effect, reason)] = problems_in(case)
    assert effect == "notice"
    assert "parent is missing" in reason


def test_a_recalled_memory_is_not_taken_for_a_message(tmp_path):
    recalled = [{"type": "user", "content": "Is vegan"}]
    case = case_of(tmp_path, checkpoint(0, {"recalled": recalled}))
    assert events_in(case)[1:] == [("state", json.dumps(recalled))]


def test_nor_is_a_search_result_that_has_a_role(tmp_path):
    recalled = [{"role": "user", "content": "Is vegan", "key": "k-81f2c9d0", "score": 0.9}]
    case = case_of(tmp_path, checkpoint(0, {"recalled": recalled}))
    assert events_in(case)[1:] == [("state", json.dumps(recalled))]
