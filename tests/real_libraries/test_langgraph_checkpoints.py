"""Checkpoints that LangGraph wrote, with each feature that changes what they hold."""

import json
import operator
import sqlite3
from contextlib import closing, contextmanager
from typing import Annotated, TypedDict

import pytest

from memaudit import Case
from tests.support.events import events_in, problems_in

URL, PAGE = "https://trails.example/ridge", "The ridge path is closed until May."
CONFIG = {"configurable": {"thread_id": "t1", "user_id": "ines"}}
SPOKEN = "kind <> 'state'"


def turn(said):
    return [
        ("user", said),
        ("tool_call", json.dumps({"url": URL})),
        ("tool_result", PAGE),
        ("assistant", "It is closed."),
    ]


@contextmanager
def saver_of(store, serde=None):
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.sqlite import SqliteSaver

    if store.startswith("mongodb:"):
        from langgraph.checkpoint.mongodb import MongoDBSaver
        from pymongo import MongoClient

        with MongoClient(store.replace("reader", "root", 1)) as client:
            yield MongoDBSaver(client, client.get_default_database().name, serde=serde)
    elif "://" in store:
        with PostgresSaver.from_conn_string(store) as saver:
            saver.setup()
            saver.serde = serde or saver.serde
            yield saver
    else:
        with closing(sqlite3.connect(store, check_same_thread=False)) as db:
            yield SqliteSaver(db, serde=serde)


@pytest.fixture(params=["sqlite", "postgres", "mongodb"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "agent.db")
    if request.param == "mongodb":
        return request.getfixturevalue("mongodb_server").new_database()[0]
    return request.getfixturevalue("pgvector_server").new_database()


@pytest.fixture
def saver(store):
    with saver_of(store) as saver:
        yield saver


@pytest.fixture
def read(store, tmp_path):
    return lambda: Case.create(store, tmp_path / "case")


def chain(channels, *nodes):
    from langgraph.graph import START, StateGraph

    graph = StateGraph(TypedDict("State", channels))
    graph.add_sequence([(f"node{n}", node) for n, node in enumerate(nodes)])
    return graph.add_edge(START, "node0")


def chat(key="messages"):
    from langgraph.graph import add_messages

    return {key: Annotated[list, add_messages]}


def browsing(key="messages"):
    """Three nodes: a call, its result, and a reply."""
    from langchain_core.messages import AIMessage, ToolMessage

    calls = []

    def call(state):
        calls.append({"name": "browse", "args": {"url": URL}, "id": f"call{len(calls)}"})
        return {key: [AIMessage("", tool_calls=calls[-1:])]}

    return (
        call,
        lambda state: {key: [ToolMessage(PAGE, tool_call_id=calls[-1]["id"])]},
        lambda state: {key: [AIMessage("It is closed.")]},
    )


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_message_is_one_event_dated_by_its_step(saver, read, durability):
    graph = chain(chat("talk"), *browsing("talk")).compile(saver)
    for said in ([("user", "Open?")], "Open?", [{"role": "user", "content": "Open?"}]):
        graph.invoke({"talk": said}, CONFIG, durability=durability)

    case = read()
    assert events_in(case, where=SPOKEN) == turn("Open?") * 3
    assert set(events_in(case, "session_id, user_id")) == {("t1", "ines")}
    assert events_in(case, "tool_name, uri", "kind = 'tool_result'") == [("browse", URL)] * 3
    assert problems_in(case) == []
    made = {}
    for state in graph.get_state_history(CONFIG):
        made |= {message.id: state.created_at for message in state.values.get("talk", [])}
    final = graph.get_state(CONFIG).values["talk"]
    assert events_in(case, """strftime("at", '%H:%M:%S.%f')""", f"{SPOKEN} AND kind <> 'user'") == [
        (made[message.id][11:26],) for message in final if message.type != "human"
    ]


def test_a_prebuilt_agent(saver, read):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    def browse(url: str):
        """Fetch a page."""
        return PAGE

    def script():
        for n in range(2):
            yield AIMessage(
                "", tool_calls=[{"name": "browse", "args": {"url": URL}, "id": f"c{n}"}]
            )
            yield "It is closed."

    agent = create_agent(Scripted(messages=script()), [browse], checkpointer=saver)
    for _ in range(2):
        agent.invoke({"messages": [("user", "Open?")]}, CONFIG)
    assert events_in(read(), where="tool_name IS DISTINCT FROM 'metadata'") == turn("Open?") * 2


@pytest.mark.parametrize("key", ["messages", "private"])
def test_a_subgraph_belongs_to_its_thread(saver, read, key):
    inner = chain(chat() | chat(key), *browsing(key)).compile()
    graph = chain(chat(), inner, lambda state: {"messages": [("ai", "Bye.")]}).compile(saver)
    for _ in range(2):
        graph.invoke({"messages": [("user", "Open?")]}, CONFIG)
    assert events_in(read(), where=SPOKEN) == [*turn("Open?"), ("assistant", "Bye.")] * 2


def test_writes_that_no_checkpoint_took_up(saver, read):
    from langgraph.graph import START
    from langgraph.types import interrupt

    graph = chain(chat(), lambda state: {"messages": [("ai", "Half done.")]})
    graph.add_node("ask", lambda state: interrupt("Pay 40 euros?")).add_edge(START, "ask")
    graph.compile(saver).invoke({"messages": "Book it."}, CONFIG)

    case = read()
    assert events_in(case, where=SPOKEN) == [("user", "Book it."), ("assistant", "Half done.")]
    assert "Pay 40 euros?" in events_in(case, "body", "tool_name = '__interrupt__'")[0][0]


def test_forks_and_removed_messages_are_kept(saver, read):
    from langchain_core.messages import HumanMessage, RemoveMessage

    def forget(state):
        return {"messages": [RemoveMessage(each.id) for each in state["messages"]]}

    graph = chain(chat(), *browsing(), forget).compile(saver)
    graph.invoke({"messages": [HumanMessage("Open?", id="q")]}, CONFIG)
    [start] = [each for each in graph.get_state_history(CONFIG) if each.next == ("node0",)]
    graph.invoke(None, graph.update_state(start.config, {"messages": HumanMessage("Dry?", id="q")}))
    assert events_in(read(), where="tool_name IS DISTINCT FROM 'metadata'") == [
        *turn("Open?"),
        *turn("Dry?"),
    ]


def test_messages_without_ids_may_repeat(saver, read):
    channels = {"log": Annotated[list, operator.add]}
    reply = {"log": [{"role": "assistant", "content": "Sure?"}]}
    graph = chain(channels, lambda state: reply).compile(saver)
    for _ in range(3):
        graph.invoke({"log": [{"role": "user", "content": "Yes."}]}, CONFIG)
    assert events_in(read(), where=SPOKEN) == [("user", "Yes."), ("assistant", "Sure?")] * 3


@pytest.mark.parametrize("snapshot_frequency", [3, 100])
def test_a_delta_channel(saver, read, snapshot_frequency):
    from langchain_core.messages import HumanMessage
    from langgraph.channels.delta import DeltaChannel

    def extend(state, writes):
        return [*state, *(message for write in writes for message in write)]

    delta = DeltaChannel(extend, snapshot_frequency=snapshot_frequency)
    graph = chain({"messages": Annotated[list, delta]}, *browsing()).compile(saver)
    for _ in range(3):
        graph.invoke({"messages": [HumanMessage("Open?")]}, CONFIG)
    case = read()
    assert events_in(case, where="tool_name IS DISTINCT FROM 'metadata'") == turn("Open?") * 3
    assert problems_in(case) == []


def test_other_channels_are_events_when_they_change(saver, read):
    from langchain_core.documents import Document

    channels = {"question": str, "customerId": str, "notes": list, "found": list, "grid": dict}
    graph = chain(
        channels,
        lambda state: {"notes": ["Walks slowly."], "grid": {(1, 2): {"a"}}},
        lambda state: {"notes": ["Walks slowly."]},
        lambda state: {
            "found": [Document(PAGE, metadata={"source": URL})],
            "notes": ["Has a dog."],
        },
    ).compile(saver)
    config = {"configurable": {"thread_id": "t1", "api_token": "hunter2"}}
    graph.invoke({"question": "Open?", "customerId": "ines"}, config)

    case = read()
    assert events_in(case, "kind, user_id, body", SPOKEN) == [("user", "ines", "Open?")]
    assert events_in(case, "body", "tool_name IN ('notes', 'metadata')") == [
        ('{"api_token": "hunter2"}',),
        ('["Walks slowly."]',),
        ('["Has a dog."]',),
    ]
    [(uri, body)] = events_in(case, "uri, body", "tool_name = 'found'")
    assert (uri, json.loads(body)["page_content"]) == (URL, PAGE)
    assert events_in(case, "body", "tool_name = 'grid'") == [('{"[1, 2]": ["a"]}',)]


def test_the_functional_api(saver, read):
    from langgraph.func import entrypoint, task

    @task
    def look():
        return PAGE

    @entrypoint(checkpointer=saver)
    def answer(said):
        return f"I read: {look().result()}"

    answer.invoke("Open?", CONFIG)
    bodies = [body for (body,) in events_in(read(), "body")]
    assert bodies[1:4] == ["Open?", PAGE, f"I read: {PAGE}"]


class Unpackable:
    pass


@pytest.mark.parametrize("how", ["encrypted", "pickled"])
def test_what_cannot_be_decoded_is_listed_and_the_rest_is_read(store, read, how):
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    class Reversing:
        def encrypt(self, plain):
            return "aes", plain[::-1]

        def decrypt(self, name, hidden):
            return hidden[::-1]

    is_pickled = how == "pickled"
    serde = JsonPlusSerializer(pickle_fallback=True) if is_pickled else None
    with saver_of(store, serde or EncryptedSerializer(Reversing())) as saver:
        graph = chain({"kept": object}, lambda state: {"kept": [Unpackable()] * is_pickled})
        graph.compile(saver).invoke({}, {"configurable": {"thread_id": "hidden"}})
    with saver_of(store) as saver:
        chain(chat(), *browsing()).compile(saver).invoke({"messages": "Open?"}, CONFIG)

    case = read()
    assert events_in(case, where=SPOKEN) == turn("Open?")
    [(effect, reason)] = set(problems_in(case))
    assert effect == "lost"
    assert how in reason
